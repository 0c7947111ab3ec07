import csv
import io
import math
from itertools import combinations_with_replacement, pairwise

import oracle
import pytest
from hypothesis import assume, given, settings
from random_grammars import examples

from deduce import DeduceError, Grammar, Lattice, Parser, Pattern
from deduce.rules.chains import Chains
from deduce.rules.plan import Plan
from deduce.tools.surprisal import LanguageModel

ATTACHMENT = """
S -> NP VP [1]
VP -> V NP [0.6] | VP PP [0.4]
NP -> NP PP [0.2] | 'john' [0.4] | 'mary' [0.4]
PP -> P NP [1]
V -> 'saw' [1]
P -> 'with' [1]
"""
both_engines = pytest.mark.parametrize("engine", ["python", "native"])


def model(text, **options):
    return LanguageModel(Grammar.from_string(text), **options)


def bits(text, sentence, **options):
    return [row.bits for row in model(text, **options).surprisals(sentence)]


def table(done):
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout), dialect="excel-tab"))


def prefix_weight(rules, start, prefix):
    """Intersects the grammar with an automaton that reads the prefix and then anything, and erases the words."""
    n, spanned = len(prefix), []
    for category, body, weight in rules:
        for states in combinations_with_replacement(range(n + 1), len(body) + 1):
            steps = [(symbol, i, j) for symbol, (i, j) in zip(body, pairwise(states), strict=True)]
            words = [step for step in steps if isinstance(step[0], oracle.Word)]
            if all(i == n or (j == i + 1 and word.text == prefix[i]) for word, i, j in words):
                below = tuple(str(step) for step in steps if step not in words)
                spanned.append(oracle.Rule(str((category, states[0], states[-1])), below, weight))
    return oracle.Forest(spanned, str((start, 0, n)), []).inside()


@both_engines
def test_the_attachment_ambiguity(engine):
    found = bits(ATTACHMENT, "john saw mary with john with mary", engine=engine)
    assert found[:-1] == pytest.approx([1, 0.322, 1, 0.943, 1, 0.844, 1], abs=5e-4)
    assert sum(found) == pytest.approx(-math.log2(0.006144))


@pytest.mark.slow_for(engine=["native"])
@both_engines
@settings(max_examples=60)
@given(example=examples())
def test_prefix_probabilities_agree_with_brute_force(engine, example):
    sentence = example.sentence[:3]
    total = prefix_weight(example.rules, example.start, [])
    assume(total is not None)
    if total == math.inf:
        with pytest.raises(DeduceError, match="diverges"):
            model(example.text, engine=engine)
        return
    expected = [prefix_weight(example.rules, example.start, sentence[:k]) for k in range(1, len(sentence) + 1)]
    expected.append(example._replace(sentence=sentence).forest().inside())
    assume(None not in expected)
    found = [row.log_prefix for row in model(example.text, engine=engine).surprisals(sentence)]
    assert found == pytest.approx([oracle.log(weight) for weight in expected], abs=1e-8, rel=0)


@settings(max_examples=40)
@given(example=examples())
def test_the_next_word_agrees_with_its_surprisal(example):
    grammar = Grammar.from_string(example.text).normalized()
    assume(not any(0 < rule.weight < 1e-6 for rule in grammar.rules))  # its siblings could make a cycle of all but 1
    language = LanguageModel(grammar, engine="python")
    for k, row in enumerate(language.surprisals(example.sentence)):
        chance = language.next_words(example.sentence[:k]).get(row.word, 0)
        assert oracle.log(chance) == pytest.approx(-row.bits * math.log(2), abs=1e-6)
        if not chance:
            break


@both_engines
@pytest.mark.parametrize(
    ("grammar", "sentence", "prefixes"),
    [
        ("S -> S 'a' [0.999999] | 'a' [0.000001]", "a a", [1, 0.999999, 0.999999e-6]),
        ("S -> A 'b' [1]\nA -> A [0.5] | [0.25] | 'a' [0.25]", "b", [0.5, 0.5]),
        ("S -> S S [0.5] | 'a' [0.5]", "a a", [1, 0.5, 0.125]),
        ("S -> S S [0.9] | 'a' [0.1]", "a a", [1 / 9, 1 / 9 - 0.1, 0.009]),
        ("S -> 'a' [0.5] | [0.5]", "", [0.5]),
        ("S -> 'a' [0.5] | X Y [0.5]\nX -> X X [2] | 'a' [2]\nY -> Y [1]", "a", [0.5, 0.5]),
        ("S -> 'a' [3] | 'b' [1]", "a", [3, 3]),
    ],
    ids=["left recursion", "empty and unary", "critical", "inconsistent", "no words", "dead divergence", "heavy"],
)
def test_closed_forms(engine, grammar, sentence, prefixes):
    rows = model(grammar, engine=engine).surprisals(sentence)
    assert [row.prefix_probability for row in rows] == pytest.approx(prefixes, rel=1e-7)
    assert sum(row.bits for row in rows) == pytest.approx(-math.log2(prefixes[-1]))


@both_engines
def test_nothing_underflows(engine):
    rows = model("S -> 'a' S [1e-200] | 'b' [1]", engine=engine).surprisals("a " * 30 + "b")
    assert [row.bits for row in rows] == pytest.approx([200 * math.log2(10)] * 30 + [0, 0], abs=1e-8)
    assert oracle.agree(rows[-1].prefix_probability, "1e-6000")


@both_engines
def test_next_words(engine):
    language = model(ATTACHMENT, engine=engine)
    assert language.next_words() == pytest.approx({"john": 0.5, "mary": 0.5})
    assert list(language.next_words("john saw mary").items()) == [
        ("with", pytest.approx(0.52)),
        (None, pytest.approx(0.48)),
    ]
    with pytest.raises(DeduceError, match="no sentence of the grammar begins with 'john john'"):
        language.next_words("john john")


