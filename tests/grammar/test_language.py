"""Operators, patterns, features and %include: how they are read, and what each command makes of them."""

import itertools
import logging
import math
import pickle
import random
from collections import Counter

import nltk
import numpy as np
import pytest
from in_process import run

import deduce
from deduce import DeduceError, Grammar, LanguageModel, Lattice, Parser, Pattern, Sampler, Scorer, Tree
from deduce.cli.grammar_report import grammar_report
from deduce.explorer.trees import arcs_of
from deduce.grammar.faults import warnings
from deduce.grammar.writer import write_grammar

AGREEMENT = """
S -> NP[NUM=?n] VP[NUM=?n] [1]
NP[NUM=?n] -> Det[NUM=?n] (Adj [0.3])* N[NUM=?n] [0.9]
NP[NUM=pl] -> /[0-9]+/ N[NUM=pl] [0.1]
Det -> 'the' [0.5]
Det[NUM=sg] -> 'a' [0.5]
Adj -> 'old' [1]
N -> 'sheep' [0.5]
N[NUM=sg] -> 'owl' [0.25]
N[NUM=pl] -> 'owls' [0.25]
VP[NUM=sg] -> 'hunts' [0.8]
VP[NUM=pl] -> 'hunt' [0.2]
"""


def read(text, **options):
    return Grammar.from_string(text.replace(" ;; ", "\n"), **{"file": "g"} | options)


def parse(text, sentence, **options):
    grammar = read(text) if isinstance(text, str) else text
    return Parser(grammar, **{"engine": "python"} | options).parse(sentence)


@pytest.mark.parametrize(
    ("text", "sentence", "value"),
    [
        ("S -> ('a' [0.3])* [1]", "a a", 0.3 * 0.3 * 0.7),
        ("S -> ('a' [0.2] | 'b' [0.1])? [1]", "", 0.7),
        ("S -> ('a' [0.2] | 'b' [0.1])+ [1]", "b a", 1 / 3 * 0.2 * 0.7),
        ("S -> ('a' | 'b')* [1]", "a", 0.25 * 0.5),
        ("S -> ('a' | 'b' | 'c') [0.6]", "c", 0.2),
        ("S -> ('a' [0.25])?", "a", 0.25),
        ("S -> 'a'? 'a'?", "a", 2),
        ("S -> ('a' | 'a')", "a", 2),
        ("S -> ('a'?)* [1]", "a", 0.25 * 0.5 / 0.75**2),
        ("S -> 'a'* [0.5] ;; S -> 'a'* [0.25]", "", 0.375),
        ("S -> ('a' [0.25] | 'b' [0.5])? 0.5", "b", 0.25),
        ("0.5 S -> 'a'+", "a", 0.25),
        ("S -> 'a'+ /b+/ 0.5", "a bb", 0.25),
        ("S -> ('a' | 'b')+; 0.5", "a", 0.125),
        ("S -> ('a' \\ ;; | 'b')'c'*", "b c c", 1),
        ("S -> VP+NP+ (PRP$ | S')? #* ;; VP+NP -> 'a' ;; PRP$ -> 'b' ;; S' -> 'c' ;; # -> 'd'", "a a c d", 1),
        ("S -> NP[sg]* S/NP? ;; NP[sg] -> 'a' ;; S/NP -> 'b'", "a b", 1),
        ("<s> ::= <d><d>* ;; <d> ::= '0'", "0 0", 1),
        ('<e> ::= <d>"+"<e> | <d> ;; <d> ::= "0"', "0 + 0", 1),
        ("S -> /[0-9]+/ [0.5] | '7' [0.25] | /7|x/ [0.125]", "7", 0.875),
        ("S -> /[0-9]+/", "7x", 0),
        ("S -> '/a/' [0.5] | /a/ [0.25]", "/a/", 0.5),
        ("S -> 'a' /\\w+\\/[/#']\\d/ # it's", "a café/#٣", 1),
        ("S -> 'a' /(x+x+)+y/", "a " + "x" * 5000, 0),
    ],
)
def test_the_weight_of_a_sentence(text, sentence, value):
    assert parse(text, sentence.split(), semiring="inside").value == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("S -> ( S ) | S * | a+ | /a/", ["'('", "S", "')'"]),
        ("S -> NP[NUM=sg] ;; NP[NUM=sg] -> 'a'", ["NP[NUM=sg]"]),
        ("S -> A+B ( ;; A+B -> 'a' ;; ( -> 'b'", ["A+B", "("]),
        ("S -> /a/ 'b' ;; /a/ -> 'a'", ["/a/", "'b'"]),
        ("S -> 'a' * *T* A+B # (this) A* ;; A -> 'a'", ["'a'", "*", "*T*", "A+B"]),
        ("1 S x[a=b] /?x", ["'x[a=b]'", "'/?x'"]),
    ],
)
def test_a_plain_grammar_keeps_its_meaning(text, symbols):
    grammar = read(text)
    assert (grammar.expansion, list(map(str, grammar.rules[0].body))) == (None, symbols)


