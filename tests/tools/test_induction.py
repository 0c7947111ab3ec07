import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deduce import DeduceError, Grammar, Parser, Tree
from deduce.tools.induction import induce
from deduce.tools.sampling import Sampler
from deduce.tools.scoring import Scorer
from deduce.treebank.adapter import Adapter
from deduce.treebank.annotation import annotated
from deduce.treebank.evaluation import evaluate, gold_words
from deduce.treebank.reader import read_treebank
from deduce.treebank.recipe import Recipe
from deduce.treebank.word_classes import classes_of

TEXT = """\
( (S (NP-SBJ-1 (DT the) (NN cat)) (VP (VBD tried) (S (NP (-NONE- *-1)) (VP (TO to) (VP (VB nap))))) (. .)) )
( (S (NP-SBJ (NP (NNP Ann) (POS 's)) (JJ old) (NN cat)) (VP (VBD saw) (NP (DT the) (NN dog))) (. .)) )
( (S (NP-SBJ (DT the) (NN dog)) (VP (VBD saw) (NP (NP (DT the) (NN cat)) (PP (IN in) (NP (NN bed))))) (. .)) )
"""
TREES = [Tree.from_string(line) for line in TEXT.splitlines()]
RECIPES = [
    {},
    {"strip": True},
    {"parent": True},
    {"markov": 0},
    {"markov": 2, "split_tags": True},
    {"english": True, "mark_unary": True},
    {"unknown": 1},
    {"smooth": True},
    {"preset": "parsing"},
    {"preset": "parsing", "markov": 0, "strip": False},
]


def weights(grammar):
    return {str(rule).rpartition(" [")[0]: float(rule.weight) for rule in grammar.rules}


def parse(parser, words):
    adapter = Adapter(parser.grammar)
    result = parser.parse([adapter.word(word, position == 0) for position, word in enumerate(words)])
    return result.tree and adapter.tree(result.tree, words), result.log_value


def test_with_no_options_weights_are_the_relative_frequencies_of_the_trees_as_they_are():
    found = weights(induce(TREES))
    assert (found["TOP -> S"], found["NN -> 'cat'"], found["-NONE- -> '*-1'"]) == (1, 3 / 6, 1)
    assert (found["S -> NP-SBJ VP ."], found["S -> NP-SBJ-1 VP ."]) == (2 / 4, 1 / 4)


def test_strip_removes_traces_and_function_tags():
    found = weights(induce(TREES, strip=True))
    assert (found["S -> NP VP ."], found["S -> VP"]) == (3 / 4, 1 / 4)
    assert not any("NONE" in rule or "SBJ" in rule for rule in found)


def test_a_tree_gets_one_top_and_an_unparsed_sentence_is_skipped():
    trees = [*map(Tree.from_string, ["(S a)", "(TOP (S a))", "( (S a))"]), None]
    assert weights(induce(trees)) == {"TOP -> S": 1, "S -> 'a'": 1}


@pytest.mark.parametrize("options", RECIPES, ids=str)
def test_weights_sum_to_one_whatever_the_order_of_the_trees(options):
    grammar = induce(TREES, **options)
    assert grammar == induce(reversed(TREES), **options)
    assert not grammar.undefined
    assert all(abs(sum(rule.weight for rule in rules) - 1) < 1e-12 for rules in grammar.categories.values())


@pytest.mark.parametrize("options", RECIPES, ids=str)
def test_the_score_of_a_parse_is_the_parsers_own_value(options):
    grammar = induce(TREES, **options)
    sampler, parser, scorer = Sampler(grammar, seed=1), Parser(grammar, engine="python"), Scorer(grammar)
    for words in [words for words in (sampler.draw().leaves() for _ in range(20)) if len(words) < 15]:
        tree, log_value = parse(parser, words)
        assert scorer.score(Tree.from_string(str(tree))).log_value == pytest.approx(log_value, abs=1e-9)


def test_a_parse_has_the_treebanks_labels_and_the_real_words():
    tree, _ = parse(Parser(induce(TREES, preset="parsing")), ["the", "f(x)", "saw", "the", "Yak", "."])
    assert str(tree) == "(TOP (S (NP (DT the) (NN f-LRB-x-RRB-)) (VP (VBD saw) (NP (DT the) (NN Yak))) (. .)))"


def test_version_1_keeps_its_names():
    recipe = Recipe.from_line("v1 strip parent split-tags mark-unary english markov=1 unknown=1 smooth")
    tree = Tree.from_string("(TOP (S (NP (NNP A) (POS 's)) (VP (VBD b) (@^ (X c)))))")
    assert str(annotated(tree, recipe)) == (
        "(TOP (S^TOP~fin (NP^S~base~poss (NNP^NP A) (@NP^S&base~poss+NNP (POS^NP 's))) (@S^TOP&fin+NP"
        " (VP^S~fin (VBD^VP b) (@VP^S&+VBD (%1%2^VP~unary (X^%1%2 c)))))))"
    )
    assert classes_of("naps", False) == ["<unk:lower:ps>", "<unk:lower:s>", "<unk:lower>", "<unk>"]
    shapes = [classes_of(word, word == "It")[-2] for word in ["It", "Al", "UN", "1.5", "§", "b-52"]]
    assert shapes == [f"<unk:{s}>" for s in ["first", "capital", "upper", "number", "symbol", "lower+digit+hyphen"]]


labels = st.text("%@^~&+015N|<-(é ", min_size=1, max_size=4)
trees = st.recursive(
    st.builds(Tree, labels, st.just(("w",))),
    lambda below: st.builds(Tree, labels, st.lists(below | st.just("v"), max_size=4).map(tuple)),
)