@pytest.mark.parametrize("query", ["prefix(0, K)", "upcoming(W, 0, K)"])
def test_the_rules_can_be_swept(query):
    assert Chains.of(Plan.load("prefix", (), query)).ignores_unknown_words


def test_mistakes_in_the_api():
    with pytest.raises(DeduceError, match="unknown option 'beam'"):
        model(ATTACHMENT, beam=3)
    with pytest.raises(DeduceError, match="not a lattice"):
        model(ATTACHMENT).surprisals(Lattice.load("speech.fst"))


def test_the_table_explains_impossible_words(deduce):
    done = deduce("surprisal", "g.pcfg", "john saw bill with", "john john", "john", files={"g.pcfg": ATTACHMENT})
    assert [" ".join(list(row.values())[:6]).strip() for row in table(done)] == [
        "1 1 john 0.5 1",
        "1 2 saw 0.4 0.3219280949",
        "1 3 bill 0 inf unknown word",
        "1 4 with 0 nan follows an impossible prefix",
        "1 5 </s> 0 nan follows an impossible prefix",
        "2 1 john 0.5 1",
        "2 2 john 0 inf no sentence goes on with this word",
        "2 3 </s> 0 nan follows an impossible prefix",
        "3 1 john 0.5 1",
        "3 2 </s> 0 inf no sentence ends here",
    ]
    assert "sentence 1: unknown word: 'bill'" in done.stderr


def test_words_stay_text(deduce):
    words = {'"': '"', '"a': '"a', "=SUM(A1)": "'=SUM(A1)", "-1+A1": "'-1+A1", "\x1b[2J": "\\x1b[2J"}
    words |= {word: word for word in ("-LRB-", "--", "+", "-3.5")}
    files = {"g.pcfg": "S -> 'U' S [0.5] | [0.5]"}
    rows = table(deduce("surprisal", "g.pcfg", "--unk", "U", "--tokenized", stdin=" ".join(words), files=files))
    assert [(row["word"], row["surprisal"]) for row in rows] == [(word, "1") for word in [*words.values(), "</s>"]]


def test_a_divergent_grammar_is_refused_until_it_is_normalised(deduce):
    done = deduce("surprisal", "g.pcfg", "a", files={"g.pcfg": "S -> S S | 'a'"})
    assert (done.returncode, done.stdout) == (2, "")
    assert "diverges" in done.stderr and "--normalize" in done.stderr
    assert float(table(deduce("surprisal", "g.pcfg", "a", "--normalize"))[-1]["surprisal"]) == pytest.approx(1)


def test_a_cycle_that_rounds_to_one_is_named():
    with pytest.raises(DeduceError, match="too near to weight 1"):
        model("S -> 'a' S [1] | 'a' [1e-30]", normalize=True)
    rows = model("S -> S S [0.5] | [0.5] | 'a' [1e-30]").surprisals("a")
    assert all("too near to weight 1" in row.reason for row in rows)


def test_a_sentence_past_a_limit_does_not_stop_the_rest():
    long, short = model(ATTACHMENT, max_items=200).surprisals_many(["john saw mary" + " with john" * 20, "john saw"])
    assert all(math.isnan(row.bits) and "--max-items" in row.reason for row in long)
    assert short[0].bits == pytest.approx(1)


def test_the_output_does_not_depend_on_jobs(deduce):
    files = {"g.pcfg": ATTACHMENT, "in.txt": "".join(f"john saw mary{' with john' * (k % 7)}\n" for k in range(40))}
    command = "surprisal", "g.pcfg", "--input", "in.txt", "--engine", "native", "--jobs"
    one, three = (table(deduce(*command, jobs, files=files)) for jobs in (1, 3))
    assert one == three and one[-1]["sentence"] == "40"


@pytest.mark.parametrize("name", ["wsj", "wsj-markov"])
def test_treebank_surprisals_sum_to_the_inside_cost(corpora, name):
    grammar = Grammar.load(corpora / "wsj" / f"{name}.pcfg")
    sentences = (corpora / "wsj" / "wsj-dev.txt").read_text().splitlines()[:8]
    language, parser = LanguageModel(grammar), Parser(grammar, semiring="inside")
    for sentence, rows in zip(sentences, language.surprisals_many(sentences), strict=True):
        assert min(row.bits for row in rows) >= 0
        assert sum(row.bits for row in rows) == pytest.approx(-parser.parse(sentence).log_value / math.log(2))
    words = sentences[0].split()
    assert math.fsum(language.next_words().values()) == pytest.approx(1)
    assert -math.log2(language.next_words(words[:5])[words[5]]) == pytest.approx(language.surprisals(words)[5].bits)


def test_a_sentence_past_max_words_has_no_surprisals():
    rows = model(ATTACHMENT, max_words=2, max_memory=100).surprisals("john saw mary")
    assert [math.isnan(row.bits) and "--max-words" in row.reason for row in rows] == [True] * 4


def test_a_set_of_words_is_refused():
    with pytest.raises(DeduceError, match="no order"):
        model(ATTACHMENT).surprisals({"john", "saw", "mary"})


def test_a_pattern_and_a_word_that_is_spelt_like_it_are_two_next_words():
    grammar = Grammar.from_string("S -> /a/ 'x' [0.5] | '/a/' 'y' [0.5]")
    (word, of_word), (pattern, of_pattern) = LanguageModel(grammar, engine="python").next_words([]).items()
    assert (word, of_word, of_pattern) == ("/a/", 0.5, 0.5)
    assert isinstance(pattern, Pattern) and str(pattern) == "/a/" and pattern.matches("a")