@pytest.mark.parametrize(
    ("text", "options", "has_features"),
    [
        ("S -> A/B ;; A/B -> 'a'", {}, False),
        ("S -> A/B ;; A/B -> 'a'", {"file": "g.fcfg"}, True),
        ("S -> A/B ;; A/B -> 'a'", {"dialect": "features"}, True),
        ("S -> A/?x ;; A/?x -> 'a'", {}, True),
        ("S -> A[F=?x] ;; A[F=?x] -> 'a'", {}, True),
        ("S -> A[+F] ;; A -> 'a'", {}, True),
        ("S -> A ;; A[F=x, G=y] -> 'a'", {}, True),
        ("S -> 'A[F=?x]'+ # A[F=?x]", {}, False),
    ],
)
def test_features_are_decided_for_the_whole_file(text, options, has_features):
    assert read(text, **options).has_features is has_features


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("S -> ('a' [0.5] | 'b' [0.5])*", "1:29", "nothing for stopping"),
        ("S -> ('a' [1/3] | 'b' [1/3] | 'c' [1/3])+", "1:41", "sum to less than 1"),
        ("S -> ('a' [0.5] | 'b')", "1:6", "only some"),
        ("S -> ('a' [0])+", "1:6", "must not sum to 0"),
        ("S -> 'a'* ('b'", "1:15", "no closing )"),
        ("S -> 'a'* 'b')", "1:14", "no opening ("),
        ("S -> 'a'? 'b' *", "1:15", "touches its symbol"),
        ("S -> 'a'*? 'b'?", "1:10", "follows no symbol"),
        ("S -> 'a' [0.3]*", "1:15", "to weigh a symbol"),
        ("S -> 'a'* [1] | 'b'", "1:17", "no weight"),
        ("S -> 'a'* 'b", "1:11", "quotes do not match"),
        ("S -> 'a' /(b/", "1:10", "pattern is not valid"),
        ("S -> 'a' /(b)\\1/", "1:10", "no backreferences"),
        ("S -> 'a'* /b c/", "1:11", "no closing /"),
        ("S -> " + "(" * 999 + "'a'" + ")" * 999, "1:56", "nested more than 50 deep"),
        ("S[SEM=<walk(x>] -> A[F=?x]", "1:7", "not valid"),
        ("S -> A[F=?x] ?x", "1:14", "not supported as a category"),
        ("[F=?x] -> 'a'", "1:1", "must open with its name"),
        ("S -> A[F=?x, F=b]", "1:14", "given twice"),
        ("S -> A[F=?x G=b]", "1:13", "expected a comma"),
        ("S -> A[F=?x, sg]", "1:7", "has no feature"),
        ("S -> A[F=] B[F=?x]", "1:10", "the feature's value"),
        ("S -> A [F=?x]", "1:8", "touch their category"),
        ("S -> A[F->(1), G=?x]", "1:11", "has the tag (1)"),
        ("%start T[F=a] ;; S -> A[F=?x]", "1:8", "T has no rules"),
        ("S -> A ;; A[F=z] -> 'a' ;; A[F=[G=?x]] -> 'b' A[F=?x]", "3:16", "without end"),
        ("S -> A ;; A[F=y] -> 'a' ;; A[F=z] -> 'b' ;; A[F=[L=?x, R=?y]] -> A[F=?x] A[F=?y]", "4:22", "without end"),
        ("%include words.pcfg ;; S -> 'a'", "1:10", "name in quotes"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, place, cause):
    with pytest.raises(DeduceError) as caught:
        read(text)
    assert str(caught.value).startswith(f"g:{place}: error:")
    assert cause in str(caught.value)


def test_the_expansion_of_operators_is_linear():
    assert len(read("S -> " + "'a'? " * 200).rules) == 401
    assert len(read("S -> " + "(" * 40 + "'a'" + " 'b')+" * 40).rules) == 121


