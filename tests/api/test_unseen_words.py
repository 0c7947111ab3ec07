"""`parse` with a grammar's word classes or a stand-in word, and the flags that `sample` and `score` share with it."""

import json

import pytest

TREES = """
( (S (NP-SBJ (DT the) (NN cat)) (VP (VBD saw) (NP (DT the) (JJ big) (NN dog)))) )
( (S (NP-SBJ (DT the) (NN dog)) (VP (VBD saw) (NP (DT the) (JJ big) (NN moth)))) )
( (S (NP-SBJ (DT the) (NN vole)) (VP (VBD saw) (NP (DT the) (NN cat) (-RRB- -RRB-)))) )
( (S (NP-SBJ (DT the) (NN cat)) (VP (VBD saw) (NP (DT the) (NN cat) (-RRB- -RRB-)))) )
"""
STAND_IN = {"g.pcfg": "S -> N 'naps' [1]\nN -> 'Tom' [0.75] | 'UNK' [0.25]"}
TWO_FILES = {"g.rules": "S -> N V 2.0\n", "g.lex": "N cats 1\nV nap 1\n"}


@pytest.mark.parametrize("engine", ["python", "native"])
@pytest.mark.parametrize("recipe", ["--preset parsing", "--strip --unknown 1"])
def test_an_induced_grammar_gives_the_treebanks_labels_and_the_real_words(deduce, recipe, engine):
    deduce("induce", "t.mrg", *recipe.split(), "-o", "g.pcfg", files={"t.mrg": TREES})
    sentences = "the Zebra saw the big okapi", "the cat saw the cat )"
    assert deduce("parse", "g.pcfg", *sentences, "--format", "brackets", "--engine", engine).stdout.splitlines() == [
        "(TOP (S (NP (DT the) (NN Zebra)) (VP (VBD saw) (NP (DT the) (JJ big) (NN okapi)))))",
        "(TOP (S (NP (DT the) (NN cat)) (VP (VBD saw) (NP (DT the) (NN cat) (-RRB- -RRB-)))))",
    ]


def test_unk_stands_in_for_unseen_words(deduce):
    record = json.loads(deduce("parse", "g.pcfg", "Ann naps", "--unk", "UNK", "--format=json", files=STAND_IN).stdout)
    assert (record["input"], record["tree"], record["value"]) == ("Ann naps", "(S (N Ann) naps)", 0.25)
    assert "unknown word: 'Ann'" in deduce("parse", "g.pcfg", "Ann naps").stdout
    done = deduce("parse", "g.pcfg", "Ann naps", "--unk", "unk")
    assert done.returncode == 2 and "did you mean UNK?" in done.stderr


def test_sample_and_score_read_a_lexicon(deduce):
    drawn = deduce("sample", "g.rules", "--lexicon", "g.lex", "-n", 1, "--format", "brackets", files=TWO_FILES)
    assert drawn.stdout == "(S (N cats) (V nap))\n"
    assert "corpus: weight 2," in deduce("score", "g.rules", "-", "--lexicon", "g.lex", stdin=drawn.stdout).stdout


def test_sample_and_score_share_a_config_with_parse(deduce):
    config = 'lexicon = "g.lex"\nnormalize = true\nunk = "cats"\nsemiring = "inside"\nbeam = 5\nseed = 1'
    drawn = deduce("sample", "g.rules", "--config", "c.toml", "-n", 1, files=TWO_FILES | {"c.toml": config})
    assert drawn.stdout == "cats nap\n"
    scored = deduce("score", "g.rules", "-", "--config", "c.toml", stdin="(S (N dogs) (V nap))")
    assert "corpus: probability 1," in scored.stdout


def test_sample_and_score_take_a_dialect(deduce):
    files = {"g.pcfg": "S -> 'a' [1]"}
    assert deduce("sample", "g.pcfg", "--dialect", "bare", "-n", 1, files=files).stdout == "'a'\n"
    assert "corpus: probability 1," in deduce("score", "g.pcfg", "-", "--dialect", "bare", stdin="(S 'a')").stdout
