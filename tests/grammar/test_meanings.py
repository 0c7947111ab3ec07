"""Semantic features give the meanings that NLTK gives. The grammars are model-written."""

import pickle
import random

import nltk
import pytest
from nltk.parse.featurechart import FeatureChartParser, InstantiateVarsChart
from nltk.sem import Expression

from deduce import DeduceError, Grammar, Parser, Sampler, Scorer

LOGIC = r"""
% start S
S[SEM = <?subj(?vp)>] -> NP[NUM=?n,SEM=?subj] VP[NUM=?n,SEM=?vp]
S[SEM=<(?a <-> ?b)>] -> 'iff' S[SEM=?a] 'then' S[SEM=?b]
NP[NUM=?n,SEM=<app(?det,?nom)> ] -> Det[NUM=?n,SEM=?det] Nom[NUM=?n,SEM=?nom]
NP[-LOC,NUM=sg,SEM=<\P.P(olga)>] -> 'Olga'
Nom[NUM=?n,SEM=?nom] -> N[NUM=?n,SEM=?nom]
Nom[NUM=?n,SEM=<?pp(?nom)>] -> N[NUM=?n,SEM=?nom] PP[SEM=?pp]
VP[NUM=?n,SEM=?v] -> IV[NUM=?n,SEM=?v]
VP[NUM=?n,SEM=<?v(?obj)>] -> TV[NUM=?n,SEM=?v] NP[SEM=?obj]
VP[NUM=?n,SEM=<?pp(?vp)>] -> VP[NUM=?n,SEM=?vp] PP[SEM=?pp]
PP[SEM=<?p(?np)>] -> P[SEM=?p] NP[SEM=?np]
Det[NUM=sg,SEM=<\P Q.all x.(P(x) -> Q(x))>] -> 'every'
Det[SEM=<\P Q.exists x.(P(x) & Q(x))>] -> 'some'
N[NUM=sg,SEM=<\x.owl(x)>] -> 'owl'
N[NUM=pl,SEM=<\x.(mouse(x) | vole(x))>] -> 'mice'
IV[NUM=sg,SEM=<\x.exists e.(sleep(e) & -(x = ann))>] -> 'sleeps'
TV[NUM=sg,SEM=<\X x.X(\y.hunt(x,y))>] -> 'hunts'
TV[NUM=pl,SEM=<\X x.X(\y.hunt(x,y))>] -> 'hunt'
P[SEM=<\X P x.X(\y.(P(x) & near(x,y)))>] -> 'near'
"""
AMBIGUOUS = "every owl hunts some mice near every owl"
QUERIES = """
% start S
S[SEM=(?np + WHERE + ?vp), USES={?a + ?b}] -> NP[SEM=?np, USES=?a] VP[SEM=?vp, USES=?b]
NP[SEM=(?det + ?n), USES={name}] -> Det[SEM=?det] N[SEM=?n]
VP[SEM=(?v + ?a), USES={age, name}] -> V[SEM=?v] A[SEM=?a]
VP[SEM=(?v + (NOT, 1) + ((?a, 2))), USES={/}] -> V[SEM=?v] 'not' A[SEM=?a]
Det[SEM='SELECT'] -> 'which'
N[SEM='name FROM owls'] -> 'owls'
V[SEM=''] -> 'are'
A[SEM='age="old"'] -> 'old'
"""
STORAGE = r"""
% start S
S[SEM=[CORE=<?vp(?subj)>, STORE=(?b1+?b2)]] -> NP[SEM=[CORE=?subj, STORE=?b1]] VP[SEM=[CORE=?vp, STORE=?b2]]
VP[SEM=[CORE=<?v(?obj)>, STORE=(?b1+?b2)]] -> TV[SEM=[CORE=?v, STORE=?b1]] NP[SEM=[CORE=?obj, STORE=?b2]]
NP[SEM=[CORE=<@x>, STORE=((<bo(?det(?n), @x)>)+?b1+?b2)]] -> Det[SEM=[CORE=?det, STORE=?b1]] N[SEM=[CORE=?n, STORE=?b2]]
Det[SEM=[CORE=<\Q P.all x.(Q(x) -> P(x))>, STORE=(/)]] -> 'every'
Det[SEM=[CORE=<\Q P.exists x.(Q(x) & P(x))>, STORE=(/)]] -> 'a'
N[SEM=[CORE=<owl>, STORE=(/)]] -> 'owl'
TV[SEM=[CORE=<\y x.hunt(x,y)>, STORE=(/)]] -> 'hunts'
"""


def theirs(text, tokens, **options):
    parser = FeatureChartParser(nltk.grammar.FeatureGrammar.fromstring(text), **options)
    return [tree.label() for tree in parser.parse(tokens)]


def ours(text, tokens, **options):
    return [tree.features for tree in Parser(Grammar.from_string(text, dialect="features"), **options).forest(tokens)]


def test_the_label_shows_the_reduced_meaning():
    text = "% start S\nS[SEM=<?v(?n)>] -> N[SEM=?n] V[SEM=?v]\nN[SEM=<owl>] -> 'owls'\nV[SEM=<\\x.hunt(x)>] -> 'hunt'"
    for written in text, text.partition("\n")[2]:
        tree = Parser(Grammar.from_string(written)).parse("owls hunt").tree
        assert tree.label == "S[SEM=<hunt(owl)>]"
        assert pickle.loads(pickle.dumps(tree)).features == tree.features == {"SEM": Expression.fromstring("hunt(owl)")}


