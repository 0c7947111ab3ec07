"""`deduce verify`, on the shipped systems and on broken ones."""

import math
from itertools import islice

import manual
import oracle
import pytest

from deduce import DeduceError, Grammar
from deduce.support.files import locate
from deduce.verification import Fault, verify
from deduce.verification.enumeration import expected
from deduce.verification.inputs import small_grammars

CKY, EARLEY = (locate(name, ".rules").read_text(encoding="utf-8") for name in ("cky", "earley"))
COMBINE = "binary(A, B, C) * phrase(B, I, K) * phrase(C, K, J)"


def changed(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


def without(text, *names):
    return "\n".join(line for line in text.splitlines() if not line.startswith(names))


ONLY_CNF = without(CKY, "empty:", "unary:")
WEIGHED_PREDICTION = changed(
    EARLEY,
    ("wanted(S, 0) if start(S)", "wanted(S, 0) += start(S)"),
    ("wanted(B, J) if state(D, _, J), next(D, B, _)", "wanted(B, J) += state(D, _, J) * next(D, B, _)"),
    ("begin(A, D) if wanted(A, J)", "begin(A, D) * wanted(A, J)"),
)
# Each has its fault, and the number of rules and of words in its smallest counterexample.
BROKEN = {
    "any category is the goal": (changed(CKY, ("start(S) * phrase(S,", "phrase(_,")), Fault.UNSOUND, 1, 1),
    "a prefix is enough": (changed(CKY, ("0, N) * final(N)", "0, _)")), Fault.UNSOUND, 1, 2),
    "children in either order": (
        CKY + "phrase(A, I, J) += binary(A, C, B) * phrase(B, I, K) * phrase(C, K, J).",
        *(Fault.UNSOUND, 1, 2),
    ),
    "children need not touch": (
        changed(CKY, ("phrase(C, K, J).", "phrase(C, L, J) if K <= L.")),
        *(Fault.UNSOUND, 1, 3),
    ),
    "no empty rules": (without(CKY, "empty:"), Fault.INCOMPLETE, 1, 0),
    "no unary rules": (without(CKY, "unary:"), Fault.INCOMPLETE, 2, 1),
    "nothing wider than five": (changed(CKY, (COMBINE, COMBINE + " if J - I <= 5")), Fault.INCOMPLETE, 2, 6),
    "a rule twice": (CKY + f"phrase(A, I, J) += {COMBINE}.", Fault.COUNTED_TWICE, 1, 2),
    "cases that overlap": (
        changed(CKY, (COMBINE, f"{COMBINE} if K - I <= J - K.\nphrase(A, I, J) += {COMBINE} if K - I >= J - K")),
        *(Fault.COUNTED_TWICE, 1, 2),
    ),
    "an item proves itself": (CKY + "goal += goal.", Fault.COUNTED_TWICE, 1, 1),
    "a cycle gains weight": (CKY + "goal += 2 * goal.", Fault.COUNTED_TWICE, 1, 1),
    "a rule's weight is left out": (
        changed(CKY, ("unary(A, B) * phrase(B, I, J)", "phrase(B, I, J) if unary(A, B)")),
        *(Fault.WRONG_WEIGHT, 2, 1),
    ),
    "a rule's weight is squared": (changed(CKY, (COMBINE, COMBINE + " * binary(A, B, C)")), Fault.WRONG_WEIGHT, 1, 2),
    "a weight is slightly off": (changed(CKY, (COMBINE, COMBINE + " * 0.999999")), Fault.WRONG_WEIGHT, 1, 2),
    "a prediction is a factor": (WEIGHED_PREDICTION, Fault.WRONG_WEIGHT, 2, 2),
    "positions without end": (
        CKY + "up: phrase(A, I, K) += phrase(A, I, J) if final(N), J >= N, K = J + 1.\n"
        "goal += final(_) if phrase(_, _, K), K > 5000.",
        *(Fault.ENDLESS, 1, 1),
    ),
    "terms without end, from the grammar alone": (
        CKY + "deep(A) if start(A).\ndeep(f(X)) if deep(X).\ngoal += final(-1) if deep(_).",
        *(Fault.ENDLESS, 1, 0),
    ),
}


@pytest.fixture
def verdict(tmp_path):
    def of(text, **options):
        (tmp_path / "my.rules").write_text(text, encoding="utf-8")
        return verify(tmp_path / "my.rules", **{"trials": 16} | options)

    return of


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["cky", "earley", "bottom-up", "earley-fast", "left-corner"])
def test_every_shipped_context_free_system_passes(rules, caplog):
    found = verify(rules, trials=40)
    assert (found.counterexample, found.grammars, found.compared_trees) == (None, 40, True)
    assert not caplog.records


