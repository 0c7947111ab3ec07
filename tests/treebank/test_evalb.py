"""What `eval` shares with EVALB: its parameter files, the sentences that it leaves out, and crossing brackets."""

import json
import random

import pytest
from click.testing import CliRunner

from deduce import DeduceError, Tree, evaluate, read_treebank
from deduce.cli.main import deduce as command

OWLS = "(S (NP (N owls)) (VP (V hunt) (N mice)) (. .))"
CROSSED = "(S (VP (N owls) (V hunt)) (N mice) (. .))"
BATS = "(S (NP (N bats)) (VP (V fly)))"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**texts):
        for name, text in texts.items():
            (tmp_path / name).write_text(text, encoding="utf-8")

    return write


@pytest.fixture
def compare(files):
    def run(gold, parsed, prm=None, skip_bad=False, **options):
        files(gold=gold, parsed=parsed, prm=prm or "")
        sides = (read_treebank(name, skip_bad=skip_bad) for name in ("gold", "parsed"))
        return evaluate(*sides, prm=None if prm is None else "prm", skip_bad=skip_bad, **options)

    return run


@pytest.mark.parametrize("root", ["(S1 {})", "(ROOT {})", "(VROOT {})", "( {})", "(TOP (ROOT {}))", "{}"])
def test_the_root_that_a_parser_adds_is_no_bracket(compare, root):
    assert compare(f"( {OWLS})", root.format(OWLS)).f1 == 100


def test_features_in_a_tag_are_no_part_of_it(compare):
    assert compare("( (S (N##lem=Eule## Eulen) (V##lem=jagen## jagen)))", "(S (N Eulen) (V jagen))").tag_accuracy == 100


@pytest.mark.parametrize("mark", ["", " ", "()", "(())", "(ROOT)", "(ROOT (S ))"])
@pytest.mark.parametrize("place", range(3))
def test_an_unparsed_sentence_is_left_out_only_on_request(compare, mark, place):
    gold, parsed = (OWLS + "\n") * 3, "".join((mark if line == place else OWLS) + "\n" for line in range(3))
    found = compare(gold, parsed, score_all=False)
    assert (found.sentences, found.unparsed, found.left_out, found.recall, found.exact_match) == (3, 1, 1, 100, 100)
    assert compare(gold, parsed).recall == pytest.approx(200 / 3)


@pytest.mark.parametrize(
    ("gold", "parsed", "counts"),
    [
        (f"{OWLS}\n{BATS}\n", f"\n{OWLS}\n\n{BATS}\n\n", (2, 0)),
        (f"{OWLS}\n\n{BATS}\n\n", f"\n{BATS}\n\n\n", (2, 1)),
        (f"{OWLS}\n", "\n", (1, 1)),
    ],
)
def test_a_blank_line_is_a_sentence_only_where_one_is_missing(compare, gold, parsed, counts):
    found = compare(gold, parsed)
    assert (found.sentences, found.unparsed) == counts


def test_a_sentence_whose_punctuation_is_tagged_otherwise_is_left_out(compare):
    gold, parsed = f"{OWLS}\n{BATS}", f"{CROSSED.replace('(. .)', '(N .)')}\n{BATS}"
    found = compare(gold, parsed, score_all=False)
    assert (found.left_out, found.unparsed, found.f1) == (1, 0, 100)
    assert compare(gold, parsed).matched_brackets == 4


@pytest.mark.parametrize(
    ("gold", "parsed", "counts"),
    [
        ([OWLS, "(S (N x)", BATS], [OWLS, BATS], (2, 0)),
        ([OWLS, "(S (N x)", BATS], [OWLS, "(S (N x))", BATS], (2, 0)),
        ([OWLS, OWLS, BATS], [OWLS, "(S (N x)", BATS], (3, 1)),
        ([OWLS, OWLS, BATS], [OWLS, "(S (N x))", BATS], (3, 1)),
    ],
)
def test_skipping_a_tree_keeps_the_others_in_step(compare, gold, parsed, counts):
    with pytest.raises(DeduceError, match="--skip-bad"):
        compare("\n".join(gold), "\n".join(parsed))
    found = compare("\n".join(gold), "\n".join(parsed), skip_bad=True, score_all=False)
    assert (found.sentences, found.left_out, found.f1) == (*counts, 100)


def test_many_parses_of_other_words_stop_the_run_even_so(compare):
    with pytest.raises(DeduceError, match=r"parsed:1: word 1 is 'bats'.*more than MAX_ERROR \(1\)"):
        compare(f"{OWLS}\n{BATS}", f"{BATS}\n{OWLS}", "MAX_ERROR 1", skip_bad=True)


@pytest.mark.parametrize(
    ("prm", "counts"),
    [
        ("DEBUG 0", (1, 3, 4, 3)),
        ("## a comment\n\n DELETE_LABEL PU  \r\n", (2, 3, 3, 2)),
        ("DELETE_LABEL PU # the comma\nDELETE_LABEL #\nDELETE_LABEL IP", (1, 2, 3, 2)),
        ("DELETE_LABEL PU\nLABELED 0", (3, 3, 3, 2)),
        ("DELETE_LABEL PU\nEQ_LABEL QP NP\nEQ_LABEL NN NR", (3, 3, 3, 3)),
        ("DELETE_LABEL PU\nEQ_LABEL QP X\nEQ_LABEL X NP", (2, 3, 3, 2)),
    ],
)
def test_a_parameter_file_says_what_is_deleted_and_what_is_equal(compare, prm, counts):
    gold, parsed = "(IP (NP (NN a)) (VP (VV b) (AS c)) (PU ，))", "(IP (QP (NR a)) (VP (VV b) (AS c) (PU ，)))"
    found = compare(gold, parsed, prm)
    assert (found.matched_brackets, found.gold_brackets, found.words, found.matched_tags) == counts


