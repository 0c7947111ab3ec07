"""The max-rule tree, on every prover, against a list of all the derivations."""

import itertools
import math
import random
import re
from collections import Counter

import pytest
from every_prover import PROVERS, CheckedParser, on_every_prover

from deduce import Grammar, Lattice, Parser, Tree, induce
from deduce.readers.max_rule import MaxRule

SHAPES = [("S", "A", "B"), ("S", "S", "A"), ("S", "B"), ("A", "A", "B"), ("B", "A", "A"), ("B", "B", "A")]


def latent_grammar(seed, subcategories):
    chance, numbers = random.Random(seed), range(subcategories)
    lines = [f"ROOT_0 -> S_{number} [{chance.random():.4f}]" for number in numbers]
    for shape in SHAPES:
        for own in itertools.product(numbers, repeat=len(shape)):
            head, *body = (f"{label}_{number}" for label, number in zip(shape, own, strict=True))
            lines.append(f"{head} -> {' '.join(body)} [{chance.random() ** 4 + 1e-4:.6f}]")
    for label, number, word in itertools.product("AB", numbers, "ab"):
        lines.append(f"{label}_{number} -> '{word}' [{chance.random() ** 2 + 1e-4:.6f}]")
    return Grammar.from_string("\n".join(lines))


def anchored_rules(tree, start=0):
    """Yields each rule with its positions, and with no subcategories."""
    children, position = [], start
    for child in tree.children:
        if isinstance(child, Tree):
            yield from anchored_rules(child, position)
        position += len(child.leaves()) if isinstance(child, Tree) else 1
        children.append((child.label.split("_")[0] if isinstance(child, Tree) else child, position))
    yield tree.label.split("_")[0], start, *children


def best_by_brute_force(grammar, sentence):
    posteriors, trees = Counter(), {}
    derivations = list(Parser(grammar, engine="native").forest(sentence).derivations())
    total = math.fsum(math.exp(derivation.log_value) for derivation in derivations)
    for derivation in derivations:
        trees[re.sub("_[0-9]", "", str(derivation.tree))] = rules = list(anchored_rules(derivation.tree))
        posteriors.update(dict.fromkeys(rules, math.exp(derivation.log_value) / total))
    return max(trees, key=lambda tree: math.prod(map(posteriors.get, trees[tree])))


@pytest.mark.parametrize(("subcategories", "sentence"), [(1, "a b b a b"), (2, "a b a")])
def test_the_tree_has_the_greatest_product_of_posteriors(subcategories, sentence):
    differs_from_the_best = 0
    for seed in range(6):
        grammar = latent_grammar(seed, subcategories)
        expected = best_by_brute_force(grammar, sentence)
        for prover in PROVERS.values():
            assert str(CheckedParser(grammar, decode="max-rule", **prover).parse(sentence).tree) == expected
        differs_from_the_best += re.sub("_[0-9]", "", str(Parser(grammar).parse(sentence).tree)) != expected
    assert differs_from_the_best


def skewed_grammar(seed):
    """Its weights span many powers of ten, so most items are unlikely. It has cycles."""
    chance, names = random.Random(seed), [f"N{number}" for number in range(24)]
    bodies = [*map(" ".join, itertools.product(names, names)), *names * 4]
    rules = [(name, body) for name in names for body in ("'a'", "'b'", *sorted(set(chance.sample(bodies, 12))))]
    return Grammar.from_string("\n".join(f"{a} -> {b} [{0.5 * 1e-5 ** chance.random():.8f}]" for a, b in rules))


@pytest.mark.slow
def test_unlikely_items_stay_closed_and_the_tree_is_that_of_the_definition(monkeypatch):
    decoders, derive = [], MaxRule.derive
    monkeypatch.setattr(MaxRule, "derive", lambda own, root: decoders.append(own) or derive.__get__(own, None)(root))
    for seed in range(5):
        grammar, words = skewed_grammar(seed), random.Random(seed).choices("ab", k=9)
        trees = {str(Parser(grammar, decode="max-rule", **prover).parse(words).tree) for prover in PROVERS.values()}
        assert len(trees) == 1
    sparing = [own for own in decoders if own.opened < len(own.heads) / 2]
    assert any(own.groups.view()["search"].max() > 0 for own in sparing)


