"""Grammar files as people published them, against the answers that came with them."""

import math
import re

import oracle
import pytest

from deduce import Grammar, Parser, Tree
from deduce.grammar.analysis import analyse
from deduce.grammar.writer import write_grammar

LEXICONS = {
    "rules-and-lexicon/grammar.rules": "rules-and-lexicon/grammar.lexicon",
    "disco-dop/wsj00.rules.gz": "disco-dop/wsj00.lex.gz",
}


@pytest.fixture
def wild(corpora):
    return corpora / "wild"


def tokens(tree):
    return re.findall(r"[()]|[^\s()]+", str(tree))


def log_weight(brackets, grammar):
    open_nodes = [[]]
    for token in tokens(brackets):
        if token == "(":
            open_nodes.append([])
        elif token == ")":
            label, *children = open_nodes.pop()
            open_nodes[-1].append(Tree(label, tuple(children)))
        else:
            open_nodes[-1].append(token)
    return oracle.tree_log_weight(open_nodes[0][0], oracle.weights_of(grammar.rules))


@pytest.mark.parametrize(
    ("name", "notation", "start", "sentence"),
    [
        ("nltk/coffee.pcfg", "pcfg", "S", "SIL pour_coffee SIL"),
        ("nltk-tight/grammar_demo.pcfg", "pcfg", "S", "people fish tanks with rods"),
        ("nltk-printed/nltk-print.pcfg", "pcfg", "S", "It rose 1\\/2 ."),
        ("nltk-printed-binarised/grammar.pcfg", "pcfg", "S", "It rose 1\\/2 ."),
        ("bare-words/grammar.pcfg", "pcfg", "S", "Hans mag Maria"),
        ("hash-weight/grammar.pcfg", "hash", "TOP", "I 'd like a flight ."),
        ("semicolon-weight/atis3.pcfg", "semicolon", "TOP", "flights from miami to cleveland ."),
        ("weight-first/toygrammar.pcfg", "weight-first", "TOP", "the man eats"),
        ("weight-first/testengger.lt", "weight-first", "S1", "the dog bites a man"),
        ("weight-first/inconsistent.pcfg", "weight-first", "S", "a a"),
        ("weight-last/zhongwen.pcfg", "weight-last", "S", "这 桌"),
        ("parenthesis-weight/grammar.cfg", "parentheses", "S", "the heavy heave"),
        ("tabs/arith.gr", "tabs", "ROOT", "0.5 * 3"),
        ("tabs/grammar.gr", "tabs", "ROOT", "is it true that the chief of staff ate a pickle ?"),
        ("tabs/wallstreet.gr", "tabs", "ROOT", "John is happy ."),
        ("rules-and-lexicon/grammar.rules", "weight-last", "ROOT", "the finding worked ."),
        ("disco-dop/wsj00.rules.gz", "disco-dop", "TOP", "It rose ."),
    ],
)
def test_each_file_loads_parses_and_is_written_back(wild, name, notation, start, sentence):
    grammar = Grammar.load(wild / name, lexicon=wild / LEXICONS[name] if name in LEXICONS else None)
    assert (grammar.dialect.notation, grammar.start, grammar.undefined, grammar.notes) == (notation, start, {}, ())
    assert Parser(grammar, engine="native" if len(grammar.rules) > 1000 else "python").parse(sentence).parsed
    assert Grammar.from_string(write_grammar(grammar)) == grammar


def test_the_toy_grammar_gives_the_gold_scores_and_counts(wild):
    grammar = Grammar.load(wild / "weight-first/toygrammar.pcfg")
    best, counting = Parser(grammar), Parser(grammar, semiring="counting")
    rows = [line.split(" | ") for line in (wild / "weight-first/pcfg_test_gold.txt").read_text().splitlines()]
    assert len(rows) > 5
    for log_value, count, sentence, tree in rows:
        assert best.parse(sentence).log_value == pytest.approx(float(log_value))
        assert counting.parse(sentence).value == int(count)
        assert int(count) > 1 or tokens(best.parse(sentence).tree) == tokens(tree)


def test_the_likelihood_of_the_english_corpus(wild):
    parser = Parser(Grammar.load(wild / "weight-first/testengger.lt"), semiring="inside", normalize=True)
    sentences = (wild / "weight-first/testeng.yld").read_text().splitlines()
    assert -sum(parser.parse(sentence).log_value for sentence in sentences) == pytest.approx(61.0128, abs=5e-5)


def test_the_inconsistent_grammar_loses_eight_ninths(wild):
    assert analyse(Grammar.load(wild / "weight-first/inconsistent.pcfg")).total == pytest.approx(1 / 9)


@pytest.mark.parametrize(("name", "engine"), [("arith", "python"), ("wallstreet", "native")])
def test_the_course_grammars_give_the_published_trees_and_costs(wild, name, engine):
    parser = Parser(Grammar.load(wild / f"tabs/{name}.gr"), engine=engine)
    sentences = [line for line in (wild / f"tabs/{name}.sen").read_text().splitlines() if line.strip()]
    answers = re.findall(r"(?ms)^NONE$|^(\(ROOT.*?\))\s+([\d.]+)$", (wild / f"tabs/{name}.par").read_text())
    for sentence, (tree, bits) in zip(sentences, answers, strict=True):
        result = parser.parse(sentence)
        assert result.parsed == bool(tree)
        if tree:
            assert -result.log_value / math.log(2) == pytest.approx(float(bits), abs=1e-3)
            # A different tree must be a tie: the published one weighs the same.
            assert tokens(result.tree) == tokens(tree) or log_weight(tree, parser.grammar) == pytest.approx(
                result.log_value
            )


def test_the_coffee_grammar_has_one_parse_in_normal_form_too(wild):
    grammar, sentence = Grammar.load(wild / "nltk/coffee.pcfg"), "SIL pour_coffee SIL"
    assert Parser(grammar, semiring="counting").parse(sentence).value == 1
    for form in grammar, grammar.to_cnf():
        assert Parser(form).parse(sentence).value == pytest.approx(0.04507362855, rel=1e-9)