@pytest.mark.slow
@pytest.mark.parametrize("has_trees", [True, False], ids=["trees", "values"])
@pytest.mark.parametrize("name", BROKEN)
def test_each_fault_is_named_and_shrunk(verdict, name, has_trees):
    text, fault, rules, words = BROKEN[name]
    found = verdict(text if has_trees else without(text, "%tree"))
    assert not found
    assert found.counterexample.fault is fault
    assert (found.counterexample.grammar.count("->"), found.counterexample.length) == (rules, words)


def test_a_right_system_needs_no_tree_line(verdict):
    found = verdict(without(EARLEY, "%tree"))
    assert found
    assert not found.compared_trees


def test_right_values_with_wrong_trees_are_told_apart(verdict):
    found = verdict(changed(EARLEY, ("%tree phrase(Label,", "%tree phrase(_,"))).counterexample
    assert found.finding.startswith("the count and the weights are right, but (phrase")
    assert "%tree" in found.report()


def test_a_missing_tree_is_shown_where_the_sentence_is_still_accepted(verdict):
    split = f"{COMBINE} if not binary(A, A, A).\nphrase(A, I, J) += {COMBINE} if binary(A, A, A), K = I + 1"
    found = verdict(changed(ONLY_CNF, (COMBINE, split)), cnf=True, trials=4).counterexample
    assert found.fault is Fault.INCOMPLETE
    assert found.finding.endswith("2 trees, but the system has 1 derivation; it misses (S (S (S a) (S a)) (S a))")


def test_cnf_limits_the_grammars_and_the_shrinking(verdict):
    assert verdict(ONLY_CNF, cnf=True, trials=30)
    assert "--cnf" in str(verdict(ONLY_CNF))
    found = verdict(ONLY_CNF + f"\nphrase(A, I, J) += {COMBINE}.", cnf=True).counterexample
    assert sorted(found.grammar.splitlines()) == ["%start S", "S -> 'a' [0.5]", "S -> S S [0.5]"]


def test_a_bound_too_wide_to_enumerate_is_found_against_a_trusted_parser(verdict):
    found = verdict(changed(CKY, (COMBINE, f"{COMBINE} if J - I <= 7")), trials=1).counterexample
    assert (found.fault, found.length) == (Fault.INCOMPLETE, 8)


def test_the_seed_decides_the_cases():
    first, again, other = (list(islice(small_grammars.with_sentences(seed, False), 30)) for seed in (1, 1, 2))
    assert first == again != other


def test_the_enumeration_agrees_with_the_oracle():
    totals = set()
    for cases in islice(small_grammars.with_sentences(3, False), 60):
        grammar = Grammar.from_string(cases[0].grammar_text)
        for case in cases:
            forest, (total, trees) = oracle.Forest(grammar.rules, "S", list(case.words)), expected(case)
            assert total == forest.count()
            if trees:
                assert len(trees) == total
                assert oracle.agree(sum(trees.values()), forest.inside())
            totals.add(total)
    assert totals > {0, 1, 2, math.inf}


def test_the_counterexample_can_be_pasted_into_a_shell(deduce, tmp_path):
    done = deduce("verify", "my own.rules", "--trials", 3, files={"my own.rules": BROKEN["a rule twice"][0]})
    finding, script = done.stdout.split("\n\n")
    assert (done.returncode, done.stderr) == (1, "")
    assert finding.startswith('counted twice: "a b" has 1 tree, but the system has 2 derivations')
    assert manual.run(script, tmp_path).endswith("a b\n2 parses\n")


def test_the_command_says_what_it_compared(deduce):
    done = deduce("verify", "cky", "--cnf", "--trials", 5, "--seed", 7)
    assert (done.returncode, done.stderr) == (0, "")
    enumerated, compared, covered, *gaps = done.stdout.splitlines()
    assert enumerated.startswith("passed: the trees, counts and weights are right for ")
    assert enumerated.endswith(" of 5 grammars in Chomsky normal form")
    assert compared.startswith("passed: cky and earley have the same counts")
    assert covered.endswith("lengths up to 10")
    assert gaps == ["not covered: empty in cky, unary in cky, which no proof used"]
    assert deduce("verify", "eisner").returncode == 2


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        ("hmm", {}, "hmm reads no grammar's rules"),
        ("ckx", {}, "did you mean cky?"),
        ("cky", {"trials": 0}, "trials must be a whole number"),
        ("cky", {"seed": "x"}, "seed must be a whole number"),
    ],
)
def test_mistakes_in_the_request_are_refused(rules, options, message):
    with pytest.raises(DeduceError, match=message):
        verify(rules, **options)
