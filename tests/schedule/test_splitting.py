"""Rules that the planner splits keep their values and their trees."""

import math
import random
from itertools import product

import pytest
from every_prover import CheckedParser

from deduce import Grammar
from deduce.rules.plan import Plan
from deduce.rules.report import exponents
from deduce.schedule.report import rules_report

SPANS = "p(I, J) += word(_, I, J).\ngoal += p(0, N) * final(N).\n"


@pytest.mark.parametrize(
    ("rule", "written", "planned"),
    [
        ("p(I, K) += p(I, J) * p(J, K).", None, 3),
        ("p(I, L) += p(I, J) * word(_, J, K) * p(K, L).", None, 3),
        ("p(I, L) += p(I, J) * p(J, K) * p(K, L).", 4, 3),
        ("p(I, N) += p(L, M) * p(I, J) * p(M, N) * p(J, K) * p(K, L).", 6, 3),
        ("p(I, N) += p(I, J) * word(_, J, K) * p(K, L) * word(_, L, M) * p(M, N).", 4, 3),
        ("p(I, N) += p(I, J) * p(K, L) * p(M, N) if K = J + 1, M = L + 1.", 4, 3),
        ("p(I, K) += p(I, J) * p(J, K) if p(K, L), p(L, _).", 5, 3),
        ("p(I, L) += p(I, J) * p(J, K) * p(K, L) if J - I < L - K.", None, 4),
    ],
)
def test_a_rule_is_split_only_if_that_lowers_its_exponent(rule, written, planned):
    plan = Plan.from_string(SPANS + rule)
    assert [fold.exponent for fold in plan.folds] == [written] * bool(written)
    assert max(time for time, _ in exponents(plan).values()) == planned


def test_a_rule_that_is_proved_once_may_be_split_too():
    rules = "t(0, 1). t(1, 1).\nu(I, L) += t(I, J) * t(J, K) * t(K, L).\ngoal += u(I, J) * word(_, I, J) * t(I, J)."
    assert rules_report(Plan.from_string(rules)).splitlines()[1].split() == ["rule", "3,", "part", "1", "once"]


TERNARY = """
%tree c(Label, Start, End)
c(A, I, J) += lexical(A, W) * word(W, I, J).
c(A, I, L) += c(D, K, L) * binary(A, P, D) * c(B, I, J) * binary(P, B, C) * c(C, J, K).
goal += start(S) * c(S, 0, N) * final(N).
"""


@pytest.mark.parametrize("engine", ["python", "native"])
def test_a_split_rule_gives_the_trees_of_the_grammar(tmp_path, engine):
    grammar = Grammar.from_string(
        "S -> S T S [0.2] | T S T [0.1] | 'a' [0.7]\nT -> S S T [0.3] | 'a' [0.3] | 'b' [0.4]"
    )
    (tmp_path / "my.rules").write_text(TERNARY, encoding="utf-8")
    assert Plan.from_string(TERNARY).folds
    split, plain = (
        CheckedParser(grammar, rules=tmp_path / "my.rules", engine=engine),
        CheckedParser(grammar, engine="python"),
    )
    for sentence in "a b a", "a a b a a", "b a a a a a b":
        found, expected = (
            [(str(d.tree), d.log_value) for d in p.forest(sentence).derivations()] for p in (split, plain)
        )
        assert len(found) == len(expected) > 0
        assert dict(found) == pytest.approx(dict(expected))


POINTS = range(4)
TESTS = {"{} < {}": lambda a, b: a < b, "{} != {}": lambda a, b: a != b, "{} = {} + 1": lambda a, b: a == b + 1}


def random_rule(chance):
    """A rule over the tables a and b, and its value for each head, from trying every value of every variable."""
    tables = {
        r: {pair: chance.randint(1, 9) for pair in product(POINTS, POINTS) if chance.random() < 0.7} for r in "ab"
    }
    path = chance.sample("IJKLM", chance.randint(4, 5))
    atoms = [(chance.choice("ab"), *chance.sample(path[k : k + 2], 2)) for k in range(len(path) - 1)]
    conditions = [atom for atom in atoms[1:] if chance.random() < 0.3]
    factors = [atom for atom in atoms if atom not in conditions]
    conditions += [(chance.choice("ab"), *chance.sample(path, 2))] * (chance.random() < 0.3)
    negations = [(chance.choice("ab"), *chance.sample(path, 2))] * (chance.random() < 0.3)
    tests = [(chance.choice(list(TESTS)), *chance.sample(path, 2)) for _ in range(chance.randint(0, 2))]
    head = chance.choices(path, k=2)

    proofs = {}  # values that differ only in variables of the side condition are one proof
    for values in product(POINTS, repeat=len(path)):
        at = dict(zip(path, values, strict=True))
        has = {atom: tables[atom[0]].get((at[atom[1]], at[atom[2]]), 0) for atom in factors + conditions + negations}
        holds = all(has[atom] for atom in factors + conditions) and not any(has[atom] for atom in negations)
        if holds and all(TESTS[test](at[x], at[y]) for test, x, y in tests):
            key = tuple(at[variable] for variable in (*head, *(v for atom in factors for v in atom[1:])))
            proofs[key] = math.prod(has[atom] for atom in factors)
    expected = {}
    for key, weight in proofs.items():
        expected[f"r{key[:2]}"] = expected.get(f"r{key[:2]}", 0) + weight

    side = ["{}({}, {})".format(*atom) for atom in conditions] + ["not {}({}, {})".format(*atom) for atom in negations]
    side += [test.format(x, y) for test, x, y in tests] + [f"position({variable})" for variable in (path[0], path[-1])]
    text = f"r({', '.join(head)}) += {' * '.join('{}({}, {})'.format(*a) for a in factors)} if {', '.join(side)}.\n"
    text += "".join(f"{name}{pair} += {weight}. " for name, table in tables.items() for pair, weight in table.items())
    return text + "\ngoal += a(I, J) * b(I, J) * position(I) * position(J).", expected


@pytest.mark.slow
def test_random_rules_with_side_conditions_keep_their_values(tmp_path):
    split = 0
    for seed in range(120):
        text, expected = random_rule(random.Random(seed))
        (tmp_path / "my.rules").write_text(text, encoding="utf-8")
        parser = CheckedParser(None, rules=tmp_path / "my.rules", query="r(X, Y)", semiring="inside", engine="python")
        assert parser.parse("w w w").answers == pytest.approx(expected), text
        split += bool(parser.plan.folds)
    assert split > 60
