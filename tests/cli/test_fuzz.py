"""Seeded mutations of the project's own samples. Each gives a result or a DeduceError, and nothing else."""

import contextlib
import random
from pathlib import Path

import pytest
from grammar.test_grammar_formats import BERKELEY, BERKELEY_LEXICON
from treebank.test_treebank_formats import TREEBANKS

from deduce import DeduceError, Grammar, Lattice, Parser, Tree, evaluate, induce, read_treebank
from deduce.cli.config import Settings
from deduce.support.files import read_text

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SPEECH = Grammar.load("speech")
LIMITS = {"engine": "python", "max_items": 2000}
TREES = b"( (S (NP-SBJ (DT The) (NN cat))\n (VP (VBD sat) (-NONE- *T*-1)) (. .)) )\n(S (NP (PRP It)) (VP (VBZ is)))\n"
CONFIG = b'semiring = "inside"\nrules = "earley"\nbeam = 50\nspan-beam = 7.5\nwiden = true\nfacts = []\nkbest = 2\n'
PARAMETERS = b"# made up\nCUTOFF_LEN 40\nLABELED 1\nDELETE_LABEL .\nQUOTE_LABEL .\nQUOTE_LABEL POS\nEQ_LABEL S NP\n"
KALDI = b"a \n0 1 people 1,2.5,3_4\n1 2 hear\n2 0,1,\n\nb \n\n7 \n0 1 5 people 1,2\n1 2 6 hear\n2 1,0\n\n"
SRILM = b"base=10 ngscale=2 wdpenalty=-1\nNODES=2\nJ=0 S=0 E=1 W=\\303\\251 n=-1 x1=2\n.\nJ=0 S=0 E=1 W=a(2) p=0.5\n"
FEATURES = b"""S -> NP[NUM=?n, A=[B=?n]] (V[NUM=?n, +T] NP [0.5] | V/NP [0.2])+ '.'? [1]
NP[NUM=sg, L=[a, ?x], R=(1)[C='d e'], Q->(1)] -> 'John' [0.5] | /M[a-z]+/ [0.5]
V[NUM=sg] -> 'loves' [1]
V/?x -> V NP/?x [1]
"""
MARKS = [*(bytes([byte]) for byte in b"()[]{}|#%'\"\\.,;:=*+-<>/_ \t\n\r\x00\xff019eE"), b"->", b"+=", b" if ", b"not "]
MARKS += [b"1e999", b"-0", b"nan", b"inf", b"9" * 30, b"''", "ε’\u2028\ufeff²".encode(), b"%start ", b"%tree ", b"goal"]


def mutated(sample, chance):
    data = bytearray(sample)
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        data[at : at + chance.choice([0, 0, 1, 1, 3, 20])] = chance.choice(
            [b"", chance.choice(MARKS), chance.choice(MARKS), data[other : other + chance.randint(1, 30)]]
        )
    return bytes(data)


def without_comments(path):
    return b"".join(line for line in (ROOT / path).read_bytes().splitlines(True) if not line.startswith(b"#"))


def use_grammar(path):
    Parser(Grammar.load(path), semiring="inside", **LIMITS).parse("John loves Mary")


def use_berkeley_grammar(path):
    Grammar.from_string(read_text(path), lexicon=BERKELEY_LEXICON)


def use_lexicon(path):
    Grammar.from_string("ROOT_0 -> NN_0 VB_0 1.0", lexicon=read_text(path))


def use_rules(path):
    Parser(SPEECH, rules=path, **LIMITS).parse("people hear speech")


def use_archive(path):
    for lattice in Lattice.load_all(path, acoustic_scale=0.5):
        Parser(SPEECH, **LIMITS).parse(lattice)


def use_symbols(path):
    Parser(SPEECH, **LIMITS).parse(Lattice.from_string("0 1 1 1\n1 2 2 2 0.5\n2\n", symbols=path))


def use_k2(path):
    Parser(SPEECH, **LIMITS).parse(Lattice.load(path, format="k2"))


