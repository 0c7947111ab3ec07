"""Treebanks as they are distributed. The samples are model-written, in the layout of the real files."""

import json

import pytest
from click.testing import CliRunner

from deduce import DeduceError, Grammar, Parser, Scorer, Tree, evaluate, induce, read_treebank
from deduce.cli.main import deduce as command
from deduce.grammar.writer import write_grammar
from deduce.treebank.evaluation import gold_words

TREEBANKS = {
    "cess": (
        "\n(\n  (S\n    (sn-SUJ\n      (nc buhos buho))\n    (gv (v cazan cazar))\n    (Fp . .)))\n"
        "(\n  (S (sn.e *0*) (gv (v duermen dormir)) (Fp . .)))\n",
        ["( (S (sn-SUJ (nc buhos)) (gv (v cazan)) (Fp .)))", "( (S (sn.e (-NONE- *0*)) (gv (v duermen)) (Fp .)))"],
    ),
    "floresta": (
        "#1 CF1-1 corujas (dormem.\n(STA+fcl (SUBJ+n corujas) (P+v-fin dormem) (.))\n\n"
        "CF1-2 «ratos :)\n(FRASE CF1-2 (STA+fcl («)\n\t(N</ADVL[-1]+np (>N+art os) (H+n ratos)) (;) (--)))\n",
        [
            "(STA+fcl (SUBJ+n corujas) (P+v-fin dormem) (. .))",
            "(FRASE (STA+fcl (« «) (N</ADVL[-1]+np (>N+art os) (H+n ratos)) (; ;) (-- --)))",
        ],
    ),
    "indonesian": (
        "1\t(S (NP (NN\t (owls))) (VP (VB (hunt)) (NP (NN (field mice)))) (Z (.)))\n"
        "2a\t(S (VB (say)) (SBAR (0) (S (NP-SBJ (*-1)) (CD (0)) (NNP (AFP)) (NN (a b c)))) (Z (.)))\n",
        [
            "(S (NP (NN owls)) (VP (VB hunt) (NP (NN field) (NN mice))) (Z .))",
            "(S (VB say) (SBAR (-NONE- 0) (S (NP-SBJ (-NONE- *-1)) (CD 0) (NNP AFP) (NN a) (NN b) (NN c))) (Z .))",
        ],
    ),
    "historical": (
        "( (CODE <P_1>))\n\n( (IP-MAT (NP-SBJ (N owls)) (CODE {COM:blot}) (PP (P (CODE {of}))) (VBP hunt) (NUM 0))\n"
        "  (ID DEMO,.1))\n\n( (METADATA (AUTHOR A:B)) (IP-MAT (C 0) (NP *) (N well-fed))\n  (ID DEMO,.2))\n",
        [
            "( (IP-MAT (NP-SBJ (N owls)) (VBP hunt) (NUM 0)))",
            "( (IP-MAT (C (-NONE- 0)) (NP (-NONE- *)) (N well-fed)))",
        ],
    ),
    "historical traces": (
        "(IP-MAT (NP-SBJ *pro*) (VBP hunt) (CP-THT (C 0) (NP-SBJ *T*-1)))",
        ["(IP-MAT (NP-SBJ (-NONE- *pro*)) (VBP hunt) (CP-THT (C (-NONE- 0)) (NP-SBJ (-NONE- *T*-1))))"],
    ),
    "icepahc": (
        "( (IP-MAT (NS-N uglur-ugla) (NP *ICH*-2) (N e-mail-e-mail) (CODE {a-b}) (, ---) (. .-.))\n  (ID A-B,.1))\n",
        ["( (IP-MAT (NS-N uglur) (NP (-NONE- *ICH*-2)) (N e-mail) (, -) (. .)))"],
    ),
    "chinese": (
        "<DOC>\n<DATE>2001-02-03</DATE>\n<TEXT>\n<S ID=1>\n( (IP (NN 猫)\n\t(VV 睡觉)) )\n</S>\n"
        '<s id="(2)">( (IP (VV 跑)))</s>\n</TEXT>\n</DOC>\n',
        ["( (IP (NN 猫) (VV 睡觉)))", "( (IP (VV 跑)))"],
    ),
    "spmrl": (
        "( (S (NP-SB (NN##lem=Eule|case=nom## Eulen)) (XY##lem=#|_## #) (VVFIN-HD##_## jagen)))",
        ["( (S (NP-SB (NN Eulen)) (XY #) (VVFIN-HD jagen)))"],
    ),
    "sejong": (
        "<teiHeader>\n제목 (1)\n</teiHeader>\n; 새(1+)가\n(S\t(NP_SBJ 새/NNG + (/SS + 1/SN + +/SW)\n"
        "\t(NP\t(R_PRN )/SS)\n\t\t(X 가/JKS + //SP)))\n",
        ["(S (NP_SBJ (NNG 새) (SS -LRB-) (SN 1) (SW +)) (NP (R_PRN (SS -RRB-)) (X (JKS 가) (SP /))))"],
    ),
    "numbered": ("1\t(S (N a))\n2. (S (N b))\n-12.5 (S (N c))\n", ["(S (N a))", "(S (N b))", "(S (N c))"]),
    "escaped": (r"(S (N owls) (PU \() (V f\(x\)) (PU \)))", ["(S (N owls) (PU -LRB-) (V f-LRB-x-RRB-) (PU -RRB-))"]),
    "one escape": (r"(S (LS 1) (PU \)) (V go))", ["(S (LS 1) (PU -RRB-) (V go))"]),
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="t.mrg"):
    with open(name, "w", encoding="utf-8", newline="") as file:
        file.write(text)
    return name


