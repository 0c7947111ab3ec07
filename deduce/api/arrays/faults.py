"""Finds an entry that is NaN or +inf and has a say in a proof of the goal. Anywhere else, one does no harm."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from deduce.api.arrays.shapes import Array
from deduce.errors import BadScores
from deduce.provers.common.array_facts import is_there, readings_of
from deduce.rules.plan import Plan

# For two sets of facts, each a mask for each array: whether, for each input, the second lacks a proof of the first.
LosesProofs = Callable[[Sequence[Array], Sequence[Array]], Array]


def refuse_bad_entries(
    plan: Plan, arrays: Sequence[Array], loses_proofs: LosesProofs, batch: tuple[int, ...] = ()
) -> None:
    """Raises BadScores if there is one. `batch` has the batch's axes as the user gave them.

    To the provers a bad entry is no fact. So the suspects are made facts, to see if a proof comes or goes.
    """
    if all(array.dtype.kind != "f" or array.max(initial=0) < np.inf for array in arrays):
        return
    # The suspects are numbered as entries of all the arrays laid end to end.
    starts = np.cumsum([0, *(array.size for array in arrays)])
    suspects = np.flatnonzero(np.concatenate([~(array < np.inf).ravel() for array in arrays]))
    sound = list(map(is_there, arrays))

    def inputs_changed_by(chosen: Array) -> Array:
        flat = np.concatenate([mask.ravel() for mask in sound])
        flat[chosen] = True
        more = [
            part.reshape(own.shape).astype(own.dtype)
            for part, own in zip(np.split(flat, starts[1:-1]), sound, strict=True)
        ]
        return np.asarray(loses_proofs(more, sound) | loses_proofs(sound, more))

    def matter(chosen: Array) -> bool:
        return bool(inputs_changed_by(chosen).any())

    negated = [
        array for relation, array in zip(plan.arrays, arrays, strict=True) if relation in readings_of(plan).negated
    ]
    halves = _halves(suspects) if any(not (array < np.inf).all() for array in negated) else ()
    trials = [(chosen, inputs_changed_by(chosen)) for chosen in (suspects, *halves)]
    guilty = next((chosen for chosen, inputs in trials if inputs.any()), None)
    if guilty is None:
        return
    harmless, harmful = 0, len(guilty)
    while harmful - harmless > 1:
        middle = (harmless + harmful) // 2
        harmless, harmful = (harmless, middle) if matter(guilty[:middle]) else (middle, harmful)
    place = int(np.searchsorted(starts, guilty[harmless], "right")) - 1
    index = np.unravel_index(guilty[harmless] - starts[place], arrays[place].shape)
    declared, entry = list(plan.arrays.values())[place], arrays[place][index]
    if len(index) > len(declared.axes):
        index = (*np.unravel_index(index[0], batch), *index[1:])
    raise BadScores(
        f"{declared.name}[{', '.join(map(str, index))}] is {entry}, "
        "and a proof of the goal uses it; -inf stands for an entry that is not there",
        indexes_of(np.any([inputs for _, inputs in trials], axis=0), batch),
    )


def indexes_of(is_chosen: Array, batch: tuple[int, ...]) -> list[Any]:
    """Gives some inputs as the user would index them: by numbers, or by tuples if the batch has several axes."""
    if len(batch) < 2:
        return np.flatnonzero(is_chosen).tolist()
    return list(map(tuple, np.argwhere(is_chosen.reshape(batch)).tolist()))


def _halves(suspects: Array) -> Iterator[Array]:
    """Under `not`, a proof may need one suspect there and another gone. For any two, one of these halves does that."""
    for bit in range((len(suspects) - 1).bit_length()):
        is_set = (np.arange(len(suspects)) >> bit & 1).astype(bool)
        yield suspects[is_set]
        yield suspects[~is_set]
