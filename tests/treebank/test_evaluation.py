import json

import pytest

from deduce import DeduceError, Tree
from deduce.treebank.evaluation import evaluate

GOLD = "( (S (NP-SBJ=2 (N cats)) (VP (V wake) (PRT (R up)) (NP (-NONE- *T*))) (. .)) )"


def compare(gold, parsed, **options):
    return evaluate(*([text and Tree.from_string(text) for text in side] for side in (gold, parsed)), **options)


@pytest.mark.parametrize(
    ("parsed", "matched", "proposed", "tags"),
    [
        (GOLD, 4, 4, 3),
        ("(TOP (S (NP (N cats)) (VP (V wake) (ADVP (R up) (. .)))))", 4, 4, 3),
        ("(ROOT (S (NP (N cats)) (VP (V wake) (PRT (R up))) (X (N .))))", 4, 4, 3),
        ("(S (NP (NP (N cats))) (VP (V wake) (PRT (R up))) (. .))", 4, 5, 3),
        ("(S (NP (N cats) (N wake)) (PP (R up)) (. .))", 1, 3, 2),
        ("(S (NP (-NONE- cats)) (VP (V wake) (PRT (, up))) (. .))", 4, 4, 1),
    ],
)
def test_brackets_and_tags_are_counted_with_the_gold_trees_punctuation(parsed, matched, proposed, tags):
    found = compare([GOLD], [parsed])
    assert (found.gold_brackets, found.words) == (4, 3)
    assert (found.matched_brackets, found.parsed_brackets, found.matched_tags) == (matched, proposed, tags)
    assert found.exact_match == 100 * (matched == proposed == 4)


def test_an_unparsed_sentence_counts_against_recall_but_not_precision():
    found = compare([GOLD, GOLD], [GOLD, None])
    assert (found.unparsed, found.precision, found.recall, found.exact_match, found.tag_accuracy) == (
        1,
        100,
        50,
        50,
        50,
    )
    assert found.f1 == pytest.approx(200 / 3)


def test_length_counts_punctuation_but_not_traces():
    assert [compare([GOLD], [GOLD], max_length=length).sentences for length in (3, 4)] == [0, 1]


@pytest.mark.parametrize(
    ("gold", "parsed", "message"),
    [
        ([GOLD, GOLD], [GOLD], "the gold trees number 2 and the parsed ones 1"),
        ([GOLD], ["(S cats nap up .)"], r"word 2 is 'nap', but in the gold tree \(tree 1\) it is 'wake'"),
        ([GOLD], ["(S cats wake)"], "word 3 is missing"),
        ([None], [GOLD], "the gold trees come first"),
    ],
)
def test_trees_of_other_sentences_are_refused(gold, parsed, message):
    with pytest.raises(DeduceError, match=message):
        compare(gold, parsed)


def test_the_command_reads_what_parse_writes(deduce):
    files = {"gold": "(S (A -LRB-) (B (A b)))\n(S (A c) (A (-NONE- 0)))", "g.pcfg": "S -> A A\nA -> '(' | 'b'"}
    assert deduce("eval", "--words", "gold", files=files).stdout == "-LRB- b\nc\n"
    parsed = deduce("parse", "g.pcfg", "( b", "c", "--format", "brackets").stdout
    found = json.loads(deduce("eval", "gold", "-", "--format", "json", "--cutoff", 1, stdin=parsed).stdout)
    assert (found["all"]["precision"], found["all"]["f1"], found["all"]["unparsed"]) == (100, 50, 1)
    assert (found["short"]["sentences"], found["short"]["f1"]) == (1, 0)


def test_the_two_files_may_differ_in_encoding(deduce):
    files = {"gold": "(S (N café) (N x))".encode("latin-1"), "parsed": "(S (N café) (N x))"}
    options = "--encoding", "latin-1", "--parsed-encoding", "utf-8", "--format", "json"
    assert json.loads(deduce("eval", "gold", "parsed", *options, files=files).stdout)["all"]["f1"] == 100