def read(text, **options):
    return [entry.tree and str(entry.tree) for entry in read_treebank(saved(text), **options)]


@pytest.mark.parametrize("name", TREEBANKS)
def test_each_treebank_is_read_in_the_penn_treebanks_form(name):
    text, trees = TREEBANKS[name]
    assert read(text) == read("\ufeff" + text.replace("\n", " \r\n")) == trees


@pytest.mark.parametrize("options", [{"strip": True}, {"preset": "parsing"}], ids=["strip", "preset"])
@pytest.mark.parametrize("name", TREEBANKS)
def test_its_grammar_loads_and_parses_its_own_sentences(name, options):
    gold = list(read_treebank(saved(TREEBANKS[name][0])))
    grammar = Grammar.from_string(write_grammar(induce(gold, **options)))
    parser = Parser(grammar, engine="python")
    parses = saved("".join(f"{parser.parse(gold_words(entry)).tree}\n" for entry in gold), "parsed")
    found = evaluate(gold, read_treebank(parses))
    assert (found.unparsed, found.recall) == (0, 100)
    assert [Scorer(grammar).score(entry.tree).reason for entry in gold] == [None] * len(gold)


@pytest.mark.parametrize(
    "text",
    [
        "(S (NP the owl) (VP hunts mice))",
        "(S a a)",
        "(S (NP it) (VP likes (NP it) (Adv)))",
        "(S (A (E)) (B b))",
        "(Call (ID f) (CODE x) (Args (ID y)))",
        "( (S (NP (-NONE- *T*-1)) (CD 0) (SYM *) (NN well-fed)))",
        "(S (NP the/DT owl/NN) hunts/VBZ)",
        r"(S (SYM \) (CD 1\/2))",
        "(S (# #) (NN ##ing) (X <b>) (; ;))",
    ],
)
def test_a_plain_tree_that_resembles_a_format_is_read_as_written(text):
    assert read(text) == [text]


def test_a_doubtful_file_is_refused_until_its_format_is_named():
    text = "(S (nc buhos buho) (v cazan cazar))"
    with pytest.raises(DeduceError, match=r"(?s)t.mrg:1:1: .*may be lemmas or plain.*--tree-format lemmas"):
        read(text)
    assert read(text, tree_format="lemmas") == ["(S (nc buhos) (v cazan))"]
    assert read(text, tree_format="plain") == [text]
    with pytest.raises(DeduceError, match="unknown tree format 'lemma'; did you mean lemmas"):
        read(text, tree_format="lemma")