@pytest.mark.parametrize(
    ("text", "sentence", "tree"),
    [
        (
            AGREEMENT,
            "the old sheep hunt",
            "(S (NP[NUM=pl] (Det[NUM=pl] the) (Adj old) (N[NUM=pl] sheep)) (VP[NUM=pl] hunt))",
        ),
        (
            "S -> A[F=?x] A[F=?x] ;; A[F=[+G]] -> 'a' ;; A[F=[H=1]] -> 'b'",
            "a b",
            "(S (A[F=[+G,H=1]] a) (A[F=[+G,H=1]] b))",
        ),
        ("S -> A[F=[H=x]] ;; A[F=(1)[], G->(1)] -> 'a'", "a", "(S (A[F=[H=x],G=[H=x]] a))"),
        ("S -> A[F=[?x, b]] ;; A[F=[a, ?y]] -> 'a' ;; A[F=[a]] -> 'a'", "a", "(S (A[F=[a,b]] a))"),
        ("S -> A[F='x', G='1'] ;; A[F=x, G=1] -> 'a' ;; A[G=\"1\"] -> 'a'", "a", "(S (A[F=x,G='1'] a))"),
        ("S -> A/B ;; A -> 'a' ;; A/?x -> 'a' C/?x ;; C/B ->", "a", "(S (A/B a (C/B)))"),
        ("S -> A[F=?x, G=?x] ;; A[F=?y, G=[H=?y]] -> 'a'", "a", "(S (A[F=[H=…],G=[H=…]] a))"),
        ("S[T=?t] -> A[T=?t] ;; A[T=x] -> 'a' ;; A[T=y] -> 'b'", "b", "(S[T=y] (A[T=y] b))"),
    ],
)
def test_a_tree_shows_what_the_whole_of_it_unifies(text, sentence, tree):
    assert [str(tree) for tree in Parser(read(text), engine="python").forest(sentence)] == [tree]


def test_a_variable_has_one_value_in_all_the_repeats():
    text = "S -> A[F=?x]* ;; A[F=x] -> 'a' ;; A[F=y] -> 'b'"
    assert [parse(text, words).parsed for words in ("a a", "b b", "a b")] == [True, True, False]


def test_the_start_symbol_may_have_features():
    text = "S[+Q] -> 'a' ;; S[-Q] -> 'b'"
    assert parse(text + " ;; T -> S[Q=?q]", "b").reason.startswith("the feature Q clashes with the start symbol S[+Q]")
    assert (
        str(parse(AGREEMENT, "the sheep", start="NP[NUM=sg]").tree)
        == "(NP[NUM=sg] (Det[NUM=sg] the) (N[NUM=sg] sheep))"
    )
    assert parse(AGREEMENT, "the sheep", start="NP", semiring="counting").value == 1


def many_features(rules):
    chance, shared = random.Random(1), ", ".join(f"F{k}=?v{k}" for k in range(8))
    values = [", ".join(f"F{k}=v{chance.randrange(4)}" for k in range(8)) for _ in range(200)]
    lexicon = [f"{tag}[{own}] -> '{tag}{number}'" for number, own in enumerate(values) for tag in "NV"]
    return read("\n".join([rules.replace("*", shared), "D -> 'the'", *lexicon]))


def test_features_cost_what_is_reachable_and_not_their_product():
    grammar = many_features("S -> NP[*] VP[*] ;; NP[*] -> D[*] N[*] ;; VP[*] -> V[*] NP?")
    assert len(grammar.rules) < 1500
    assert [parse(grammar, f"the N7 {verb} the N9").parsed for verb in ("V7", "V8")] == [True, False]


def test_features_that_no_rule_tests_cost_nothing():
    head, body = ",".join(f"F{k}=?v{k}" for k in range(8)), " ".join(f"A[V=?v{k}]" for k in range(8))
    grammar = read(f"S[{head}] -> {body}\n" + "\n".join(f"A[V={k}] -> '{k}'" for k in range(4)))
    assert len(grammar.rules) < 20
    assert parse(grammar, "0 1 2 3 3 2 1 0").tree.label == "S[F0=0,F1=1,F2=2,F3=3,F4=3,F5=2,F6=1,F7=0]"


