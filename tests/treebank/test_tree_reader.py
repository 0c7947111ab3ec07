import os

import pytest

from deduce import DeduceError, Tree, Word, evaluate
from deduce.treebank.reader import read_treebank

CLEAN = "( (S (NP Zoé)\n  (VP (V naps) (Adv))) )\n(S (# #) ok)\n()\n"


def read(tmp_path, content, **options):
    (tmp_path / "t.mrg").write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_treebank(tmp_path / "t.mrg", **options))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace(" (", "(").replace(" ", "\t"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("\n(S", "\n\ufeff(S"),
        "# a comment (with a bracket\n*x* a Penn header *x*\n" + CLEAN,
    ],
)
def test_reads_trees_however_they_were_saved(tmp_path, text):
    trees = [entry.tree and str(entry.tree) for entry in read(tmp_path, text)]
    assert trees == ["( (S (NP Zoé) (VP (V naps) (Adv))))", "(S (# #) ok)", None]


def test_a_tree_knows_the_line_that_it_starts_on(tmp_path):
    assert [entry.where.rpartition(":")[2] for entry in read(tmp_path, CLEAN)] == ["1", "3", "4"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("(S a)\n(S (A a)\n(S b)\n", "t.mrg:2:1: error: this tree is never closed"),
        ("(S a))", r"t.mrg:1:6: error: this \) closes nothing"),
        ("( (S a)\n( (S b) )", r"(?s)t.mrg:1:1: error: this tree is never closed.*lacks 1 \) before line 2"),
        ("( (S a)\n ( (S b) )", r"(?s)t.mrg:2:2: error: a bracket with no label.*the one on line 1 lacks"),
        ("(S a)\nJohn sleeps", "t.mrg:2:1: error: text outside a tree"),
        ("(S a)\n(S\n caf\xe9)".encode("latin-1"), "(?s)t.mrg:3:5: error: byte 0xe9.*--encoding"),
        ("(S a)".encode("utf-16"), "--encoding"),
        ("(S a)".encode("utf-16-le"), "--encoding"),
        ("\n", "there are no trees in"),
    ],
)
def test_a_mistake_is_named_and_placed(tmp_path, content, message):
    with pytest.raises(DeduceError, match=message):
        read(tmp_path, content)


def test_another_encoding_can_be_named(tmp_path):
    assert read(tmp_path, "(S café)".encode("latin-1"), encoding="latin-1")[0].tree.leaves() == ["café"]


@pytest.mark.parametrize(("suffix", "other"), [(".mrg", "notes.txt"), (".txt", "README")])
def test_a_folder_is_read_in_order_without_its_other_files(tmp_path, suffix, other):
    (tmp_path / "a").mkdir()
    for name, text in {f"b{suffix}": "(B b)", f"a/z{suffix}": "(A a)", other: "prose", f".h{suffix}": "junk"}.items():
        (tmp_path / name).write_text(text)
    assert [entry.tree.label for entry in read_treebank(tmp_path)] == ["A", "B"]


@pytest.mark.parametrize("text", ["", "()", "(A a) (B b)"])
def test_from_string_wants_one_tree(text):
    with pytest.raises(DeduceError, match="expected one tree"):
        Tree.from_string(text)


def test_root_yield_top_rule_and_rule_counts():
    tree = Tree.from_string("(S (NP it) (VP likes (NP it) (Adv)))")
    whole = {("S", ("NP", "VP")): 1, ("NP", (Word("it"),)): 2, ("VP", (Word("likes"), "NP", "Adv")): 1}
    assert (tree.root, tree.top_rule()) == ("S", ("S", ("NP", "VP")))
    assert (tree.yield_(), tree.rule_counts()) == (["it", "likes", "it"], whole | {("Adv", ()): 1})
    assert (tree.yield_(fragment=True), tree.rule_counts(fragment=True)) == (["it", "likes", "it", "Adv"], whole)


def test_a_treebank_can_be_read_again_and_by_two_loops_at_once(tmp_path):
    (tmp_path / "t.mrg").write_text("(S a)\n(S b\n(S (C c))\n")
    trees = read_treebank(tmp_path / "t.mrg", skip_bad=True)
    first = list(trees)
    assert len(first) == 2 and list(trees) == first
    assert list(zip(trees, trees, strict=True)) == [(entry, entry) for entry in first]
    assert evaluate(trees, trees).f1 == evaluate(trees, trees).f1 == 100
    assert len(trees.skipped) == 1


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="a pipe has no name here")
def test_so_can_one_from_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, b"(S a)\n")
    os.close(writing)
    trees = read_treebank(f"/dev/fd/{reading}")
    assert [str(entry.tree) for entry in [*trees, *trees]] == ["(S a)"] * 2
    os.close(reading)