def test_equal_words_quote_labels_and_the_length(compare):
    assert compare(BATS, BATS.replace("bats", "Bats"), "EQ_WORD bats Bats").f1 == 100
    gold, parsed, prm = "(S (NP (N owls) (POS ')) (N x))", "(S (NP (N owls)) ('' ') (N x))", "DELETE_LABEL ''\n"
    assert compare(gold, parsed, prm, score_all=False).left_out == 1
    found = compare(gold, parsed, prm + "QUOTE_LABEL POS\nQUOTE_LABEL ''", score_all=False)
    assert (found.left_out, found.words, found.f1) == (0, 3, 50)
    assert [compare(OWLS, OWLS, f"DELETE_LABEL_FOR_LENGTH {tag}", max_length=3).sentences for tag in ".X"] == [1, 0]


@pytest.mark.parametrize(
    ("prm", "message"),
    [
        ("\nLABELLED 1", "(?s)prm:2:1: error: unknown key 'LABELLED'.*did you mean LABELED"),
        ("EQ_LABEL A", "EQ_LABEL takes two values, not 1"),
        ("DELETE_LABEL , .", "DELETE_LABEL takes one value, not 2"),
        ("CUTOFF_LEN forty", "CUTOFF_LEN takes a whole number"),
        ("# nothing", "there are no parameters"),
    ],
)
def test_a_mistake_in_a_parameter_file_is_named(compare, prm, message):
    with pytest.raises(DeduceError, match=message):
        compare(OWLS, OWLS, prm)


def random_tree(chance, start, end, spans):
    if end - start == 1 and chance.random() < 0.7:
        return Tree("T", ("w",))
    spans.append((start, end))
    cuts = [start, *sorted(chance.sample(range(start + 1, end), min(end - start - 1, chance.randint(0, 2)))), end]
    return Tree(chance.choice("AB"), tuple(random_tree(chance, *cuts[i : i + 2], spans) for i in range(len(cuts) - 1)))


def test_crossing_brackets_are_the_parsed_ones_that_overlap_a_gold_one():
    chance, seen = random.Random(1), set()
    for _ in range(200):
        length, truth, guess = chance.randint(2, 12), [], []
        found = evaluate([random_tree(chance, 0, length, truth)], [random_tree(chance, 0, length, guess)])
        crossing = sum(any(a < c < b < d or c < a < d < b for a, b in truth) for c, d in guess)
        assert (found.average_crossing, found.no_crossing) == (crossing, 100 * (crossing == 0))
        assert found.up_to_2_crossing == 100 * (crossing <= 2)
        seen.add(crossing)
    assert seen > {0, 1, 2, 3}


def test_the_command_adds_rows_on_request_and_says_what_it_left_out(files):
    files(gold=f"{OWLS}\n{BATS}\n{BATS}\n", parsed=f"{CROSSED}\n\n{BATS.replace('NP', 'X')}\n", prm="CUTOFF_LEN 2")
    arguments = ["eval", "gold", "parsed", "--prm", "prm", "--per-sentence"]
    done = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert "F1 42.86 44.44" in [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert done.stderr == "note: EVALB leaves out 1 of 3 sentences; with --no-score-all, F1 is 54.55\n"
    arguments.append("--no-score-all")
    done = CliRunner().invoke(command, [*arguments, "--crossing", "--unlabelled"], catch_exceptions=False)
    rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert rows[1:4] == ["1 4 33.33 50.00 1 3 2 1 4 4", "2 2 unparsed", "3 2 66.67 66.67 2 3 3 0 2 2"]
    assert {"all up to 2 words", "F1 54.55 66.67", "unlabelled F1 72.73 100.00", "no crossing 50.00 100.00"} < {*rows}
    assert done.stderr == "note: EVALB leaves out 1 of 3 sentences; with --score-all, F1 is 42.86\n"
    record = json.loads(CliRunner().invoke(command, [*arguments, "--format", "json"]).stdout)
    assert [(row["gold"], row["reason"]) for row in record["per_sentence"]][1:] == [
        ("gold:2", "unparsed"),
        ("gold:3", None),
    ]


def test_the_parses_on_one_line_are_a_sentence_with_no_root(compare):
    found = compare("(S (N owls) (V hunt))\n(S (N bats) (V fly))\n", "(N owls) (V hunt)\n(S (N bats) (V fly))\n")
    assert (found.sentences, found.recall, found.precision, found.tag_accuracy) == (2, 50, 100, 100)
    assert compare(f"{OWLS}\n{BATS}\n", f"{OWLS} {BATS}\n").f1 == 100


@pytest.mark.parametrize(
    ("gold", "parsed", "place"),
    [
        ([BATS, OWLS, BATS], [BATS, BATS], "the parse at parsed:2 is the first with other words .* at gold:2"),
        ([BATS, OWLS], ["()"], "the gold tree at gold:2 is the first with no parse"),
        ([BATS], [BATS, OWLS], "the parse at parsed:2 is the first with no gold tree"),
    ],
)
def test_files_of_different_lengths_are_told_where_they_part(compare, gold, parsed, place):
    with pytest.raises(DeduceError, match=place):
        compare("\n".join(gold), "\n".join(parsed))