def test_too_many_combinations_are_refused(monkeypatch):
    monkeypatch.setattr("deduce.grammar.language.instances.MOST_COMBINATIONS", 100)
    words = " ;; ".join(f"A[F{k}={v}] -> 'a'" for k in range(8) for v in range(4))
    with pytest.raises(DeduceError, match=r"g:2:.* combine in more than 100 ways"):
        many_features("S -> B[*] ;; B[*] -> A[*] B[*] | 'b' ;; " + words)


@pytest.mark.parametrize(
    ("grammar", "sentence", "reason"),
    [
        (
            AGREEMENT,
            "a owls hunt",
            "NUM clashes in NP[NUM=?n] -> Det[NUM=?n] (Adj [0.3])* N[NUM=?n] (g:3): [N owls] has pl",
        ),
        (
            AGREEMENT,
            "a sheep hunt",
            "NUM clashes in S -> NP[NUM=?n] VP[NUM=?n] (g:2): [VP hunt] has pl, where sg is needed",
        ),
        (AGREEMENT, "12 owls hunts", "NUM clashes in S ->"),
        (AGREEMENT, "owl the hunts", "the largest pieces are [N owl] [Det the] [VP hunts]"),
        (
            "S -> A[AGR=?a] A[AGR=?a] ;; A[AGR=[PER=1]] -> 'i' ;; A[AGR=[PER=2]] -> 'u'",
            "i u",
            "feature AGR.PER clashes",
        ),
    ],
)
def test_a_failure_names_the_feature_that_clashed(grammar, sentence, reason):
    assert reason in parse(grammar, sentence).reason


def test_nltk_agrees_on_generated_sentences_and_near_misses():
    text = """
    % start S
    S[-INV] -> NP[AGR=?a, CASE=nom] VP[AGR=?a] | NP[+WH] S[+INV]/NP
    S[+INV]/?gap -> Aux[AGR=?a] NP[AGR=?a, CASE=nom] VP[FORM='base']/?gap
    VP[AGR=?a, FORM=?f] -> V[AGR=?a, FORM=?f, ARGS=0] | V[AGR=?a, FORM=?f, ARGS=1] NP[CASE=acc]
    VP[AGR=?a, FORM=?f]/?gap -> V[AGR=?a, FORM=?f, ARGS=1] \\
        NP[CASE=acc]/?gap
    NP/NP ->
    NP[AGR=[PER=1, NUM=sg], CASE=nom, WH=False] -> 'I'
    NP[AGR=[PER=3, NUM=sg], CASE=acc, -WH] -> 'her'
    NP[AGR=[PER=3], -WH] -> "sheep"
    NP[+WH, CASE=acc] -> 'whom'
    Aux[AGR=[PER=3, NUM=sg]] -> 'does'
    Aux[AGR=[NUM=pl]] -> 'do'
    V[AGR=[PER=3, NUM=sg], FORM=fin, ARGS=1] -> 'sees'
    V[AGR=[PER=1], ARGS=1] -> 'see'
    V[AGR=[NUM=pl], ARGS=0] -> 'sleep'
    """
    grammar, chance = read(text, file="g.fcfg"), random.Random(0)
    ours = Parser(grammar, semiring="boolean", engine="python")
    theirs, sampler = nltk.FeatureChartParser(nltk.grammar.FeatureGrammar.fromstring(text)), Sampler(grammar, seed=0)
    verdicts = Counter()
    for _ in range(25):
        words = sampler.draw().leaves()
        assert any(theirs.parse(words))
        words[chance.randrange(len(words))] = chance.choice(sorted(grammar.words))
        verdicts[ours.parse(words).parsed, any(theirs.parse(words))] += 1
    assert set(verdicts) == {(True, True), (False, False)}


def test_helper_rules_cost_nothing_where_weights_are_costs():
    text = "S -> A[F=?x] A[F=?x] [2] ;; A[F=x, G=1] -> 'a' [3] ;; A[F=x, G=2] -> 'a' [-4] ;; A[F=y] -> 'a' [0]"
    result = parse(text, "a a", semiring="min-plus")
    assert (result.value, str(result.tree)) == (-6, "(S (A[F=x,G=2] a) (A[F=x,G=2] a))")
    assert parse(text, "a a", semiring="max-plus").value == 8


@pytest.mark.parametrize("options", [{}, {"rules": "earley"}, {"priority": "astar"}])
def test_the_native_engine_agrees(options):
    for sentence in "the old sheep hunts", "12 sheep hunt":
        ours, theirs = (parse(AGREEMENT, sentence, engine=engine, **options) for engine in ("native", "python"))
        assert (ours.tree, ours.value) == (theirs.tree, pytest.approx(theirs.value))


