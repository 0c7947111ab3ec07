"""CoNLL-U as input, as output and in `eval`. The sentences and their trees are model-written."""

import gzip
import json
import pickle
import re
from pathlib import Path

import conllu
import pytest
from in_process import run

from deduce import DeduceError, attachment, read_conllu
from deduce.cli.config import Settings
from deduce.model.annotation import Annotation, Arc, Tag


def table(text):
    """Fields are parted by spaces here, and a ~ stands for a space within one."""
    return "".join(
        line if line.startswith("#") else line.replace(" ", "\t").replace("~", " ") for line in text.splitlines(True)
    )


NEST = table("""\
# newdoc
# sent_id = a
# text = zum Nest
1-2 zum _ _ _ _ _ _ _ _
1 zu zu ADP APPR _ 3 case 3:case _
2 dem der DET ART Case=Dat|Number=Sing 3 det:art 3:det _
3 Nest Nest NOUN NN _ 0 root 0:root SpaceAfter=No

# a remark
# sent_id = b
1 10~000 10~000 NUM CD _ 2 nummod _ _
2 owls owl NOUN NNS _ 0 root _ Gloss=_
2.1 hunt hunt VERB _ _ _ _ 0:root _
3 . . PUNCT . _ 2 punct _ _

""")
WORDS = [["zu", "dem", "Nest"], ["10 000", "owls", "."]]
GRAMMAR = "S -> W S [0.5] | W [0.5]\nW -> 'ADP' [0.2] | 'DET' [0.2] | 'NOUN' [0.2] | 'NUM' [0.2] | 'PUNCT' [0.2]"
PYTHON = "--engine", "python"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("nest.conllu").write_text(NEST)
    Path("tags.pcfg").write_text(GRAMMAR)


def inputs(*flags):
    done = run("run", "eisner", *PYTHON, "--format", "json", *flags)
    return done.error or [json.loads(line)["input"] for line in done.stdout.splitlines()]


def written(*flags, rules="eisner", file="nest.conllu"):
    return run("run", rules, *PYTHON, "--input", file, "--format", "conllu", *flags).stdout


def without(text, *columns):
    rows = [line.split("\t") for line in text.splitlines()]
    return [[field for k, field in enumerate(row) if k not in columns] for row in rows]


def test_a_sentence_is_its_words_without_multiword_tokens_and_empty_nodes():
    assert [sentence.words() for sentence in read_conllu("nest.conllu")] == WORDS
    assert inputs("--input", "nest.conllu") == ["zu dem Nest", "10 000 owls ."]
    assert inputs("--input", "nest.conllu", "--column", "xpos") == ["APPR ART NN", "CD NNS ."]
    assert run("eval", "--words", "nest.conllu").stdout == "zu dem Nest\n10_000 owls .\n"


def test_the_sentences_are_counted_for_the_progress_bar_and_can_go_to_a_cluster():
    sentences = Settings.of({"input": "nest.conllu"}, ["text"]).sentences(None)
    assert sentences.count() == 2
    assert pickle.loads(pickle.dumps(list(sentences))) == WORDS


@pytest.mark.parametrize(
    "saved",
    [
        NEST,
        "\ufeff" + NEST.replace("\n", "\r\n"),
        NEST.replace("\n", "\r"),
        NEST.rstrip("\n"),
        "\n\n" + NEST.replace("\n\n", "\n \n\n"),
        NEST.replace("\n", "\t\n"),
        NEST.replace("\t", "    "),
        NEST.replace("# newdoc\n", "# newdoc\n\n").replace("# a remark", "\ufeff# a remark"),
    ],
)
def test_a_file_is_told_by_its_content_and_read_alike_however_it_was_saved(saved):
    Path("saved.txt").write_bytes(saved.encode())
    assert "".join(f"{sentence}\n" for sentence in read_conllu("saved.txt")) == NEST
    assert inputs("--input", "saved.txt") == ["zu dem Nest", "10 000 owls ."]


def test_a_file_may_lack_comments_or_be_gzipped_or_in_another_encoding():
    Path("bare.txt").write_text(re.sub("#.*\n", "", NEST))
    Path("nest.conllu.gz").write_bytes(gzip.compress(NEST.encode("utf-16")))
    assert inputs("--input", "bare.txt") == inputs("--input", "nest.conllu")
    assert inputs("--input", "nest.conllu.gz", "--encoding", "utf-16") == inputs("--input", "nest.conllu")


