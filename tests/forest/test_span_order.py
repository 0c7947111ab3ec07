"""Trees under rules that prove a sentence's parts in any order come flat from the compiled readers."""

import pickle

import pytest
from every_prover import PROVERS, CheckedParser

from deduce import Grammar, Rules, Tree
from deduce.model.flat_tree import FlatTree

BACKWARDS = """
    %tree phrase(Label, Start, End)
    rest(0).
    phrase(A, I, J) += lexical(A, W) * word(W, I, J).
    phrase(A, I, J) += phrase(C, K, J) * binary(A, B, C) * phrase(B, I, K).
    rest(J) += phrase(_, I, J) * rest(I).
    goal += rest(N) * final(N).
"""
GRAMMAR = Grammar.from_string("S -> A B [0.5] | S S [0.4]\nA -> 'a' [0.9] | A A [0.3]\nB -> 'b' [0.8] | A B [0.2]")
JOBS = {
    "tags": (None, {"rules": "hmm", "facts": ["hmm"]}, "they can fish"),
    "arcs": (None, {"rules": "eisner", "facts": ["eisner"]}, "she saw stars with telescopes"),
    "gaps": (None, {"rules": "lcfrs", "facts": ["lcfrs"]}, "a a b b c c d d"),
    "backwards": (GRAMMAR, {"rules": Rules.from_string(BACKWARDS)}, "a a b a b"),
}


def described(tree):
    return str(tree), tree.annotation, [node.rule for node in tree.walk() if isinstance(node, Tree)]


@pytest.mark.parametrize("prover", ["sweep", "agenda"])
@pytest.mark.parametrize(("grammar", "options", "sentence"), JOBS.values(), ids=list(JOBS))
def test_they_are_those_of_the_definition(grammar, options, sentence, prover):
    expected, found = (
        [one.tree for one in CheckedParser(grammar, **options, **PROVERS[name]).forest(sentence).kbest(20)]
        for name in ("python", prover)
    )
    assert {type(tree) for tree in found} == {FlatTree}
    assert [pickle.loads(pickle.dumps(tree)).annotation for tree in found] == [tree.annotation for tree in expected]
    assert list(map(described, found)) == list(map(described, expected))


@pytest.mark.parametrize("prover", PROVERS)
def test_a_word_that_is_read_twice_stands_once(prover):
    rules = """
        %tree tagged(Tag, Start, End)
        tagged("N", I, J) += word(_, I, J).
        goal += word(_, 0, 1) * tagged(_, 1, 2) * tagged(_, 0, 1).
    """
    result = CheckedParser(None, rules=Rules.from_string(rules), **PROVERS[prover]).parse("a b")
    assert str(result.tree) == "(goal (N a) (N b))"