def test_a_token_that_is_a_word_and_matches_a_pattern_under_a_mask(tmp_path):
    (tmp_path / "r").write_text("""
        %array open(Start, End)
        p(A, I, J) += lexical(A, W) * word(W, I, J).
        p(A, I, J) += binary(A, B, C) * p(B, I, K) * p(C, K, J) if open(I, J).
        goal += start(S) * p(S, 0, N) * final(N).
    """)
    grammar, mask = read("S -> N N N [1] ;; N -> /[0-9]+/ [0.5] | '7' [0.25] | /7+/ [0.25]"), np.ones((4, 4), bool)
    parser = Parser(grammar, rules=tmp_path / "r", semiring="inside", schedule="sweep")
    assert parser.parse("7 12 77", arrays={"open": mask}).value == pytest.approx(0.5 * 0.75)
    assert [arc.word for arc in arcs_of(Parser(grammar).job("7 12 77").sentence)] == ["7", "12", "77"]


def test_marginals_have_the_names_of_the_file():
    marginals = parse(AGREEMENT, "the old sheep hunt", semiring="inside", marginals=True).marginals
    assert set(marginals) == {("S", 0, 4), ("NP", 0, 3), ("Det", 0, 1), ("Adj", 1, 2), ("N", 2, 3), ("VP", 3, 4)}


def test_patterns_match_in_a_lattice_and_come_before_the_stand_in():
    text = "S -> /[0-9]+/ [0.5] | '15' [0.25] | /[a-z]+/ [0.125] | 'unk' [0.0625]"
    lattice = Lattice.from_arcs([(0, 1, "15", 0.1), (0, 1, "50", 0.6), (0, 1, "X", 0.3)])
    assert parse(text, lattice, semiring="inside", unk="unk").value == pytest.approx(0.075 + 0.3 + 0.3 * 0.0625)
    assert parse(text, lattice, unk="unk").words == ["50"]
    scorer = Scorer(read(text), unk="unk")
    assert [scorer.score(Tree("S", (token,))).value for token in ("15", "x", "X")] == [0.75, 0.125, 0.0625]


def test_a_pattern_is_a_next_word():
    model = LanguageModel(read("S -> (/[0-9]+/ [0.5] | '7' [0.25] | 'x' [0.25]) 'y' [1]"), engine="python")
    assert model.next_words() == {Pattern.of("/[0-9]+/"): 0.5, "7": 0.25, "x": 0.25}
    rows = model.surprisals("7 z")
    assert (rows[0].prefix_probability, rows[0].scored_as, rows[1].reason) == (0.75, None, "unknown word")


@pytest.mark.parametrize(
    ("tree", "value", "reason"),
    [
        ("(S (NP[NUM=sg] (Det[NUM=sg] the) (N[NUM=sg] owl)) (VP[NUM=sg] hunts))", 0.063, None),
        ("(S (NP (Det the) (N owl)) (VP hunts))", 0.063, None),
        ("(S (NP[NUM=pl] (Det the) (N owl)) (VP hunts))", 0, "the labels do not show"),
        ("(S (NP (Det the) (N owl)) (VP hunt))", 0, "the feature NUM clashes in S ->"),
        ("(S (NP (N owl) (Det the)) (VP hunt))", 0, "no rule of the grammar matches NP -> N Det"),
    ],
)
def test_a_tree_is_scored_by_the_rules_as_written(tree, value, reason):
    score = Scorer(read(AGREEMENT)).score(Tree.from_string(tree))
    assert score.value == pytest.approx(value)
    assert score.reason.startswith(reason) if reason else score.reason is None


def test_a_score_sums_over_endless_ways_of_matching_and_takes_fragments():
    assert Scorer(read("S -> ('a'?)* [1]")).score(Tree("S", ("a",))).value == pytest.approx(0.125 / 0.75**2)
    assert Scorer(read("S -> ('a'?)*")).score(Tree("S", ("a",))).value == math.inf
    fragment = Tree.from_string("(NP[NUM=sg] (Det[NUM=sg] a) (N[NUM=sg]))")
    assert Scorer(read(AGREEMENT), fragments=True).score(fragment).value == pytest.approx(0.9 * 0.5 * 0.7)


