"""Times the systems that have index arrays against specialists, and a band that only an array's size gives.

    python benchmarks/notation.py [ctc] [affine] [band]

The first needs PyTorch, and the second parasail. Each side's time includes all that its user must prepare.
"""

import sys

import numpy as np
from timing import least_times, report, timed

from deduce import Distribution, Rules

CHANCE = np.random.default_rng(0)
SEGMENTS = """
%array emit(Start, Label)
%array duration(Extra, Label)
%array move(Label, Next)
run(T, I, I + 1) += emit(I, T).
run(T, I, J + 1) += run(T, I, J) * emit(J, T){}.
cut(T, J) += run(T, 0, J) * duration(J - 1, T).
cut(U, J) += cut(T, I) * move(T, U) * run(U, I, J) * duration(J - I - 1, U).
goal += cut(_, N) * final(N).
"""


def race(title, peer, theirs, ours):
    """Checks that the two sides agree before it times them."""
    np.testing.assert_allclose(ours(), theirs(), rtol=1e-4)
    report(title, *least_times(timed(ours), timed(theirs), rounds=7), peer)


def ctc(symbols=32):
    import torch

    torch.set_num_threads(1)
    logits, targets = torch.randn(16, 500, symbols, requires_grad=True), torch.randint(1, symbols, (16, 100))

    def with_gradient(loss):
        torch.autograd.grad(loss.sum(), logits)
        return loss.detach().numpy()

    def theirs():
        scores = logits.log_softmax(-1).transpose(0, 1)
        return with_gradient(torch.nn.functional.ctc_loss(scores, targets, [500] * 16, [100] * 16, reduction="none"))

    def ours():
        arrays = {"score": logits.log_softmax(-1), "target": targets}
        return with_gradient(-Distribution("ctc", arrays, (500, 100)).log_partition)

    race(f"ctc over {symbols} symbols, with its gradient", "PyTorch", theirs, ours)
    if symbols < 1000:
        ctc(1000)


def affine():
    import parasail

    acids, (sources, targets) = np.array(list("ARNDCQEGHILKMFPSTWYV")), CHANCE.integers(20, size=(2, 64, 300))
    pairs = [("".join(acids[source]), "".join(acids[target])) for source, target in zip(sources, targets, strict=True)]
    swap = parasail.blosum62.matrix[:20, :20].astype(float)
    arrays = {"source": sources, "target": targets, "swap": swap, "open": -11.0, "extend": -1.0}
    race(
        "affine-alignment of 64 pairs of 300 symbols",
        "parasail, striped",
        lambda: [parasail.nw_striped_16(*pair, 11, 1, parasail.blosum62).score for pair in pairs],
        lambda: Distribution("affine-alignment", arrays, (300, 300)).max,
    )


def band():
    shapes = {"emit": (2000, 10), "duration": (8, 10), "move": (10, 10)}
    arrays = {name: CHANCE.normal(size=shape) for name, shape in shapes.items()}
    written, left_out = (Rules.from_string(SEGMENTS.format(test)) for test in (" if J - I < 8", ""))
    for answer, ask in {"total": lambda d: d.log_partition, "argmax": lambda d: d.argmax["duration"]}.items():
        race(
            f"the {answer} of segments that an array bounds",
            "a written bound",
            lambda ask=ask: ask(Distribution(written, arrays, 2000)),
            lambda ask=ask: ask(Distribution(left_out, arrays, 2000)),
        )


if __name__ == "__main__":
    races = {"ctc": ctc, "affine": affine, "band": band}
    for name in sys.argv[1:] or races:
        try:
            races[name]()
        except ModuleNotFoundError as missing:
            print(f"{name} is left out: it needs {missing.name}")