def test_sentences_and_meanings_are_those_of_nltk():
    grammar, chance = Grammar.from_string(LOGIC), random.Random(1)
    sampler, parser = Sampler(grammar, seed=1), Parser(grammar, engine="python")
    drawn = [words for _ in range(60) if len(words := sampler.draw().leaves()) < 11][:15]
    spoilt = [[*words[:1], chance.choice(sorted(grammar.words)), *words[2:]] for words in drawn]
    counts = set()
    for tokens in [*drawn, *spoilt, AMBIGUOUS.split()]:
        found, wanted = [tree.features["SEM"] for tree in parser.forest(tokens)], theirs(LOGIC, tokens)
        assert len(found) == len(wanted)
        assert all(label["SEM"] in found for label in wanted)  # NLTK's == overlooks the names of bound variables
        counts.add(len(found))
    assert counts >= {0, 1, 2}


def test_a_tree_has_the_same_labels_every_time_and_in_each_engine():
    grammar = Grammar.from_string(LOGIC)
    trees = [Parser(grammar, engine=engine).parse(AMBIGUOUS).tree for engine in ("python", "python", "native")]
    assert trees[0] == trees[1] == trees[2]


@pytest.mark.parametrize("sentence", ["which owls are old", "which owls are not old"])
def test_tuples_and_sets_are_joined_as_in_nltk(sentence):
    (found,), (wanted,) = ours(QUERIES, sentence), theirs(QUERIES, sentence.split())
    assert found == {"SEM": wanted["SEM"], "USES": wanted["USES"]}


def test_stored_quantifiers_each_get_a_variable():
    tokens = ["every", "owl", "hunts", "a", "owl"]
    (found,), (wanted,) = ours(STORAGE, tokens), theirs(STORAGE, tokens, chart_class=InstantiateVarsChart)

    def closed(meaning):
        formula = meaning["CORE"]
        for stored in meaning["STORE"]:
            quantifier, variable = stored.args
            formula = Expression.fromstring(rf"({quantifier})(\{variable}.{formula})").simplify()
        return formula

    assert closed(found["SEM"]) == closed(wanted["SEM"])
    assert closed(found["SEM"]) == Expression.fromstring("exists y.(owl(y) & all x.(owl(x) -> hunt(x,y)))")


@pytest.mark.parametrize("text", [LOGIC, QUERIES, STORAGE])
def test_a_saved_grammar_reads_back(text, tmp_path):
    (grammar := Grammar.from_string(text)).save(tmp_path / "saved.pcfg")
    assert Grammar.load(tmp_path / "saved.pcfg") == grammar


def test_the_chart_stays_packed():
    text = "%start E\nE[SEM=<fun(?a,?b)>] -> E[SEM=?a] E[SEM=?b]\nE[SEM=<a>] -> 'a'"
    assert Parser(Grammar.from_string(text), semiring="counting").parse(["a"] * 21).value == 6_564_120_420


def test_a_meaning_may_be_passed_down_and_into_a_group():
    text = "%start S\nS[M=?m] -> N[M=?n] (V[ARG=<of(?n)>, M=?m])\nN[M=<owl>] -> 'n'\nV[ARG=?a, M=<see(?a,?z)>] -> 'v'"
    assert ours(text, "n v") == [{"M": Expression.fromstring("see(of(owl),?z)")}]


def test_plain_features_are_python_values():
    text = "S[A=[N=sg, P=3, Q='3'], +W, L=[a, ?x], T=(a, 'b c'), U=?u] -> 'w'"
    assert ours(text, "w") == [{"A": {"N": "sg", "P": 3, "Q": "3"}, "W": True, "L": ["a", None], "T": ("a", "b c")}]


@pytest.mark.parametrize(
    "rule",
    ["S -> A[M=<owl>]", "S -> A[M=owl]", "S -> A[M=?x] A[M=?x]", "S -> B[M=(a, b)]", "S -> C[M=[K=?x]] C[M=[K=?x]]"],
)
def test_a_rule_that_tests_a_meaning_is_refused(rule):
    text = f"{rule}\nA[M=<owl>] -> 'a'\nB[M=(a + b)] -> 'b'\nC[M=[K=?k]] -> A[M=?k]"
    with pytest.raises(DeduceError, match=r":1:\d+: error: this rule tests M"):
        Grammar.from_string(text)


@pytest.mark.parametrize(
    ("value", "message"), [("<fun(x>", "not valid"), ("<fun(x)", "no closing >"), ("(?a + )", "expected the feature's")]
)
def test_a_malformed_meaning_gets_its_place(value, message):
    with pytest.raises(DeduceError, match=rf":1:\d+: error: .*{message}"):
        Grammar.from_string(f"S[M={value}] -> 'a'", dialect="features")


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ("S[M=<fun(?a)>] -> A[M=?a]\nA[M=owl] -> 'a'+", "is owl, which is no expression"),
        ("S[M=<?a(?a)>] -> A[M=?a]\nA[M=<\\P.P(P)>] -> 'a'+", "never reduces"),
        ("S[M=(?a + ?a)] -> S[M=?a] 'a'\nS[M=(a)] -> 'a'", "past the limit"),
        ("S -> A[M=?a, N=?a]\nA[M=<fun(?b)>, N=?b] -> 'a'+", "defined by itself"),
    ],
)
def test_a_meaning_that_cannot_be_worked_out_is_the_reason(rules, reason):
    assert reason in Parser(Grammar.from_string("%start S\n" + rules)).parse(["a"] * 25).reason


def test_meanings_in_labels_are_not_scored():
    grammar = Grammar.from_string(LOGIC)
    with pytest.raises(DeduceError, match="cannot be scored"):
        Scorer(grammar).score(Parser(grammar).parse("Olga sleeps").tree)
