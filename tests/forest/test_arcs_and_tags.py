"""Heads and tags in results, in drawings and in CoNLL-U; each word once in a tree; and trees with gaps."""

import json
import math
import pickle
from collections import Counter

import conllu
import numpy as np
import pytest
from array_oracle import projective_trees
from in_process import run
from programs import PROGRAMS, on_programs

from deduce import DeduceError, Distribution, Grammar, Lattice, Parser
from deduce.support.files import shipped

MARKED = [
    name for name in PROGRAMS if any(f"\n%{m} " in shipped(".rules")[name].read_text("utf-8") for m in ("arc", "tag"))
]
every_marked_program = on_programs(*MARKED)

# Each word but the last hangs from the next, by a rule that reads both.
LEFTWARD = """link(D, H, "next") += word(_, _, D) * word(_, _, H) if H = D + 1.
upto(1).
upto(H) += upto(D) * link(D, H, _).
goal += upto(N) * final(N).
"""


def own(tmp_path, text):
    (tmp_path / "own.rules").write_text(text, encoding="utf-8")
    return tmp_path / "own.rules"


def parse(tmp_path, text, sentence, **options):
    return Parser(None, rules=own(tmp_path, text), engine="python", **options).parse(sentence)


@pytest.mark.parametrize("name", ["eisner", "dependencies", "siblings"])
def test_the_heads_of_all_derivations_are_the_projective_trees(name):
    arrays = {"arc": np.zeros((5, 5))} | ({"sibling": np.zeros((5, 5, 5))} if name == "siblings" else {})
    parser = Parser(None, rules=name, kbest=100, engine="python")
    found = parser.parse("a a a a", arrays=None if name == "eisner" else arrays).kbest
    assert sorted(tuple(derivation.heads) for derivation in found) == projective_trees(4)


@on_programs("dependencies", "siblings", "chain")
def test_heads_and_tags_are_the_best_entries_of_the_arrays(program):
    result, best = program.parse(), Distribution(program.name, program.given.arrays, program.given.length).argmax
    if program.name == "chain":
        assert result.tags == [str(tag) for _, tag in np.argwhere(best["emit"])]
    else:
        assert result.heads == [head for _, head in np.argwhere(best["arc"].T)]


@every_marked_program
def test_marginals_and_max_recall_are_those_of_the_listed_derivations(program):
    forest, expected = program.parser().forest(program.given), Counter()
    listed = [
        (math.exp(log), {*(t.annotation.arcs or ()), *(t.annotation.tagged or ())}) for log, t in forest.derivations()
    ]
    total = sum(weight for weight, _ in listed)
    for weight, marks in listed:
        expected.update(dict.fromkeys(marks, weight / total))
    assert forest.arc_marginals() | forest.tag_marginals() == pytest.approx(expected)
    chosen = forest.max_recall().annotation
    recall = sum(expected[mark] for mark in (*(chosen.arcs or ()), *(chosen.tagged or ())))
    assert recall == pytest.approx(max(sum(map(expected.get, marks)) for _, marks in listed))


@every_marked_program
def test_the_conllu_library_reads_what_json_and_python_give(program, tmp_path):
    printed = {
        f: run("run", program.name, *program.flags(tmp_path), "--kbest", 2, "--format", f) for f in ("conllu", "json")
    }
    sentences, record = conllu.parse(printed["conllu"].stdout), json.loads(printed["json"].stdout)
    assert [sentence.metadata["sent_id"] for sentence in sentences] == ["1-1", "1-2"]
    for sentence, listed, derivation in zip(sentences, record["kbest"], program.parse(kbest=2).kbest, strict=True):
        assert [token["form"] for token in sentence] == program.words
        assert (listed.get("heads"), listed.get("tags")) == (derivation.heads, derivation.tags) != (None, None)
        assert [token["head"] for token in sentence] == (derivation.heads or [None] * len(sentence))
        assert [token["upos"] for token in sentence] == [
            tag or "_" for tag in derivation.tags or [None] * len(sentence)
        ]
        assert not derivation.heads or sentence.to_tree().token["id"] == derivation.heads.index(0) + 1
    assert (record.get("heads"), record.get("tags")) == (program.parse().heads, program.parse().tags)


