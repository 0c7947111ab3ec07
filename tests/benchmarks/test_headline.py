"""The command that prints the README's table, on a tiny treebank, and the C that it races."""

import math
import re
import shutil
import sys
from importlib import import_module

import manual
import pytest

TREE = """( (S (NP-SBJ (PRP$ her) (NN dog)) (VP (VBD ate) (NP (CD 1\\/2)) (NP (-NONE- *)) (PP (IN in) (NP (NN {}))))
  (. .)) )"""
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(manual.ROOT / "benchmarks")
    monkeypatch.delenv("DEDUCE_CORPORA", raising=False)
    return import_module


@pytest.fixture
def headline(benchmark, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["headline.py", *map(str, arguments)])
        benchmark("headline").main()
        table, notes = capsys.readouterr()
        return [line.strip("| ").split(" | ") for line in table.splitlines()[2:]], notes

    return run


@pytest.fixture
def tiny(tmp_path):
    """Every other tree has a word that is seen only there."""
    (tmp_path / "treebank").mkdir()
    for number in range(1, 190):
        tree = TREE.format("town" if number % 2 else f"town{number}")
        (tmp_path / "treebank" / f"wsj_{number:04}.mrg").write_text(tree, encoding="utf-8")
    return tmp_path


@needs_cc
def test_the_c_parses_the_held_out_sentences_under_both_grammars(benchmark, tiny):
    pytest.importorskip("nltk")
    benchmark("corpus").write_corpus(tiny, tiny, with_markov=True)
    data = benchmark("corpus").Data(tiny, tiny)
    assert data.lines == ["her dog ate 1\\/2 in UNK .", "her dog ate 1\\/2 in town ."] * 5
    nouns = [1 / 2 * 89 / 358, 1 / 2 * 90 / 358] * 5
    # An NP is of three kinds, which its parent tells apart.
    assert data.expected("wsj", "viterbi") == pytest.approx([math.log(chance / 27) for chance in nouns])
    assert data.expected("wsj-markov", "viterbi") == pytest.approx(list(map(math.log, nouns)))


@needs_cc
def test_the_table_has_a_row_for_each_peer_and_names_one_that_is_missing(headline, tiny, monkeypatch):
    pytest.importorskip("nltk")
    monkeypatch.setitem(sys.modules, "pywrapfst", None)
    rows, notes = headline("--data", tiny, "c", "openfst", "nltk")
    assert [row[1] for row in rows] == ["C written for the one job", "NLTK's `ViterbiParser`"]
    assert all(re.fullmatch(r"[\d.,]+ × (faster|slower)", row[4]) for row in rows)
    assert "openfst is left out: it needs pynini" in notes


def test_says_how_to_get_the_treebank(benchmark, tmp_path, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("nltk").data, "path", [str(tmp_path)])
    with pytest.raises(benchmark("baselines").Missing, match=r"python -m nltk\.downloader treebank"):
        benchmark("corpus").write_corpus(None, tmp_path, with_markov=False)


def test_a_loss_is_shown_as_plainly_as_a_win(benchmark):
    headline = benchmark("headline")
    row = headline.Row("job", "peer", None)
    assert headline.row_text(row, 0.0004, 12.34) == "| job | peer | 12 s | 0.40 ms | 31,000 × faster |"
    assert headline.row_text(row, 0.3, 0.1) == "| job | peer | 100 ms | 300 ms | 3.0 × slower |"


@needs_cc
@pytest.mark.slow
def test_each_program_in_c_has_the_values_of_its_rule_file(benchmark):
    from deduce import Distribution

    for name in benchmark("baselines").WORKLOADS:
        program = benchmark("arrays").Program(name, batch=2)
        distribution = Distribution(program.rules, program.arrays, program.length)
        assert distribution.log_partition == pytest.approx(program.in_c("log_partition")[0], rel=1e-9)