def test_text_stays_text():
    Path("text.txt").write_text("# owls\n1\towl\n")
    assert inputs("--input", "text.txt") == ["# owls", "1 owl"]
    assert len(inputs("--input", "nest.conllu", "--input-format", "text")) == 13
    assert "text.txt has a sentence on each line" in inputs("--input", "text.txt", "--column", "upos")
    Path("trees.mrg").write_text("# sent_id = 1\n1 (S (N owls) (V hunt))\n")
    assert run("eval", "--words", "trees.mrg").stdout == "owls hunt\n"


@pytest.mark.parametrize(
    "command",
    [
        ["parse", "--format", "brackets"],
        ["surprisal"],
        ["trace"],
        ["train", "-o", "out.pcfg", "--iterations", 1],
    ],
)
def test_a_command_gives_the_same_for_a_column_as_for_its_text(command):
    Path("tags.txt").write_text("ADP DET NOUN\nNUM NOUN PUNCT\n")
    name, *flags = *command, *PYTHON
    of_text = run(name, "tags.pcfg", "--input", "tags.txt", *flags)
    assert of_text.stdout and not of_text.error
    assert run(name, "tags.pcfg", "--input", "nest.conllu", "--column", "upos", *flags).stdout == of_text.stdout


def test_dmv_is_trained_on_tags_and_scored_on_words():
    flags = "--input", "nest.conllu", "--column", "upos", *PYTHON
    assert "over 2 of 2 sentences" in run("train", "dmv", "--fill", *flags, "-o", "dmv.facts", "--iterations", 1).stdout
    Path("parsed.conllu").write_text(written("--facts", "dmv.facts", "--column", "upos", rules="dmv"))
    scores = attachment(read_conllu("nest.conllu"), read_conllu("parsed.conllu"))
    assert (scores.sentences, scores.unparsed, scores.words) == (2, 0, 6)


def test_tags_from_a_column_restrict_the_words():
    Path("g.cfg").write_text("S -> W S | W\nW -> ADP | APPR | X\nADP -> 'zu'\nAPPR -> 'zu'\nX -> 'zu'")
    Path("zu.conllu").write_text(table("1 zu _ ADP APPR _ _ _ _ _\n2 zu _ _ X _ _ _ _ _\n"))
    flags = "parse", "g.cfg", "--input", "zu.conllu", "--tagged", *PYTHON
    assert run(*flags, "--semiring", "counting").stdout == "zu/ADP zu/_\n3 parses\n"
    assert run(*flags, "--tag-column", "xpos", "--format", "brackets").stdout == "(S (W (APPR zu)) (S (W (X zu))))\n"


