import math
from decimal import Decimal

import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_grammars import examples

from deduce import DeduceError, Grammar, Parser, Rule, Word
from deduce.grammar.analysis import analyse
from deduce.grammar.nltk_bridge import write_nltk
from deduce.grammar.writer import write_grammar

PIECES = [*"aSx0 #|'\"[]()\\%;:^-_ε→’“\n\t\xa0é\u0301\0", "->", "=>", "::=", "''", "0.5", "\\u{41}", "_u41_", "%start"]
names = st.lists(st.sampled_from(PIECES), max_size=4).map("".join) | st.text(max_size=3)
weights = st.sampled_from(["1", "0", "0.25", "1e-400", "3E+20", "0." + "3" * 40]).map(Decimal)


@st.composite
def odd_grammars(draw, words=names):
    categories = st.sampled_from(draw(st.lists(names, min_size=1, max_size=4)))
    sides = st.tuples(categories, st.lists(categories | words.map(Word), max_size=3).map(tuple))
    weight = draw(st.sampled_from([weights, st.just(Decimal(1))]))
    rules = tuple(Rule(*side, draw(weight)) for side in draw(st.lists(sides, min_size=1, max_size=5, unique=True)))
    return Grammar(rules, draw(st.sampled_from([None, rules[-1].category])), draw(names) or None)


@pytest.fixture(scope="module")
def nltk():
    return pytest.importorskip("nltk")


@pytest.mark.slow
@settings(max_examples=1000)
@given(odd_grammars())
def test_what_is_written_reads_back_the_same(grammar):
    text = write_grammar(grammar)
    assert Grammar.from_string(text) == grammar, text


@pytest.mark.slow
@settings(max_examples=300)
@given(grammar=odd_grammars(words=st.text("a'\\#|[ ’", min_size=1, max_size=3)))
def test_text_for_nltk_loads_there_and_reads_back_here(nltk, grammar):
    if not grammar.is_plain:
        rules = tuple(Rule(rule.category, rule.body, rule.weight or Decimal(2)) for rule in grammar.rules)
        grammar = Grammar(rules, grammar.declared_start, grammar.recipe).normalized()
    text = write_nltk(grammar)
    theirs = (nltk.CFG if grammar.is_plain else nltk.PCFG).fromstring(text).productions()
    assert [[s for s in rule.rhs() if isinstance(s, str)] for rule in theirs] == [
        [s.text for s in rule.body if isinstance(s, Word)] for rule in grammar.rules
    ]
    assert Grammar.from_string(text) == grammar, text


def test_the_canonical_form_is_one_rule_a_line(deduce):
    done = deduce("convert", "g.gr", files={"g.gr": "%induced parent\n0.5 S --> it's S\n1/2 S -->"})
    assert done.stdout == '%start S\n%induced parent\nS -> "it\'s" S [0.5]\nS -> ε [0.5]\n'


def test_an_output_file_may_be_gzipped_and_survives_a_failure(deduce, tmp_path):
    assert deduce("convert", "english", "-o", "g.pcfg.gz").returncode == 0
    failed = deduce("convert", "bad", "--to", "nltk", "-o", "g.pcfg.gz", files={"bad": "S -> 'a' [0.5]"})
    assert (failed.returncode, "sum to 0.5" in failed.stderr) == (2, True)
    assert Grammar.load(tmp_path / "g.pcfg.gz") == Grammar.load("english")


def test_save_writes_what_load_reads(tmp_path):
    Grammar.load("john-loves-mary").save(tmp_path / "g.pcfg")
    assert Grammar.load(tmp_path / "g.pcfg") == Grammar.load("john-loves-mary")


def test_grammars_and_trees_pass_to_and_from_nltk(nltk):
    grammar = Grammar.from_string("S -> PRP$ S [0.25] | 'b' [0.75]\nPRP$ -> \"it's\" [1]")
    (theirs,) = nltk.ViterbiParser(grammar.to_nltk()).parse(["it's", "b"])
    ours = Parser(grammar).parse("it's b")
    assert (nltk.Tree.convert(theirs), theirs.prob()) == (ours.tree.to_nltk(), ours.value)
    assert Grammar.from_nltk(grammar.to_nltk()) == grammar
    plain = Grammar.from_nltk(nltk.CFG.fromstring("S -> 'a' | 'a' | S S"))
    assert (plain, type(plain.to_nltk())) == (Grammar.from_string("S -> 'a' | S S"), nltk.CFG)
    with pytest.raises(DeduceError, match="not a str"):
        Grammar.from_nltk("S -> 'a'")


def test_a_word_that_nltk_cannot_quote_is_refused():
    with pytest.raises(DeduceError, match="cannot quote"):
        write_nltk(Grammar((Rule("S", (Word("'\""),), Decimal(1)),)))


@pytest.mark.slow
@settings(max_examples=300)
@given(examples())
def test_the_normal_form_keeps_inside_probabilities(example):
    grammar = Grammar.from_string(example.text)
    try:
        normal = Grammar.from_string(write_grammar(grammar.to_cnf()))
    except DeduceError as error:
        # Whatever stops the conversion must show in the total weight of the grammar's trees.
        assert analyse(grammar).total == (0 if "no sentence" in str(error) else math.inf)
        return
    for rule in normal.rules:
        kinds = [type(symbol) for symbol in rule.body]
        is_empty_start = not kinds and rule.category == normal.start
        assert kinds in ([str, str], [Word]) or (
            is_empty_start and all(normal.start not in r.body for r in normal.rules)
        )
    parser = Parser(normal, semiring="inside", engine="python")
    for sentence in example.sentence, []:
        expected = example._replace(sentence=sentence).forest().inside()
        assert expected is None or oracle.agree(parser.parse(sentence).value, expected, "1e-7")


def test_the_normal_form_solves_for_nonlinear_empty_trees():
    normal = Parser(Grammar.from_string("S -> S S [0.25] | [0.5] | 'a' [0.25]").to_cnf(), semiring="inside")
    null = 2 - math.sqrt(2)
    assert normal.parse("").value == pytest.approx(null)
    assert normal.parse("a").value == pytest.approx(0.25 / (1 - 0.5 * null))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S -> S [1] | 'a' [1]", "cycles through S sum to infinity"),
        ("S -> A 'a' [1]\nA -> A A [1] | [1]", "empty trees of A sum to infinity"),
        ("S -> S 'a' [1]", "derives no sentence"),
    ],
)
def test_a_grammar_with_no_normal_form_is_refused(deduce, text, cause):
    done = deduce("convert", "g", "--cnf", files={"g": text})
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_divergent_cycle_that_is_in_no_tree_does_not_matter():
    assert len(Grammar.from_string("S -> 'a' [1]\nA -> A [2] | 'b' [1]").to_cnf().rules) == 1
