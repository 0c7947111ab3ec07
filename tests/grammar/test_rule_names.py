"""A node knows the rule that built it, and `fold` computes with the rules' names."""

import copy
import pickle
from itertools import islice

import pytest

from deduce import DeduceError, Grammar, Parser, Sampler, Tree, train

ENGINES = ["python", "native"]
SYSTEMS = ["cky", "earley", "earley-fast", "left-corner", "bottom-up"]
CALCULATOR = {
    "Number": int,
    "add": lambda a, _, b: a + b,
    "subtract": lambda a, _, b: a - b,
    "multiply": lambda a, _, b: a * b,
    "divide": lambda a, _, b: a / b,
    "group": lambda _, value, __: value,
    "negate": lambda _, value: -value,
}
# In each, all the derivations of "7" print as one tree.
LOOKALIKES = {
    "names alone": "S -> '7' {one} [0.6] | '7' {two} [0.4]",
    "patterns": "S -> /[0-9]/ {one} [0.6] | '7' {two} [0.4]",
    "operators": "S -> ('7' [0.6] | '8' [0.4]) {one} [1] | ('x' [0.6])? '7' {two} [1]",
    "features": "%start S\nS -> A[F=?x] {one} [0.6] | A[G=?y] {two} [0.4]\nA[F=a] -> '7' [1]",
    "features and names alone": "%start S\nS -> A[F=?x] {one} [0.6] | A[F=?x] {two} [0.4]\nA[F=a] -> '7' [1]",
}


def names(tree):
    return [node.rule.name for node in tree.walk() if isinstance(node, Tree)]


@pytest.mark.parametrize(("rules", "engine"), [*((rules, "python") for rules in SYSTEMS), ("cky", "native")])
def test_arithmetic_is_a_calculator(rules, engine):
    tree = Parser(Grammar.load("arithmetic"), rules=rules, engine=engine).parse("- 2 * ( 3 + 4 ) - 10 / 4 - 1").tree
    assert tree.fold(CALCULATOR) == -17.5
    assert str(tree.rule) == "Expr -> Expr '-' Term {subtract} [0.1]"


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("text", LOOKALIKES.values(), ids=LOOKALIKES)
def test_derivations_that_look_alike_have_their_own_rules(text, engine):
    result = Parser(Grammar.from_string(text), engine=engine, kbest=3, samples=200, seed=1).parse("7")
    assert result.tree.rule.name == "one"
    assert [derivation.tree.rule.name for derivation in result.kbest] == ["one", "two"]
    assert 95 < [tree.rule.name for tree in result.samples].count("one") < 145


@pytest.mark.parametrize("engine", ENGINES)
def test_every_node_has_the_rule_that_its_children_show(engine):
    forest = Parser(Grammar.load("john-loves-mary"), engine=engine).forest("Mary helps the rich")
    nodes = [node for tree in islice(forest, 3) for node in tree.walk() if isinstance(node, Tree)]
    assert nodes
    assert [(node.rule.category, node.rule.body) for node in nodes] == [node.top_rule() for node in nodes]


def test_a_name_comes_before_a_category_and_an_object_may_hold_the_actions():
    class Actions:
        def pair(self, *values):
            return "".join(reversed(values))

        def A(self, *values):
            return values[0].upper()

    grammar = Grammar.from_string("S -> A A B {lacking}\nA -> 'a' 'b' {pair} | 'c' {lacking}\nB -> 'd'")
    assert Parser(grammar).parse("a b c d").tree.fold(Actions()) == Tree("S", ("ba", "C", "d"))


def test_a_category_with_features_has_the_action_of_its_name():
    grammar = Grammar.from_string("S -> N[NUM=?n] V[NUM=?n]\nN[NUM=pl] -> 'owls'\nV -> 'hunt'")
    assert str(Parser(grammar).parse("owls hunt").tree.fold({"N": len, "V": lambda _: None})) == "(S 4 None)"


def test_fold_works_at_any_depth():
    tree = "0"
    for _ in range(20_000):
        tree = Tree("N", (tree,))
    assert tree.rule is None
    assert tree.fold({"N": lambda value: int(value) + 1}) == 20_000


@pytest.mark.parametrize("engine", ENGINES)
def test_a_copy_keeps_the_rules(engine):
    tree = Parser(Grammar.load("arithmetic"), engine=engine).parse("1 + 2").tree
    assert pickle.loads(pickle.dumps(tree)).fold(CALCULATOR) == copy.deepcopy(tree).fold(CALCULATOR) == 3


def test_a_tree_drawn_from_the_grammar_has_its_rules():
    sampler = Sampler(Grammar.from_string(LOOKALIKES["operators"]), seed=1)
    assert {sampler.draw().rule.name for _ in range(30)} == {"one", "two"}


@pytest.mark.parametrize("text", [*LOOKALIKES.values(), "S -> '7' {one} [0.6] | '8' {two} [0.4]"])
def test_names_survive_saving_expanding_and_training(text, tmp_path):
    grammar = Grammar.from_string(text)
    grammar.save(tmp_path / "saved.pcfg")
    assert Grammar.load(tmp_path / "saved.pcfg") == grammar
    assert {rule.name for rule in grammar.expanded().rules} >= {"one", "two"}
    *_, last = train(grammar, ["7"], iterations=1)
    assert Parser(last.grammar).parse("7").tree.rule.name == "one"


def test_an_included_file_has_names(tmp_path):
    (tmp_path / "main.pcfg").write_text("S -> N N {both}\n%include 'words.pcfg'\n")
    (tmp_path / "words.pcfg").write_text("N -> 'a' {first} | {nothing}\n")
    assert sorted(names(Parser(Grammar.load(tmp_path / "main.pcfg")).parse("a").tree)) == ["both", "first", "nothing"]


@pytest.mark.parametrize(
    "line", ["S -> A {x} [0.5]", "S -> A{x}[0.5]", "S -> A [0.5] {x}", "S -> A { x } 0.5", "0.5 S -> A {x}"]
)
def test_a_name_stands_beside_any_weight(line):
    other = {"]": "A -> 'a' [1.0]", "5": "A -> 'a' 1.0"}.get(line.removesuffix(" {x}")[-1], "1.0 A -> 'a'")
    assert str(Grammar.from_string(f"{line}\n{other}").rules[0]) == "S -> A {x} [0.5]"


@pytest.mark.parametrize("text", ["S -> {x} 'a'", "S -> ('a' {x} | 'b')", "S -> 'a' {x} {y}"])
def test_a_misplaced_name_is_refused(text):
    with pytest.raises(DeduceError, match="name ends its alternative"):
        Grammar.from_string(text)


def test_braces_are_no_name_in_a_bare_word_or_a_category_that_has_rules():
    assert Grammar.from_string("S -> a {x}").words == {"a", "{x}"}
    assert Grammar.from_string("S -> 'a' {x}\n{x} -> 'b'").rules[0].body[1] == "{x}"
