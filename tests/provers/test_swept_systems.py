"""The shipped systems whose items do not lie end to end get a sweep, which agrees with the reference prover."""

import pytest

from deduce import DeduceError, Lattice, Parser

pytestmark = pytest.mark.slow

SENTENCES = {
    "eisner": ["she saw stars with telescopes", "she", "saw unknown"],
    "hmm": ["they can fish", "they can can fish", "they unknown"],
    "edit-distance": ["a b c / b c a d", "/", "a b"],
    "lcfrs": ["a a b b c c d d", "Jan Piet zag zwemmen", "a b d"],
}


def both(system, given, **options):
    parsers = (Parser(None, rules=system, facts=[system], engine=engine, **options) for engine in ("native", "python"))
    swept, reference = (list(parser.parse_many(given)) for parser in parsers)
    assert {result.schedule for result in swept} == {"sweep"} and reference[0].parsed
    return zip(swept, reference, strict=True)


@pytest.mark.parametrize(("system", "semiring"), [*((name, "inside") for name in SENTENCES), ("eisner", "counting")])
def test_sums_agree(system, semiring):
    for swept, reference in both(system, SENTENCES[system], semiring=semiring):
        assert swept.value == pytest.approx(reference.value, rel=1e-9, abs=0)


@pytest.mark.parametrize("system", SENTENCES)
def test_trees_lists_and_posteriors_agree(system):
    for swept, reference in both(system, SENTENCES[system], kbest=5, marginals=True, entropy=True):
        assert (swept.tree, swept.reason) == (reference.tree, reference.reason)
        if reference.parsed:
            assert [tree for _, tree in swept.kbest] == [tree for _, tree in reference.kbest]
            assert [score for score, _ in swept.kbest] == pytest.approx([score for score, _ in reference.kbest])
            assert swept.marginals == pytest.approx(reference.marginals, rel=1e-9)
            assert swept.entropy == pytest.approx(reference.entropy, rel=1e-7)


@pytest.mark.parametrize(
    ("system", "lattice"),
    [
        ("hmm", "0 1 they 0.5\n0 2 fish 0.2\n1 2 can\n1 3 fish 1.5\n2 3 can 0.1\n3 4 fish\n3 0.7\n4\n"),
        ("lcfrs", "0 1 a\n1 2 a 0.3\n1 3 b 2\n2 4 b\n4 3 b\n3 5 c\n5 6 c\n5 8 d\n6 7 d\n7 8 d 0.1\n8\n"),
    ],
)
def test_lattices_agree(system, lattice):
    for swept, reference in both(system, [Lattice.from_string(lattice)], kbest=3):
        assert (swept.tree, swept.words) == (reference.tree, reference.words)
        assert [score for score, _ in swept.kbest] == pytest.approx([score for score, _ in reference.kbest])
        assert len(swept.kbest) > 1


def test_a_query_gets_the_items_that_the_goal_has_no_need_of(tmp_path, monkeypatch):
    """No test on differences bounds L, so a sweep holds only the items that lead to the goal."""
    monkeypatch.setattr("deduce.schedule.labels._STEPS", 5000)  # the labels have no end, so any budget runs out
    rules = "n(0, 0). n(J, L) += n(I, K) * word(_, I, J) if L = K + 2. goal += n(N, 4) * final(N)."
    (tmp_path / "own.rules").write_text(rules)
    options = {"rules": tmp_path / "own.rules", "engine": "native"}
    assert Parser(None, query="n(I, K)", **options).parse("a a a").answers == {f"n({i}, {2 * i})": 1 for i in range(4)}
    assert Parser(None, query="n(I, 6)", schedule="sweep", **options).parse("a a a").answers == {"n(3, 6)": 1}
    with pytest.raises(DeduceError, match="nothing bounds the numbers in the query's answers"):
        Parser(None, query="n(I, K)", schedule="sweep", **options).parse("a a a")
