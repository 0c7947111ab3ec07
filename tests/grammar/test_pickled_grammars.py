"""A grammar that comes from a pickle, as one from the cache does, makes its rules only when they are read."""

import pickle

import pytest

from deduce import DeduceError, Grammar, Parser

TEXT = "S -> A A [0.25] | 'a' [0.75]\nA -> 'a' [0.5] | 'a' [0.5]\n"


def test_a_copy_of_an_unread_copy_has_the_rules_with_their_places():
    grammar = Grammar.from_string(TEXT)
    copied = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(grammar))))
    assert "rules" not in vars(copied)
    assert copied == grammar
    assert [(rule.place, rule.written) for rule in copied.rules] == [(r.place, r.written) for r in grammar.rules]
    assert not hasattr(copied, "rule")


def test_a_grammar_with_no_rules_is_refused():
    with pytest.raises(DeduceError, match="the grammar has no rules"):
        Parser(Grammar(()))