@every_marked_program
def test_text_has_each_word_once_and_an_arrow_or_a_tag_for_each(program, tmp_path):
    drawing = run("run", program.name, *program.flags(tmp_path)).stdout.split("\n\n")[-2]
    result, rows = program.parse(), [row.split() for row in drawing.splitlines()]
    tags = [tag for tag in result.tags or () if tag]
    assert rows[-2:] == [program.words, tags] if tags else rows[-1] == program.words
    assert drawing.count("▼") == len(result.heads or ())


def test_a_drawing_too_wide_for_the_terminal_is_a_table(monkeypatch):
    monkeypatch.setenv("COLUMNS", "10")
    assert "1  D  ◀ 2\n2  N  ◀ 3\n3  V  ◀ root\n" in run("run", "dmv", "D N V", "--facts", "dmv").stdout


def test_conllu_keeps_any_word_and_a_sentence_with_no_parse():
    words = ["#", "_", "1-2", "a=b|c", "é\u200d", "<b>"]
    done = run("run", "eisner", " ".join(words), "--format", "conllu", "--tokenized")
    assert [[token["form"] for token in sentence] for sentence in conllu.parse(done.stdout)] == [words]
    done = run("run", "dmv", "X Y", "V", "--facts", "dmv", "--format", "conllu")
    failed, parsed = conllu.parse(done.stdout)
    assert ([t["form"] for t in failed], [t["head"] for t in failed], parsed[0]["head"]) == (
        ["X", "Y"],
        [None, None],
        0,
    )
    assert failed.metadata["no_parse"] in done.stderr


def test_with_no_parse_conllu_has_a_stand_in_for_a_lattice_and_numbers_for_a_length(tmp_path):
    (tmp_path / "heard.fst").write_text("0 1 owls\n1\n")
    done = run("run", "hmm", "owls", "--facts", "hmm", "--lattice", tmp_path / "heard.fst", "--format", "conllu")
    assert [[token["form"] for token in sentence] for sentence in conllu.parse(done.stdout)] == [["owls"], ["_"]]
    assert ["no_words" in sentence.metadata for sentence in conllu.parse(done.stdout)] == [False, True]
    np.savez(tmp_path / "shut.npz", arc=np.full((3, 3), -np.inf))
    done = run("run", "dependencies", "--arrays", tmp_path / "shut.npz", "--length", 2, "--format", "conllu")
    assert [(token["form"], token["head"]) for token in conllu.parse(done.stdout)[0]] == [("1", None), ("2", None)]


def test_the_empty_sentence_has_a_word_line_in_conllu(tmp_path):
    rules = own(
        tmp_path, "%tag t(Tag, Start, End)\nt(W, I, J) += word(W, I, J).\ngoal += final(0).\ngoal += t(_, 0, 1)."
    )
    printed = run("run", rules, "", "--format", "conllu").stdout
    assert printed == "# sent_id = 1\n# text = _\n# no_words = yes\n1" + "\t_" * 9 + "\n\n"


def test_a_tab_or_a_line_end_in_a_word_does_not_break_conllu():
    text = Parser(None, rules="eisner", engine="python").parse(["a\tb", "c\nd"]).annotation.to_conllu()
    assert [len(line.split("\t")) for line in text.splitlines()] == [10, 10]


def test_a_word_with_two_heads_has_both_in_deps(tmp_path):
    text = '%arc link(Head, Dependent, Role)\nlink(1, 3, "agent"). link(2, 3, "theme").\n'
    text += "goal += link(1, N, _) * link(2, N, _) * final(N)."
    printed = {f: run("run", own(tmp_path, text), "a b c", "--format", f).stdout for f in ("conllu", "json")}
    assert conllu.parse(printed["conllu"])[0][2]["deps"] == [("agent", 1), ("theme", 2)]
    assert [arc["head"] for arc in json.loads(printed["json"])["arcs"]] == [1, 2]