def test_samples_are_in_proportion_to_the_trees_that_unify():
    text = "S -> A[F=?x] A[F=?x] [1] | 'c' [0.5] ;; A[F=x] -> 'a' [1] ;; A[F=y] -> 'b' [0.5] ;; A[F=z] -> B[F=z] [1]"
    sampler = Sampler(read(text + " ;; B[F=x] -> 'd' [1]"), seed=1)
    drawn = Counter(str(sampler.draw()) for _ in range(1400))
    expected = {"(S (A[F=x] a) (A[F=x] a))": 800, "(S c)": 400, "(S (A[F=y] b) (A[F=y] b))": 200}
    assert (drawn, sampler.given_up) == (pytest.approx(expected, abs=50), 0)


def test_a_sample_says_where_it_cannot_invent_a_word(caplog):
    with caplog.at_level(logging.WARNING, "deduce"):
        assert Sampler(read("S -> /[1-9][0-9]*/ (/.*ing/) [1]")).draw().leaves() == ["1", "/.*ing/"]
    assert caplog.messages == ["note: cannot invent a word for /.*ing/, so it stands for itself"]


def test_training_writes_back_the_form_that_it_read():
    grammar = read("S -> A[F=?x] ('b' | 'c')+ A[F=?x]? ('d' | /e+/) ;; A[F=x] -> 'a' ;; A[F=y] -> 'y'")
    corpus = ["a b d", "a b c c a ee", "y b y ee", "a b a ee"]
    *_, last = deduce.train(grammar, corpus, iterations=2, normalize=True, engine="python")
    assert write_grammar(last.grammar).splitlines()[2:] == [
        "S -> A[F=?x] ('b' [0.222222222222222] | 'c' [0.111111111111111])+ "
        "(A[F=?x] [0.75])? ('d' [0.25] | /e+/ [0.75]) [1]",
        "A[F=x] -> 'a' [0.714285714285714]",
        "A[F=y] -> 'y' [0.285714285714286]",
    ]


@pytest.mark.parametrize("smoothing", [None, 0, 1])
def test_a_trained_grammar_loads_though_a_choice_was_never_made(smoothing):
    (step,) = deduce.train(read("S -> 'a'? 'b'+ 'c'* [1]"), ["a b"], iterations=1, smoothing=smoothing, engine="python")
    value = parse(write_grammar(step.grammar), "a b").value
    assert value == pytest.approx((2 / 3) ** 3 if smoothing else 1)


def test_check_speaks_of_the_rules_as_written():
    text = """S -> A[F=?x] (B?)* ('c' [0.5] | 'd' [0.3]) [0.5] | A[F=z] [0.25] | Bee+ ( 'e' ) [0.25]
    A[F=x] -> 'a' [1]
    A[F=y] -> 'b' [1]
    B -> 'b' [0.5]
    C[F=x] -> 'c'? [1]"""
    report = grammar_report(deduce.analyse(read(text))).splitlines()
    assert "rules              7, the longest of length 4" in report
    assert report[report.index("") + 1 :] == [
        "g:1: warning: (B?)* repeats something that may be empty, so it matches in endlessly many ways",
        "g:1: warning: the weights of ('c' [0.5] | 'd' [0.3]) sum to 0.8, not 1",
        "g:1: warning: the brackets of ('e') change nothing; for an option add ?, and for words add quotes",
        "g:1: warning: the features of S -> A[F=z] never unify with those of any trees",
        "g:1: warning: Bee is undefined; if it is a word, quote it",
        "g:5: warning: C is unreachable from S",
        "g:4: warning: the weights of B sum to 0.5, not 1",
        "g:5: note: C is nullable",
    ]
    assert warnings(read(AGREEMENT)) == []


def test_other_forms_have_the_same_inside_probability():
    grammar = read(AGREEMENT)
    for other in grammar.to_cnf(), read(write_grammar(grammar.to_cnf())):
        assert parse(other, "12 sheep hunt", semiring="inside").value == pytest.approx(0.01)
    assert len(list(nltk.ChartParser(read("S -> 'a'? 'a'?").to_nltk()).parse(["a"]))) == 2
    with pytest.raises(DeduceError, match="NLTK has no patterns"):
        grammar.to_nltk()


@pytest.fixture
def folder(tmp_path):
    def write(**files):
        for name, text in files.items():
            (path := tmp_path / name.replace("_", "/")).parent.mkdir(exist_ok=True)
            path.write_text(text.replace(" ;; ", "\n"))
        return tmp_path

    return write