@pytest.mark.parametrize("rules", ["cky", "earley"])
def test_every_prover_breaks_ties_alike_and_takes_no_turn_of_a_cycle(rules):
    grammar = Grammar.from_string("S -> S S [0.2] | S [0.6] | E S [0.1] | 'a' [0.1]\nE -> [1]")
    parsers = [CheckedParser(grammar, rules=rules, decode="max-rule", **prover) for prover in PROVERS.values()]
    (tree,) = {str(parser.parse("a a a a").tree) for parser in parsers}
    assert tree.count("(S") == 7


@on_every_prover
def test_a_berkeley_grammars_tree_has_the_treebanks_labels(prover):
    rules = "ROOT_0 -> S^g_0 1.0\nS^g_0 -> S^g_0 1.0\nS^g_0 -> @S^g_1 VB_0 0.5\n@S^g_1 -> NN_0 NN_1 1.0\n"
    grammar = Grammar.from_string(rules, lexicon="NN owls [0.5, 0.25]\nVB hunt [1.0]\n")
    result = CheckedParser(grammar, decode="max-rule", **prover).parse("owls owls hunt")
    assert str(result.tree) == "(ROOT (S (NN owls) (NN owls) (VB hunt)))"


@on_every_prover
def test_a_plain_grammar_keeps_names_that_look_annotated(prover):
    grammar = Grammar.from_string("S -> A_1 [0.3] | A_2 [0.3] | B [0.4]\nA_1 -> 'a' [1]\nA_2 -> 'a' [1]\nB -> 'a' [1]")
    tree = CheckedParser(grammar, decode="max-rule", **prover).parse("a").tree
    assert str(tree) == "(S (B a))"
    assert tree.rule == grammar.rules[2]


@on_every_prover
@pytest.mark.parametrize("recipe", [{"preset": "parsing"}, {"parent": True}, {"split_merge": 1}], ids=str)
def test_an_induced_grammars_tree_has_the_treebanks_labels(prover, recipe):
    text = "(TOP (S (NP (DT the) (JJ old) (NN cat)) (VP (VBD saw) (NP (DT the) (NN cat)))))"
    grammar = induce([Tree.from_string(text)] * 2, **recipe)
    assert str(CheckedParser(grammar, decode="max-rule", **prover).parse("the old cat saw the cat").tree) == text


@on_every_prover
def test_in_a_lattice_subcategories_join_to_choose_the_path(prover):
    lines = ["ROOT_0 -> A_0 [0.3] | A_1 [0.3] | B_0 [0.4]", "A_0 -> 'a' [1]", "A_1 -> 'a' [1]", "B_0 -> 'b' [1]"]
    grammar, lattice = Grammar.from_string("\n".join(lines)), Lattice.from_string("0 1 a\n0 1 b\n1\n")
    assert CheckedParser(grammar, **prover).parse(lattice).words == ["b"]
    result = CheckedParser(grammar, decode="max-rule", **prover).parse(lattice)
    assert (str(result.tree), result.words) == ("(ROOT (A a))", ["a"])


def test_with_no_parse_there_is_no_tree():
    assert Parser(Grammar.load("english"), decode="max-rule").parse("the the").tree is None


def test_a_berkeley_unary_rule_that_stands_for_a_chain_gets_its_middle_back():
    rules = ["ROOT_0 -> S_0 0.5", "S_0 -> S_0 1.0", "S_0 -> VP_0 0.2", "ROOT_0 -> VP_0 {}", "S_0 -> NN_0 VP_0 0.8"]
    text, lexicon = "\n".join([*rules, "VP_0 -> VB_0 NN_0 1.0"]), "NN owls [1.0]\nVB hunt [1.0]\n"
    chained, direct = (Grammar.from_string(text.format(weight), lexicon=lexicon) for weight in (0.1, 0.5))
    assert str(Parser(chained).forest("hunt owls").max_rule()) == "(ROOT (S (VP (VB hunt) (NN owls))))"
    assert str(Parser(direct).forest("hunt owls").max_rule()) == "(ROOT (VP (VB hunt) (NN owls)))"