def test_an_arc_may_have_a_label_and_name_words_by_their_starts(tmp_path):
    result = parse(tmp_path, "%arc link(Dependent, Head, Role)\n" + LEFTWARD, "a b c")
    assert (result.heads, result.annotation.arc_labels) == ([2, 3, None], ["next", "next", None])
    starts = "%arc link(HeadStart, DependentStart)\nlink(I, J) += word(_, I, J).\ngoal += link(0, _)."
    assert parse(tmp_path, starts, "a b").heads == [None, 1]


def test_a_grammars_tags_come_beside_its_tree(tmp_path):
    text = shipped(".rules")["cky"].read_text("utf-8").replace("lexical(A, W) * word(W, I, J)", "tagged(A, I, J)")
    text += "%tag tagged(Tag, Start, End)\ntagged(A, I, J) += lexical(A, W) * word(W, I, J).\n"
    grammar = Grammar.load("john-loves-mary")
    result = Parser(grammar, rules=own(tmp_path, text)).parse("John loves Mary")
    assert (result.tags, result.tree) == (["Name", "V", "Name"], Parser(grammar).parse("John loves Mary").tree)


def test_tags_in_a_lattice_are_on_the_words_of_the_best_path():
    lattice = Lattice.from_arcs([(0, 2, "they"), (0, 1, "x"), (1, 2, "x"), (2, 5, "can"), (5, 7, "swim")])
    assert str(PROGRAMS["hmm"].parser().parse(lattice).annotation) == "they/Noun can/Modal swim/Verb"


def test_a_word_that_rules_read_twice_is_in_the_tree_once(tmp_path):
    tree = parse(tmp_path, "%tree link(Dependent, Head, Role)\n" + LEFTWARD, "D N V").tree
    assert tree.leaves() == ["D", "N", "V"]


def test_a_tree_whose_branches_cross_keeps_its_gaps_through_a_pickle():
    tree = pickle.loads(pickle.dumps(PROGRAMS["lcfrs"].parse().tree))
    assert str(tree) == "(S (Clause (Pair (N 0=Jan) (Raiser 2=zag)) (Clause (N 1=Piet) (V 3=zwemmen))))"
    assert [node.pieces() for node in tree.children[0].children] == [[(0, 1), (2, 3)], [(1, 2), (3, 4)]]
    assert pickle.loads(pickle.dumps(PROGRAMS["dmv"].parse())).heads == [2, 3, 0, 5, 3, 5, 6]


def test_a_crossing_tree_is_drawn_over_the_words_in_their_order(tmp_path):
    drawing = run("run", "lcfrs", *PROGRAMS["lcfrs"].flags(tmp_path)).stdout.split("\n\n")[1]
    assert drawing.splitlines()[-1].split() == PROGRAMS["lcfrs"].words


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%arc link(Child, Head, _)", "an arc needs a Dependent"),
        ("%arc link(Dependent, Haed, _)", "an arc needs a Head"),
        ("%arc link(Head, _, Dependent)", "needs a word's position here, but link has a string"),
        ("%arc lnk(Dependent, Head, _)", "did you mean link"),
        ("%tag link(_, _, Tag)", "a tag needs a Start or an End"),
        ("%tag word(Tag, Start, End)", "word is an input"),
        (
            "%arc link(DependentStart, HeadStart, _)",
            r'link\(2, 3, "next"\) is an arc from 4 to 3, but the words are 1 to 3',
        ),
        ("%tag link(_, Start, Tag)", "is a tag from position 3 to 4"),
    ],
)
def test_a_mistaken_line_says_what_is_wrong(tmp_path, line, message):
    with pytest.raises(DeduceError, match=message):
        parse(tmp_path, f"{line}\n{LEFTWARD}", "a b c")


def test_prose_after_these_words_is_still_a_comment(tmp_path):
    assert parse(tmp_path, "%tag the words\n%arc weights (all one)\n%sum them up\n" + LEFTWARD, "a b").parsed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ccg"], "ccg has no %arc or %tag line"),
        (["dmv", "--semiring", "inside"], "need the viterbi semiring"),
        (["dmv", "--marginals"], "no place for --marginals"),
    ],
)
def test_conllu_refuses_what_it_cannot_hold(arguments, message):
    assert message in run("run", *arguments, "--format", "conllu").error
