"""Arrays beside one sentence, as `Parser.parse(words, arrays=...)` takes them."""

import math
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from deduce.api.arrays.broadcasts import refuse_large_broadcasts
from deduce.api.arrays.faults import refuse_bad_entries
from deduce.api.arrays.libraries import plain
from deduce.api.arrays.losses import as_scores, chart_loses_proofs, loses_proofs
from deduce.api.arrays.shapes import Array, Shapes, in_doubles, snapshot
from deduce.errors import DeduceError, printable, require_type
from deduce.forest.reader import Naming, Reader
from deduce.provers.common.array_facts import ArrayFacts, readings_of
from deduce.provers.common.chart import Chart
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.rules.inputs import FINAL
from deduce.semirings import VITERBI, Semiring
from deduce.support import limits
from deduce.support.files import PathName
from deduce.support.ledger import will_read

_shapes = lru_cache(maxsize=256)(Shapes)


def add_arrays(
    sentence: Sentence,
    system: System,
    given: Mapping[str, Any],
    length: Any,
    prove: Callable[[Sentence, Semiring[Any]], Chart],
) -> None:
    """Checks the arrays, and makes their entries facts of the sentence. With no words, the length must be given."""
    require_type(given, Mapping, 'the arrays by name, as in {"allowed": mask}')
    plan, named = system.plan, {name: plain(name, array) for name, array in given.items()}
    if sentence.lattice is not None:
        raise DeduceError(f"{sentence.text}: a lattice's positions are states, so it takes no arrays and no length")
    shapes = _shapes(plan, tuple((name, array.shape, array.dtype) for name, array in named.items()))
    if shapes.batch is not None:
        raise DeduceError(f"one sentence takes arrays with no batch axis, not {shapes}; Distribution takes a batch")
    if sentence.length and length is not None and not np.array_equal(length, sentence.length):
        raise DeduceError(f"the length is given as {length}, but there are {sentence.length} words")
    has_words = sentence.length > 0 or (length is None and system.reads_words)
    is_counted = has_words and plan.relations[FINAL].arity == 1
    lengths = shapes.lengths(sentence.length if is_counted else length)
    if lengths.has_batch_axis:
        raise DeduceError(f"one sentence has one length, not {length!r}")
    refuse_large_broadcasts(shapes, [named[name] for name in shapes.names], limits.in_force().max_memory)
    # A forest or a result may read the arrays long after the caller has filled them again.
    arrays = [in_doubles(snapshot(named[name]), own) for name, own in zip(shapes.names, shapes.own, strict=True)]
    shapes.check_indexes(arrays)

    def facts(arrays: Sequence[Array], semiring: Semiring[Any], *, is_trial: bool) -> ArrayFacts:
        by_relation = dict(zip(plan.arrays, arrays, strict=True))
        return ArrayFacts(plan, semiring, by_relation, lengths.longest, is_trial=is_trial)

    def reader(arrays: Sequence[Array]) -> Reader:
        trial = sentence.with_arrays(facts(arrays, VITERBI, is_trial=True))
        return Reader(Naming(system, lambda name: name), trial, prove(trial, VITERBI))

    def best(arrays: Sequence[Array]) -> Array:
        chart = reader(arrays).chart
        return np.array([-math.inf] if chart.goal is None else chart.values([chart.goal]))

    def compare(ours: Sequence[Array], theirs: Sequence[Array]) -> Array:
        return np.array([chart_loses_proofs(*(reader(as_scores(side, shapes.is_mask)) for side in (ours, theirs)))])

    loses = partial(loses_proofs, readings_of(plan), shapes.is_mask, best=best, compare=compare)
    refuse_bad_entries(plan, arrays, loses)
    sentence.add_arrays(facts(arrays, system.semiring, is_trial=False))


def load_arrays(path: PathName) -> dict[str, Array]:
    """Reads a file that `numpy.savez` wrote."""
    will_read(path)
    try:
        with np.load(path) as archive:
            return dict(archive)
    except OSError as error:
        raise DeduceError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        how = 'numpy.savez("FILE.npz", NAME=array)'
        raise DeduceError(
            f"{printable(str(path))} does not hold named arrays of numbers; write it with {how}"
        ) from None
