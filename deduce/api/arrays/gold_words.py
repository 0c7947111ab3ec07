"""Gold as a head or a tag for each word. It stands for the proofs that show just those."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from deduce.api.arrays.batch import Batch
from deduce.api.arrays.gold import proofs_inside, proofs_that_cover
from deduce.api.arrays.parsed import GrammarProgram
from deduce.api.arrays.posterior import Posterior
from deduce.api.arrays.probes import Probe, weighing
from deduce.api.arrays.shapes import Array
from deduce.api.arrays.shown import NO_MARK, marks_of, placed_marks
from deduce.errors import DeduceError
from deduce.rules.clauses import Mark


def proofs_with_words(whole: Posterior, gold: Mapping[str, Array]) -> Posterior:
    """Takes "heads", "tags" or both."""
    batch, plan = whole.batch, whole.batch.program.plan
    if isinstance(batch.program, GrammarProgram):
        raise DeduceError("log_prob takes heads and tags only for rules with no grammar")
    lines = [(mark, name) for name in gold for mark in marks_of(plan, is_arc=name == "heads")]
    tables = {name: _checked(batch, name, given) for name, given in gold.items()}
    columns = {relation: tuple(range(len(array.axes))) for relation, array in plan.arrays.items()}
    places = {relation: place for place, relation in enumerate(plan.arrays)}
    probes: list[Probe] = []
    for relation in sorted({mark.relation for mark, _ in lines} - plan.arrays.keys()):
        if relation not in plan.dynamic.derived:
            raise DeduceError(
                f"log_prob takes no heads or tags that written facts give, as {plan.relations[relation].name} does"
            )
        columns[relation] = tuple(sorted({c for mark, _ in lines if mark.relation == relation for c in _columns(mark)}))
        places[relation] = len(plan.arrays) + 2 * len(probes)
        probes.append(Probe(relation, columns[relation]))
    probed = weighing(batch, probes) if probes else whole
    allowed: dict[int, Any] = {}
    words: dict[int, Any] = {}
    for mark, name in lines:
        place = places[mark.relation]
        grid = dict(zip(columns[mark.relation], np.indices(probed.batch.own_shapes[place], sparse=True), strict=True))
        is_allowed, widths = _agreeing(mark, grid, tables[name])
        allowed[place], words[place] = allowed.get(place, True) & is_allowed, words.get(place, 0.0) + widths
    needed = sum((table != NO_MARK).sum(axis=1) for table in tables.values())
    probed.totals = whole.totals
    return proofs_that_cover(proofs_inside(probed, allowed), words, np.asarray(needed))


def _columns(mark: Mark) -> list[int]:
    words = [word.column for word in (mark.first, mark.last) if word]
    return [*words, *(() if mark.is_arc else mark.label), *(column for column, _ in mark.required)]


def _agreeing(mark: Mark, grid: Mapping[int, Array], gold: Array) -> tuple[Array, Array]:
    """Says of each input's entries whether gold allows each, and how many of gold's words each marks."""
    if not mark.is_arc and len(mark.label) != 1:
        raise DeduceError("log_prob takes tags only where each is one whole number, so a %tag line needs one label")
    applies: Any = True
    for column, constant in mark.required:
        if not isinstance(constant, int):
            raise DeduceError(f"log_prob takes no heads or tags from a line that picks its items by {constant.text}")
        applies = applies & (grid[column] == constant)
    starts, ends, values = placed_marks(mark, grid)
    past = gold.shape[1] - 1  # no input has a word there
    # For each word, where the run of words with the same mark ends.
    changes = np.where(np.diff(gold, append=NO_MARK - 1) != 0, np.arange(1, past + 2), past + 1)
    run_ends = np.minimum.accumulate(changes[:, ::-1], axis=1)[:, ::-1]
    first = np.where(starts < 0, past, np.minimum(starts, past))
    agrees = (gold[:, first] == values) & (run_ends[:, first] >= ends) & (ends > starts) & applies
    return agrees | (ends == starts) | np.logical_not(applies), agrees * (ends - starts)


def _checked(batch: Batch, name: str, given: Array) -> Array:
    """Gives a row for each input, with no mark in its padding, of which each has some."""
    lengths, longest = batch.lengths, batch.lengths.longest[0]
    if given.dtype.kind not in "iu" and given.size:
        raise DeduceError(f"{name} must be integers, not {given.dtype}")
    if not given.ndim or given.shape[:-1] not in ((), lengths.batch) or given.shape[-1] < longest:
        raise DeduceError(f"{name} has shape {given.shape}, but must have the shape {(*lengths.batch, longest)}")
    if (given[..., longest:] >= 0).any():
        raise DeduceError(
            f"{name} has {given.shape[-1]} columns, but the longest input has {longest} words; "
            "begin with the first word and not with a root, and pad with -1"
        )
    table = np.full((lengths.count, longest + 1), NO_MARK)
    table[:, :longest] = np.broadcast_to(given[..., :longest], (*lengths.batch, longest)).reshape(
        lengths.count, longest
    )
    return np.where((table >= 0) & (np.arange(longest + 1) < lengths.table[:, :1]), table, NO_MARK)