@pytest.mark.parametrize(
    ("old", "new", "place", "cause"),
    [
        ("\tSpaceAfter=No", "", "7:1", "has 9 columns"),
        ("\tSpaceAfter=No", "\t_\t_", "7:1", "has more than 10 columns"),
        ("2\tdem\tder\tDET", "2 dem der DET\n", "6:1", "has 1 column,"),
        ("2\tdem", "4\tdem", "6:1", "expected word 2, not '4'"),
        ("2\tdem", "9" * 5000 + "\tdem", "6:1", "expected word 2"),
        ("2\tdem", "2\t", "6:1", "no word"),
        ("\n# a remark\n# sent_id = b\n", "", "8:1", "a blank line between sentences"),
        ("\n# a remark", "# a remark", "8:1", "a comment among"),
        ("1-2", "1-4", "4:1", "ends at word 3"),
        ("1-2", "2-3", "4:1", "expected word 1"),
        ("1-2", "1-0", "4:1", "expected word 1"),
        ("2\tdem", "2-3" + "\t_" * 9 + "\n2\tdem", "6:1", "expected word 2"),
        ("2.1", "2.2", "13:1", "not '2.2'"),
        ("3\tcase", "4\tcase", "5:20", "'4' is no word"),
        ("3\tcase", "x\tcase", "5:20", "'x' is no word"),
        ("Nest\tNest", "N\udce4st\tNest", "7:4", "--encoding"),
        ("# newdoc", "# global.columns = ID FORM", "1:1", "CoNLL-U Plus"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_malformed_file_gets_the_line_and_the_cause(old, new, place, cause):
    Path("bad.conllu").write_text(NEST.replace(old, new, 1), errors="surrogateescape")
    with pytest.raises(DeduceError, match=f"(?s)bad.conllu:{place}: error: .*{cause}"):
        list(read_conllu("bad.conllu"))


def test_a_column_must_be_filled_and_named_rightly():
    Path("bad.conllu").write_text(NEST.replace("ART", "_"))
    assert "bad.conllu:6:15: error: this word has no XPOS" in inputs("--input", "bad.conllu", "--column", "xpos")
    assert "did you mean upos?" in inputs("--input", "nest.conllu", "--column", "UPOS")
    assert "needs --tagged" in inputs("--input", "nest.conllu", "--tag-column", "upos")


def test_the_output_differs_from_the_input_only_in_the_columns_that_the_rules_fill():
    text = written("--column", "upos")
    assert without(text, 6, 7) == without(NEST, 6, 7)
    words = [token for sentence in conllu.parse(text) for token in sentence if isinstance(token["id"], int)]
    assert sorted(token["deprel"] for token in words) == ["dep"] * 4 + ["root"] * 2
    Path("t.rules").write_text('%tag t(Tag, Start, End)\nt("T", 0, 1) += word(_, 0, 1).\ngoal += t(_, 0, 1).')
    tagged = written(rules="t.rules")
    assert without(tagged, 3) == without(NEST, 3)
    assert [token["upos"] for token in conllu.parse(tagged)[1]] == ["T", "_", "VERB", "_"]


def test_with_no_parse_the_inputs_heads_are_not_passed_off_as_the_parsers():
    Path("failed.conllu").write_text(written("--facts", "dmv", rules="dmv"))
    assert [sentence.column("head") for sentence in read_conllu("failed.conllu")] == [["_"] * 3] * 2
    scores = attachment(read_conllu("nest.conllu"), read_conllu("failed.conllu"))
    assert (scores.unparsed, scores.uas, scores.exact_match) == (2, 0, 0)
    assert "# no_parse" in Path("failed.conllu").read_text()
    assert written(file="failed.conllu") == written()


def test_each_of_several_parses_has_a_name_of_its_own():
    assert [s.metadata["sent_id"] for s in conllu.parse(written("--kbest", 2))] == ["a-1", "a-2", "b-1", "b-2"]


def test_fields_have_spaces_only_where_the_format_allows_them():
    annotation = Annotation((" New  York ", "e\u0301"), (Arc(0, 1, "the root"),), (Tag("proper noun", 0, 1),))
    assert annotation.to_conllu() == table("1 New~York _ proper_noun _ _ 0 the_root _ _\n2 é _ _ _ _ _ _ _ _\n")


PARSED = (
    NEST.replace("det:art", "det").replace("3\tcase", "3\tmark").replace("2\tpunct", "1\tpunct").replace("NUM", "X")
)


def figures(*flags):
    Path("parsed.txt").write_text(PARSED)
    return json.loads(run("eval", "nest.conllu", "parsed.txt", "--format", "json", *flags).stdout)


def test_attachment_scores_count_every_word_and_no_subtype():
    record = figures("--per-sentence", "--cutoff", 2)
    names = "uas", "las", "exact_match", "tag_accuracy"
    assert [record["all"][name] for name in names] == pytest.approx([500 / 6, 400 / 6, 50, 500 / 6])
    assert [row["matched_heads"] for row in record["per_sentence"]] == [3, 2]
    assert record["short"]["sentences"] == 0
    assert [figures("--no-punctuation")["all"][name] for name in names] == [100, 80, 100, 80]
    assert re.search(r"UAS +83.33 +83.33\nLAS +66.67", run("eval", "nest.conllu", "parsed.txt").stdout)


@pytest.mark.parametrize(
    ("gold", "parsed", "flags", "cause"),
    [
        (NEST, NEST.replace("\towls", "\tbats"), [], "p:11: word 2 is 'bats', but in the gold sentence (g:11)"),
        (NEST, NEST.split("\n\n")[0], [], "g:11 is the first with no parse"),
        (NEST, NEST + NEST, [], "p:19 is the first with no gold sentence"),
        (NEST, "", [], "no sentences in p"),
        (NEST, "(S (N owls))", [], "p:1:1: error: this line has 1 column"),
        (NEST.replace("3\tcase", "_\tcase"), NEST, [], "g:5:20: error: this gold word has no head"),
        (NEST, NEST, ["--crossing"], "--crossing is for bracketed trees"),
        ("(S (N owls))", "(S (N owls))", ["--no-punctuation"], "are for CoNLL-U"),
    ],
    ids=range(8),
)
def test_eval_refuses_what_it_cannot_compare(gold, parsed, flags, cause):
    Path("g").write_text(gold)
    Path("p").write_text(parsed)
    assert cause in run("eval", "g", "p", *flags).error