@pytest.mark.parametrize(
    ("tree_format", "text", "message"),
    [
        ("lemmas", "(S (nc a b c))", r"\(nc a b c\) holds more than a word and its lemma"),
        ("lemmas", "(S a (nc b c))", "'a' stands beside the phrases of S"),
        ("indonesian", "(S (a) (NN (b)))", r"\(a\) stands beside the phrases of S"),
        ("sejong", "(S 새/NNG 가)", "is not morphemes with their tags"),
    ],
)
def test_a_tree_that_breaks_its_format_is_refused(tree_format, text, message):
    with pytest.raises(DeduceError, match=f"(?s)t.mrg:1:1: .*{message}.*--skip-bad"):
        read(text, tree_format=tree_format)


@pytest.mark.parametrize(
    "mark",
    [
        *["()", "(())", "( ( ) )", "(ROOT ())", "NONE", 'No parse for: "a (b"'],
        "Sentence skipped: no PCFG fallback.\nSENTENCE_SKIPPED_OR_UNPARSABLE",
    ],
)
def test_a_parsers_mark_for_no_parse_keeps_its_place(mark):
    assert read(f"(S a)\n{mark}\n(S b)\n") == ["(S a)", None, "(S b)"]


def test_a_bare_root_adds_no_rule():
    assert induce([Tree.from_string("(S a)"), Tree("ROOT")]) == induce([Tree.from_string("(S a)")])


@pytest.mark.parametrize(
    ("bad", "places"),
    [
        ("(S (N bats) (V fly)\n", ["2"]),
        ("(S (N bats)\n   (V fly)\n\n", ["2-3"]),
        ("(S (N bats)) (V fly))\n", ["2"]),
        ("(S ((N bats)))\n", ["2"]),
        ("#2 (a header\n(S (N bats)\n#3 b)\n", ["3"]),
        ("2\t(S (N bats)\n", ["2"]),
        ("Parse failed\n", ["2"]),
        ("(S (N bats)\n(S (N fly)))\n", ["2", "3"]),
        ("(S (N bats)\n(FRAG (N fly)))\n", ["2", "3"]),
    ],
)
def test_a_malformed_tree_is_refused_or_skipped_alone(bad, places, caplog):
    name = saved(f"(S (N owls))\n{bad}(FRAG (N mice))\n")
    with pytest.raises(DeduceError, match="--skip-bad"):
        list(read_treebank(name))
    trees = read_treebank(name, skip_bad=True)
    assert [str(entry.tree) for entry in trees] == ["(S (N owls))", "(FRAG (N mice))"]
    assert [gap.where for gap in trees.skipped] == [f"t.mrg:{place}" for place in places]
    assert f"skipped {len(places)} malformed tree" in caplog.text
    assert f"t.mrg:{places[0]}: " in caplog.text


@pytest.mark.parametrize(
    "text", ["(S\n(N a)\n(V b)\n(V c)\n)\n", "(S (N a)\n(V\nb) (V c))\n", "  (S (N a)\n (V b)(V c))"]
)
def test_a_file_need_not_indent_its_trees(text):
    assert read(text * 2) == ["(S (N a) (V b) (V c))"] * 2


def test_the_margin_is_where_the_trees_start():
    assert read("    (S (N a))\n(S (N b))\n(S\n  (N c))\n") == ["(S (N a))", "(S (N b))", "(S (N c))"]
    assert read("<TEXT>\n  (S (N a)\n  (S\n    (N b))\n</TEXT>\n", skip_bad=True) == ["(S (N b))"]


def test_there_is_no_skipping_where_trees_are_not_indented():
    with pytest.raises(DeduceError, match=r"t\.mrg:3:1: error: this tree is never closed"):
        read("(S\n(N a))\n(S\n(N b)\n(S\n(N c))\n", skip_bad=True)


def test_skipping_hides_neither_the_wrong_encoding_nor_a_file_with_no_good_tree(tmp_path):
    (tmp_path / "latin").write_bytes("(S a)\n(S café)".encode("latin-1"))
    with pytest.raises(DeduceError, match="--encoding"):
        list(read_treebank("latin", skip_bad=True))
    with pytest.raises(DeduceError, match=r"no trees in t\.mrg; all are malformed"):
        read("(S a", skip_bad=True)


