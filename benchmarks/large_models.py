"""Times the total and gradient of large float32 models whose scores are widely spread, against the same as usual.

    python benchmarks/large_models.py

It needs PyTorch.
"""

import torch
from timing import least_times, report, timed

from deduce import Distribution

# For each system: a length, and the shapes of the arrays.
MODELS = {
    "chain": (32, {"emit": (16, 32, 512), "move": (512, 512)}),
    "dense-pcfg": (16, {"root": (48,), "rule": (48, 48, 48), "emit": (8, 16, 48)}),
}


def training(system, length, scores, factor):
    tensors = {name: (factor * tensor).requires_grad_() for name, tensor in scores.items()}
    leaves = list(tensors.values())
    return timed(lambda: torch.autograd.grad(Distribution(system, tensors, length).log_partition.sum(), leaves))


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for system, (length, shapes) in MODELS.items():
        scores = {name: torch.randn(shape) for name, shape in shapes.items()}
        for factor in 10, 30, 100, 300:
            times = least_times(*(training(system, length, scores, own) for own in (factor, 1)))
            report(f"{system}, spread {factor} times as widely", *times, "as usual")