@settings(max_examples=60)
@given(trees)
def test_annotation_is_reversible_whatever_the_labels_hold(tree):
    tree = Tree("TOP", (tree,))
    grammar = induce([tree], preset="parsing", strip=False)
    adapter = Adapter(grammar)
    assert adapter.tree(annotated(tree, adapter.recipe), tree.leaves()) == tree
    assert Scorer(grammar).score(tree).reason is None


def test_an_unseen_word_takes_its_narrowest_class():
    words = [(f"{a}{b}king", "VBG") for a in "abcde" for b in "abcde"] + [(str(n), "CD") for n in range(25)]
    adapter = Adapter(induce([Tree(tag, (word,)) for word, tag in [*words, ("(", "P"), ("(", "P")]], unknown=1))
    found = [adapter.word(word, False) for word in ["(", "baking", "3.5", "Ω"]]
    assert found == ["(", "<unk:lower:ing>", "<unk:number>", "<unk:lower:ing>"]


def test_a_bracket_finds_the_treebanks_spelling():
    assert Adapter(induce([Tree.from_string("(-LRB- -LRB-)")])).word("(", True) == "-LRB-"


def test_a_stand_in_replaces_only_unseen_words():
    grammar = Grammar.from_string("S^x -> 'a' 'UNK'")
    adapter, tree = Adapter(grammar, "UNK"), Tree("S^x", ("a", "UNK"))
    assert [adapter.word(word, False) for word in "ab"] == ["a", "UNK"]
    assert str(adapter.tree(tree, ["a", "b"])) == "(S^x a b)"
    with pytest.raises(DeduceError, match="'unk' is not a word of the grammar; did you mean UNK"):
        Adapter(grammar, "unk")


def test_with_no_recipe_and_no_stand_in_the_adapter_changes_nothing():
    adapter, tree = Adapter(Grammar.from_string("S -> '-LRB-'"), None), Tree("@S^x", ("a",))
    assert (adapter.word("(", True), adapter.label("@S^x"), adapter.tree(tree, ["b"])) == ("(", "@S^x", tree)


@pytest.mark.parametrize("line", ["v2 strip", "strip", "v1 lexicalise", "v1 markov", "v1 strip=1", "v1 strip strip"])
def test_an_unknown_recipe_is_refused(line):
    with pytest.raises(DeduceError, match=r"%induced line.*induce the grammar again"):
        Adapter(Grammar.from_string(f"%induced {line}\nS -> 'a'"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"markov": -1}, "markov must be a whole number"),
        ({"parent": 1}, "parent must be true or false"),
        ({"parents": True}, "did you mean parent"),
        ({"preset": "parse"}, "did you mean parsing"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(DeduceError, match=message):
        induce(TREES, **options)


def test_depth_and_width_are_no_limit():
    tree = Tree.from_string("(A " * 3000 + "(B b) " * 3000 + ")" * 3000)
    grammar = induce([tree], preset="parsing")
    assert -math.inf < Scorer(grammar).score(tree).log_value < 0
    assert Adapter(grammar).tree(annotated(tree, Recipe.of("parsing")), tree.leaves()) == tree
    assert evaluate([tree], [tree]).matched_brackets == 3000


@pytest.mark.parametrize("flags", [[], ["--preset", "parsing", "--no-strip", "--unknown", "0"]])
def test_the_command_writes_the_grammar_that_the_library_makes(deduce, tmp_path, flags):
    text = TEXT + "(S' (# #) ('' '') (A|B \\) (-> ->) ([ ]) (ε ε) (%start \"))\n"
    done = deduce("induce", "bank", "-o", "g.pcfg", *flags, files={"bank/t.mrg": text})
    assert (done.returncode, done.stdout) == (0, "")
    options = {"preset": "parsing", "strip": False, "unknown": 0} if flags else {}
    assert Grammar.load(tmp_path / "g.pcfg") == induce(read_treebank(tmp_path / "bank"), **options)


@pytest.mark.parametrize(("text", "output"), [(TEXT + "(S", "g.pcfg"), ("()", "g.pcfg"), (TEXT, "t.mrg")])
def test_a_failed_run_changes_no_file(deduce, tmp_path, text, output):
    files = {"t.mrg": text, "g.pcfg": "old"}
    assert deduce("induce", "t.mrg", "-o", output, files=files).returncode == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_relative_frequencies_in_the_penn_sample(corpora):
    expected = {
        "DT -> 'the'": 0.49455,
        "JJ -> 'the'": 0.000857045,
        "NNS -> 'men'": 0.00165371,
        "VBD -> 'came'": 0.00690108,
        "VP -> VBD": 0.00261888,
        "NP-SBJ -> DT NNS": 0.0170113,
        "NP-SBJ -> JJ NNS": 0.0104685,
        "S -> NP-SBJ VP": 0.392023,
    }
    found = weights(induce(read_treebank(corpora / "treebank")))
    assert {rule: float(f"{found[rule]:.6g}") for rule in expected} == expected


def test_the_parsing_preset_reaches_an_f1_of_80(corpora):
    files = sorted((corpora / "treebank").glob("wsj_*.mrg"))
    grammar, gold = induce(read_treebank(*files[:179]), preset="parsing"), list(read_treebank(*files[179:189]))
    parser, scorer = Parser(grammar, engine="native"), Scorer(grammar)
    parsed, log_values = zip(*(parse(parser, gold_words(entry)) for entry in gold), strict=True)
    assert Counter(map(type, parsed)) == {Tree: 127}
    assert evaluate(gold, parsed, max_length=40).f1 >= 80
    assert [scorer.score(tree).log_value for tree in parsed] == pytest.approx(log_values, abs=1e-8)