def test_every_command_that_reads_trees_can_skip_and_be_told_the_format():
    def run(*arguments):
        flags = ["--skip-bad", "--tree-format", "lemmas"]
        return CliRunner().invoke(command, [*arguments, *flags], catch_exceptions=False)

    saved("(S (N owls owl))\n(S (N bats bat)\n(S (N mice mouse))\n")
    assert run("eval", "--words", "t.mrg").stdout == "owls\nmice\n"
    assert "trees 2," in run("induce", "t.mrg", "-o", "g.pcfg").stderr
    scores = map(json.loads, run("score", "g.pcfg", "t.mrg", "--format", "json").stdout.splitlines())
    assert [(score["of"], score["value"]) for score in scores] == [("t.mrg:1", 0.5), ("t.mrg:3", 0.5), ("corpus", 0.25)]


def test_a_fragments_open_punctuation_is_no_word():
    arguments = ["score", saved("S -> N Stop [1]\nN -> 'a' [0.5]".replace("Stop", ".") + "\n. -> '!' [1]", "g.pcfg")]
    done = CliRunner().invoke(command, [*arguments, saved("(S (N a) (.))"), "--fragments"], catch_exceptions=False)
    assert "t.mrg:1: probability 0.5" in done.stdout


@pytest.mark.parametrize("pronoun", ["*speaker+hearer*", "*hearer+pro*", "*speaker*"])
@pytest.mark.parametrize(
    "text", ["( (IP-MAT (NP-SBJ {}) (VB 見る))\n  (ID 1_owl;JP))", "(IP-MAT (NP-SBJ {}) (VB 見る))"]
)
def test_an_empty_pronoun_is_no_word(text, pronoun):
    assert list(map(gold_words, read_treebank(saved(text.format(pronoun))))) == [["見る"]]


@pytest.mark.parametrize(
    "tree",
    ["(\n  (S\n    (N owls)\n(V hunt)))\n", "(TOP (S (N owls)\n(VP (V hunt))))\n", "(S\n(N owls)\n(V hunt))\n"],
)
def test_a_line_that_has_lost_its_indent_completes_its_tree(tree):
    others = "(S (N bats))\n" * 3
    assert read(others + tree + others)[3:5] == [str(Tree.from_string(tree)), "(S (N bats))"]
    assert len(read(others + tree + "(S (N a)\n" + others, skip_bad=True)) == 7


def test_a_tree_of_one_word_is_not_lost_with_an_open_tree_before_it():
    assert read("(S (N owls)\n(INTJ hello)\n(S (N bats))\n", skip_bad=True) == ["(INTJ hello)", "(S (N bats))"]


@pytest.mark.parametrize(
    ("text", "line", "name"),
    [
        ("#FORMAT 3\n#BOS 1\nowls\tN\t--\tSB\t500\nhunt\tV\t--\tHD\t500\n#500\tS\t--\t--\t0\n#EOS 1\n", 2, "NEGRA"),
        ('# sent = owls hunt\n(Clause\n  :Subj (N :t "owls")\n  :Head (V :t "hunt" :p "("))\n', 2, "PENMAN"),
        ("(h / hunt-01\n  :ARG0 (o / owl))\n", 1, "PENMAN"),
        ("# text = owls\n1\towls\towl\tNOUN\t_\t_\t0\troot\t_\t_\n", 2, "CoNLL"),
        ('<s id="1">\n <graph>\n  <terminals>\n   <t word="owls"/>\n', 3, "TIGER"),
        ('<?xml version="1.0"?>\n<alpino_ds version="1.3">\n', 2, "Alpino"),
        ("ID=1\n(<T S 1 2> (<L NP N N owls NP>) (<L S\\NP V V hunt S\\NP>) )\n", 2, "CCGbank"),
    ],
)
def test_a_notation_that_is_not_read_is_named(text, line, name):
    with pytest.raises(DeduceError, match=f"t.mrg:{line}:1: error: this is in .*{name}.*reads only trees in"):
        read(text, skip_bad=True)


def test_a_plain_tree_that_resembles_such_a_notation_is_read_on_request():
    assert read("(Call :key (Value a))", tree_format="plain") == ["(Call :key (Value a))"]
