"""Random rule programs over random arrays: the sweep against the reference prover.

DEDUCE_ARRAY_SEEDS, such as 0-200, runs more programs than the few that there is time to compile in CI.
"""

import math
import operator
import os

import numpy as np
import pytest
import random_array_programs
from array_oracle import assert_close

from deduce import Distribution, Parser, Rules, Semiring
from deduce.provers.sweep.loops.nest import Table
from deduce.provers.sweep.tables.layout import Shape
from deduce.schedule.equations import Role, Tensor, axis_name
from deduce.schedule.forms import Form

pytestmark = pytest.mark.slow

REAL = Semiring(
    zero=0.0,
    one=1.0,
    plus=operator.add,
    times=operator.mul,
    weight=float,
    star=lambda x: 1 / (1 - x) if x < 1 else math.inf,
)
SEMIRINGS = {name: name for name in ("viterbi", "inside", "counting", "boolean", "min-plus", "max-plus")} | {
    "own": REAL
}
LENGTHS = [4, 0, 3, 1, 4]


def seeds(usual):
    first, last = map(int, os.environ.get("DEDUCE_ARRAY_SEEDS", usual).split("-"))
    return pytest.mark.parametrize("seed", range(first, last + 1))


def both_ways(rules, arrays):
    swept, reference = (Distribution(rules, arrays, LENGTHS, engine=engine) for engine in ("native", "python"))
    assert (swept.schedule, reference.schedule) == ("sweep", "agenda")
    return swept, reference


@seeds("2-5")
def test_a_batch_is_swept_to_the_answers_of_the_reference(seed):
    rules, arrays = Rules.from_string(random_array_programs.program(seed)), random_array_programs.arrays(seed, (5,))
    swept, reference = both_ways(rules, arrays)
    for member in "max", "log_partition", "count", "marginals", "entropy":
        assert_close(getattr(swept, member), getattr(reference, member))
    assert_close(swept.kmax(3), reference.kmax(3))
    assert swept.schedule == "sweep"
    is_proved = np.isfinite(swept.max)
    assert is_proved.any()

    def scores(structure):
        """Asks the one that did not find it too."""
        assert_close(swept.log_prob(structure), reference.log_prob(structure))
        return swept.log_prob(structure) + np.where(is_proved, swept.log_partition, 0)

    for finder in swept, reference:
        assert_close(scores(finder.argmax), reference.max)
        assert_close(list(map(scores, finder.kbest(3))), reference.kmax(3))
        ranked = reference.kmax(50)
        for drawn in map(scores, finder.sample(3, seed=seed)):
            assert (np.isclose(drawn, ranked).any(axis=0) | (drawn < ranked[-1])).all()
    within = {"arc": np.random.default_rng(seed).random((5, 5)) < 0.8}
    assert_close(swept.log_prob(within=within), reference.log_prob(within=within))


@seeds("1-1")
def test_index_arrays_mean_the_same_to_every_prover(seed):
    rules = Rules.from_string(random_array_programs.program(seed, has_indexes=True))
    arrays = random_array_programs.arrays(seed, (5,)) | random_array_programs.indexes(seed, (5,) * (seed % 2))
    swept, reference = both_ways(rules, arrays)
    for other in swept, Distribution(rules, arrays, LENGTHS, engine="native", schedule="agenda"):
        for member in "max", "log_partition", "count", "marginals":
            assert_close(getattr(other, member), getattr(reference, member))
        assert_close(other.kmax(3), reference.kmax(3))
    assert np.isfinite(reference.max).any()


@seeds("2-5")
def test_a_divergence_is_infinite_where_the_reference_finds_a_lost_proof(seed):
    rules, arrays = Rules.from_string(random_array_programs.program(seed)), random_array_programs.arrays(seed, (5,))
    ours = both_ways(rules, arrays)
    for name in "open", "fits", "emit", "arc":
        theirs = both_ways(rules, random_array_programs.changed(seed, arrays, name))
        for first, second in (ours, theirs), (theirs, ours):
            assert_close(first[0].kl(second[0]) + 1, first[1].kl(second[1]) + 1)
    assert_close(ours[0].cross_entropy(theirs[0]), ours[1].cross_entropy(theirs[1]))