def use_lattice(path):
    Parser(SPEECH, **LIMITS).parse(Lattice.load(path))


def use_treebank(path):
    induce([entry.tree for entry in read_treebank(path)], preset="parsing")


def use_other_treebank(path):
    with contextlib.suppress(DeduceError):
        evaluate(read_treebank(path, skip_bad=True), read_treebank(path, skip_bad=True), skip_bad=True)
    induce(read_treebank(path), strip=True)


def use_parameters(path):
    evaluate([Tree.from_string("(S (NP (N a) (POS ')) (. .))")], [Tree.from_string("(S (N a) (. ') (. .))")], prm=path)


def use_config(path):
    Parser(SPEECH, **Settings.of({"config": str(path), "format": None}, ["text"]).options | LIMITS).parse("people")


@pytest.mark.parametrize(
    ("sample", "use"),
    [
        pytest.param(without_comments("grammars/john-loves-mary.pcfg"), use_grammar, id="pcfg"),
        pytest.param(FEATURES, use_grammar, id="features"),
        pytest.param(b"1\tROOT\tS\n0.5\tS\tJohn loves Mary\n0.5\tS\tS S # twice\n", use_grammar, id="tabs"),
        pytest.param(b"S\nS --> NP loves NP ; 1.0\nNP --> John ; 0.5\nNP --> Mary ; 0.5\n", use_grammar, id="bare"),
        pytest.param(b"S N loves N 1.0\nN John 0.5 # a\nN Mary 0.5\n. . 1\n", use_grammar, id="no-arrow"),
        pytest.param(b"%dialect log\n[0] S -> N loves N\nN -> John [-0.7] | Mary [-inf]\n", use_grammar, id="logs"),
        pytest.param(b"S 1 N loves N\nN 0.5 John\nN 0.5 Mary\n", use_grammar, id="weight-second"),
        pytest.param(BERKELEY.encode(), use_berkeley_grammar, id="berkeley"),
        pytest.param(BERKELEY_LEXICON.encode(), use_lexicon, id="berkeley-lexicon"),
        pytest.param(b"1\tNN_0\towls\n3\tNN_0\tfield mice\n1\tVB_0\thunt\n", use_lexicon, id="lexicon-of-rules"),
        pytest.param(without_comments("specs/earley.rules"), use_rules, id="earley"),
        pytest.param(without_comments("specs/ccg.rules"), use_rules, id="ccg"),
        pytest.param(without_comments("specs/edit-distance.rules"), use_rules, id="edit-distance"),
        pytest.param(without_comments("grammars/speech.fst"), use_lattice, id="openfst"),
        pytest.param(without_comments("grammars/speech.slf"), use_lattice, id="slf"),
        pytest.param(KALDI, use_archive, id="kaldi"),
        pytest.param(SRILM, use_archive, id="srilm"),
        pytest.param(b"0\t1\tpeople\t1\t0.5\n1\t2\thear\t2\n2\t3\t<eps>\t0\n3\n", use_lattice, id="fstprint"),
        pytest.param(b"0 1 people -0.5\n1 2 hear 0\n2 3 -1 0\n3\n", use_k2, id="k2"),
        pytest.param(b"<eps> 0\npeople 1\nhear 2\n#0 3\n", use_symbols, id="symbols"),
        pytest.param(TREES, use_treebank, id="treebank"),
        *(pytest.param(text.encode(), use_other_treebank, id=name) for name, (text, _) in TREEBANKS.items()),
        pytest.param(PARAMETERS, use_parameters, id="prm"),
        pytest.param(CONFIG, use_config, id="config"),
    ],
)
def test_a_damaged_file_gives_a_result_or_a_clear_error(sample, use, tmp_path):
    path, chance, accepted, trials = tmp_path / "sample", random.Random(sample), 0, 250
    path.write_bytes(sample)
    use(path)
    for _ in range(trials):
        path.write_bytes(mutated(sample, chance))
        with contextlib.suppress(DeduceError):
            use(path)
            accepted += 1
    assert 0 < accepted < trials