def test_included_rules_come_after_and_each_file_counts_once(folder):
    root = folder(
        main='%include "sub/a" ;; %include "sub/b" ;; T -> A B [1]',
        sub_a="%start A ;; %include 'b' ;; A -> B B 1.0",
        sub_b="0.5\tB\tb\n0.5\tB\tA",
    )
    grammar = Grammar.load(root / "main")
    assert list(map(str, grammar.rules)) == ["T -> A B [1]", "A -> B B [1.0]", "B -> 'b' [0.5]", "B -> A [0.5]"]
    assert (grammar.start, grammar.rules[1].place.file) == ("T", str(root / "sub" / "a"))


def test_an_included_lexicon_has_features_and_travels_with_the_grammar(folder, monkeypatch):
    monkeypatch.setattr(
        "deduce.support.cache.time.perf_counter", itertools.count().__next__
    )  # everything is worth caching
    root = folder(main='%include "words" ;; S -> N[NUM=?n] N[NUM=?n]', words="N[NUM=sg] -> 'a' ;; N[NUM=pl] -> 'b'")
    assert not parse(Grammar.load(root / "main"), "a b").parsed
    folder(words="N[NUM=sg] -> 'a' | 'b'")
    packed = pickle.dumps(Grammar.load(root / "main"))
    (root / "words").unlink()
    assert str(parse(pickle.loads(packed), "a b").tree) == "(S (N[NUM=sg] a) (N[NUM=sg] b))"


def test_a_lexicon_may_have_features():
    grammar = read("S -> N[NUM=?n] N[NUM=?n] [1]", lexicon="N[NUM=sg] a 0.5\nN[NUM=pl] b 0.5", dialect="tag-first")
    assert [parse(grammar, words).value for words in ("a a", "a b")] == [0.25, 0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"main": '%include "lexicn"', "lexicon": ""},
            r"(?s)main:1:10: error: cannot include .*did you mean lexicon\?",
        ),
        ({"main": '%include "a"', "a": "S -> 'a' ;; %include 'main'"}, "a:2:10: error: the includes form a cycle"),
        ({"main": '%include "sub"', "sub_a": ""}, "main:1:10: error: .* it is not a file"),
        ({"main": '%include "a"', "a": "S -> 'a' ;; S -> 'b"}, "a:2:6: error: this word's quotes"),
    ],
)
def test_a_mistake_in_an_include_has_its_place(folder, files, message):
    with pytest.raises(DeduceError, match=message):
        Grammar.load(folder(**files) / "main")


def test_an_operator_among_bare_words_is_warned_of():
    (note,) = read("S -> the Adj* dog ;; Adj -> old").notes
    assert note.startswith("g:1:10: warning: Adj* is read as a word")


def test_the_commands(folder):
    root = folder(
        main="%include 'words' ;; S -> N[NUM=?n]+ [1]", words="N[NUM=sg] -> 'a' [0.5] | /b+/ [0.5]", text="a bb"
    )
    main, training = root / "main", ["--input", root / "text", "--engine=python", "--iterations=1", "-o"]
    assert run("convert", main).stdout.splitlines()[2:4] == ["S -> N[NUM=?n]+ [1]", "N[NUM=sg] -> 'a' [0.5]"]
    assert "S~1 -> N[NUM=sg] S~2[n=sg] [1]" in run("convert", main, "--expand").stdout
    counts = run("parse", main, "a bb", "--rule-counts", "--format=json", "--engine=python").stdout
    assert '[{"rule": "S -> N[NUM=?n]+", "count": 1.0}' in counts
    assert "reads" in run("train", main, *training, root / "words").error
    run("train", main, *training, root / "out")
    assert "S -> (N[NUM=?n] [0.5])+ [1]" in (root / "out").read_text()


def test_the_shipped_grammar_checks_agreement():
    parser = Parser(Grammar.load("owls"), engine="python")
    good = ["The old grey owl watches 12 mice.", "Which mice does the owl watch?", "the fish that owls hunt sleeps"]
    assert [parser.parse(sentence).reason for sentence in good] == [None] * 3
    bad = {"These owl hunts.": "NUM", "the owl sleeps 12 mice": "TRANS", "Does the owl hunts?": "FIN"}
    assert {sentence: parser.parse(sentence).reason.split()[2] for sentence in bad} == bad