@seeds("2-4")
def test_a_parser_counts_the_entries_that_the_reference_does(seed, tmp_path):
    (path := tmp_path / "drawn.rules").write_text(random_array_programs.program(seed))
    arrays = random_array_programs.arrays(seed)
    parsers = (Parser(None, rules=path, fact_counts=True, marginals=True, engine=e) for e in ("native", "python"))
    swept, reference = (parser.parse(arrays=arrays, length=3) for parser in parsers)
    assert swept.schedule == "sweep"
    assert swept.fact_counts == pytest.approx(reference.fact_counts, 1e-9, 0)
    assert dict(swept.marginals) == pytest.approx(dict(reference.marginals), 1e-9, 0)


@seeds("3-5")
def test_one_input_takes_several_cells_at_once(seed):
    """That needs items with no labels, and longer inputs than the reference has time for in the other tests."""
    rules = Rules.from_string(random_array_programs.unlabelled_program(seed))
    drawn, totals = random_array_programs.arrays(seed, size=12), []
    arrays = {"arc": np.where(np.eye(12, k=1), -1.0, drawn["arc"]), "open": drawn["open"]}
    for length in 5, 9, 10, 11:
        swept, reference = (Distribution(rules, arrays, length, engine=engine) for engine in ("native", "python"))
        for member in "max", "marginals":
            assert_close(getattr(swept, member), getattr(reference, member))
        assert swept.schedule == "sweep"
        totals.append(swept.max)
    assert np.isfinite(totals).any()


@seeds("3-5")
def test_so_does_a_batch_for_its_best_scores(seed):
    rules, lengths = Rules.from_string(random_array_programs.unlabelled_program(seed)), [11, 5, 9, 10, 0]
    drawn = random_array_programs.arrays(seed, (5,), size=12)
    arrays = {"arc": np.where(np.eye(12, k=1), -1.0, drawn["arc"]), "open": drawn["open"]}
    swept, reference = (Distribution(rules, arrays, lengths, engine=engine) for engine in ("native", "python"))
    assert_close(swept.max, reference.max)
    assert_close(swept.kmax(2), reference.kmax(2))
    assert swept.schedule == "sweep"
    assert np.isfinite(swept.max).any()


@seeds("1-2")
@pytest.mark.parametrize("semiring", SEMIRINGS)
def test_a_parser_sweeps_to_the_value_of_the_reference(seed, semiring, tmp_path):
    (path := tmp_path / "drawn.rules").write_text(random_array_programs.program(seed))
    parsers = [Parser(None, rules=path, semiring=SEMIRINGS[semiring], engine=e) for e in ("native", "python")]
    parsed = []
    for number, length in enumerate(LENGTHS):
        arrays = random_array_programs.arrays(5 * seed + number)
        swept, reference = (parser.parse(arrays=arrays, length=length) for parser in parsers)
        assert (swept.schedule, reference.engine) == ("sweep", "python")
        assert swept.value == (reference.value if semiring == "counting" else pytest.approx(reference.value, 1e-9, 0))
        assert swept.tree == reference.tree
        parsed.append(swept.parsed)
    assert any(parsed)


@pytest.mark.parametrize(("rows", "columns", "is_upper"), [(10_000, 5, False), (5, 10_000, False), (300, 300, True)])
def test_a_table_by_diagonals_takes_about_the_same_room(rows, columns, is_upper):
    row, column = Form.of(axis_name(0)), Form.of(axis_name(1))
    cell = (row, column, Form.of(rows) - row, Form.of(columns) - column, *[column - row] * is_upper)
    tensor = Tensor("t", (None, None), Role.RELATION)
    plain, diagonal = (Shape(tensor, Table(cell, False), 1, 1, 16, by_diagonals=wanted) for wanted in (False, True))
    assert diagonal.is_diagonal == is_upper
    assert diagonal.placed(0, {})[2] <= 1.1 * plain.placed(0, {})[2]
