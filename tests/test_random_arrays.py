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
from deduce.schedule.equations import Role, Tensor, axis_name
from deduce.schedule.forms import Form
from deduce.sweep.layout import Shape
from deduce.sweep.nest import Table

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


@seeds("2-2")
def test_a_batch_is_swept_to_the_answers_of_the_reference(seed):
    rules, arrays = Rules.from_string(random_array_programs.program(seed)), random_array_programs.arrays(seed, (5,))
    swept, reference = (Distribution(rules, arrays, LENGTHS, engine=engine) for engine in ("native", "python"))
    for member in "max", "log_partition", "marginals":
        assert_close(getattr(swept, member), getattr(reference, member))
    assert np.isfinite(swept.max).any()
    assert (swept.schedule, reference.schedule) == ("sweep", "agenda")


@seeds("3-3")
def test_one_input_takes_several_cells_at_once(seed):
    """That needs items with no labels, and longer inputs than the reference has time for in the other tests."""
    rules = Rules.from_string(random_array_programs.unlabelled_program(seed))
    drawn, totals = random_array_programs.arrays(seed, size=11), []
    arrays = {"arc": np.where(np.eye(11, k=1), -1.0, drawn["arc"]), "open": drawn["open"]}
    for length in 5, 9, 10, 11:
        swept, reference = (Distribution(rules, arrays, length, engine=engine) for engine in ("native", "python"))
        for member in "max", "marginals":
            assert_close(getattr(swept, member), getattr(reference, member))
        assert swept.schedule == "sweep"
        totals.append(swept.max)
    assert np.isfinite(totals).any()


@seeds("1-1")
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
