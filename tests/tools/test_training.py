import math
import os
from itertools import pairwise

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from random_grammars import Example, derived_sentences, rule_lists
from test_surprisal import ATTACHMENT

from deduce import DeduceError, Grammar, Parser, Tree, induce
from deduce.grammar.writer import write_grammar
from deduce.support import cache
from deduce.tools.training import train

CORPUS = ["john saw mary" + " with john" * (k % 6) for k in range(30)]
FILES = {"g.pcfg": ATTACHMENT, "in.txt": "\n".join(CORPUS)}


def weights(text, sentences, **options):
    (step,) = train(Grammar.from_string(text), sentences, iterations=1, **options)
    return [float(rule.weight) for rule in step.grammar.rules]


@pytest.mark.parametrize("options", [{}, {"engine": "native"}, {"rules": "earley"}], ids=str)
def test_one_iteration_gives_relative_expected_counts(options):
    found = weights(ATTACHMENT, ["john saw mary with john with mary"], **options)
    assert found == pytest.approx([1, 1 / 2.2, 1.2 / 2.2, 0.8 / 4.8, 2 / 4.8, 2 / 4.8, 1, 1, 1])


@settings(max_examples=40)
@given(st.data())
def test_the_likelihood_never_falls(data):
    rules = data.draw(rule_lists())
    sentences = data.draw(st.lists(derived_sentences(rules, "S"), min_size=1, max_size=3))
    grammar = Grammar.from_string(Example(rules, "S", []).text).normalized()
    values = [result.value for result in Parser(grammar, semiring="inside").parse_many(sentences)]
    assume(any(values) and math.inf not in values)
    steps = list(train(grammar, sentences, iterations=4, engine="python"))
    for before, after in pairwise(steps):
        assert after.used == before.used
        assert after.log_likelihood >= before.log_likelihood - 1e-7


def test_the_published_likelihoods(deduce, corpora):
    folder = corpora / "wild" / "weight-first"
    done = deduce("train", folder / "testengger.lt", "--normalize", "--input", folder / "testeng.yld", "-o", "out.pcfg")
    costs = [float(line.split()[5]) for line in done.stdout.splitlines()]
    assert (len(costs), round(costs[0], 4), round(costs[-1], 4)) == (10, 61.0128, 27.8111)
    assert costs == sorted(costs, reverse=True)


def test_the_treebank_grammar_improves(corpora):
    sentences = (corpora / "wsj" / "wsj-dev.txt").read_text().splitlines()[:5]
    first, second = train(Grammar.load(corpora / "wsj" / "wsj.pcfg"), sentences, iterations=2, jobs=2)
    assert first.used == second.used == 5 and second.log_likelihood > first.log_likelihood


def test_smoothing_and_categories_with_no_counts():
    grammar = "S -> 'a' [0.5] | 'b' [0.25] | X [0.25] | 'c' [0]\nX -> 'x' [3] | 'y' [1]\nY -> 'y' [0]"
    assert weights(grammar, ["a", "a", "b"], smoothing=0) == pytest.approx([2 / 3, 1 / 3, 0, 0, 0.75, 0.25, 0])
    assert weights(grammar, ["a", "a", "b"], smoothing=1) == pytest.approx([3 / 6, 2 / 6, 1 / 6, 0, 0.75, 0.25, 0])


def test_what_parsed_before_training_parses_after_it():
    text = "S -> 'a' [0.5] | 'b' [0.3] | 'c' [0.1] | S S [0.1] | 'd' [1e-9999] | 'e' [0]"
    *_, last = train(Grammar.from_string(text), ["a", "a a"], iterations=30, engine="python")
    trained = Grammar.from_string(write_grammar(last.grammar))
    assert [result.parsed for result in Parser(trained).parse_many([*"abcde"])] == [True] * 4 + [False]
    found = [float(rule.weight) for rule in trained.rules[:4]]
    assert found == pytest.approx([3 / 4, 3e-9 / 16, 1e-9 / 16, 1 / 4], rel=1e-6, abs=0)


def test_the_tolerance_stops_the_run():
    steps = list(train(Grammar.from_string("S -> 'a' | 'b'"), [iter("a"), "a", "b"], iterations=50, tolerance=1e-6))
    assert [step.converged for step in steps] == [False, False, True]
    assert steps[-1].log_likelihood == pytest.approx(math.log(4 / 27))


def test_the_start_symbol_and_the_recipe_are_kept(deduce, tmp_path):
    trees = ["(S (N cats) (V nap))", "(S (N cats) (V nap))", "(S (N dogs) (V bark))"]
    induced = induce(map(Tree.from_string, trees), strip=True, unknown=1)
    induced.save(tmp_path / "g.pcfg")
    done = deduce("train", "g.pcfg", "-o", "out.pcfg", "--start", "S", stdin="cats nap\nmoths nap\n")
    trained = Grammar.load(tmp_path / "out.pcfg")
    assert "over 2 of 2 sentences" in done.stdout
    assert (trained.recipe, trained.start) == (induced.recipe, "S")
    assert str(Parser(trained).parse("birds nap").tree) == "(S (N birds) (V nap))"


def test_sentences_with_no_parse_and_notes_are_reported_once(deduce):
    files = {"g.pcfg": ATTACHMENT + "P -> Pp [0.1]"}
    done = deduce("train", "g.pcfg", "-o", "o.pcfg", stdin="john saw mary\nbill saw mary\njohn\n", files=files)
    assert done.returncode == 0 and done.stdout.count("over 1 of 3 sentences") == 10
    assert done.stderr.count("left out 2 of 3 sentences") == done.stderr.count("sentence 2: unknown word: 'bill'") == 1
    lines = done.stderr.splitlines()
    assert "Pp" in done.stderr and len(lines) == len(set(lines))


@pytest.mark.parametrize("engine", ["python", "native"])
def test_the_output_does_not_depend_on_jobs(deduce, tmp_path, engine):
    command = "train", "g.pcfg", "--input", "in.txt", "--iterations", 2, "--engine", engine
    one, three = (deduce(*command, "--jobs", jobs, "-o", f"{jobs}.pcfg", files=FILES) for jobs in (1, 3))
    assert one.stdout == three.stdout != ""
    assert (tmp_path / "1.pcfg").read_text() == (tmp_path / "3.pcfg").read_text()


def test_an_interrupted_run_keeps_its_last_whole_iteration(tmp_path, monkeypatch):
    from click.testing import CliRunner

    from deduce.cli.commands.train import train as command

    saves = []

    def interrupt_the_third(_):
        saves.append(None)
        if len(saves) == 3:
            raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(os, "fsync", interrupt_the_third)
    assert (
        CliRunner().invoke(command, ["g.pcfg", "--input", "in.txt", "-o", "out.pcfg", "--engine", "python"]).exit_code
    )
    *_, second = train(Grammar.load("g.pcfg"), CORPUS, iterations=2, engine="python")
    assert Grammar.load("out.pcfg") == second.grammar
    assert sorted(os.listdir()) == ["g.pcfg", "in.txt", "out.pcfg"]


def test_the_grammars_stay_out_of_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DEDUCE_CACHE", str(tmp_path))
    monkeypatch.setattr(cache.remembered, "__defaults__", (-1.0,))  # all is worth keeping
    *_, last = train(Grammar.from_string(ATTACHMENT), CORPUS[:3], iterations=3)
    assert not list(tmp_path.glob("system-*"))
    Parser(last.grammar)
    assert list(tmp_path.glob("system-*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--iterations", "0"], "iterations must be"),
        (["--smoothing", "-1"], "smoothing must be"),
        (["--tolerance", "nan"], "tolerance must be"),
        (["-o", "in.txt"], "write somewhere else"),
        (["-o", "nowhere/out.pcfg"], "no folder nowhere"),
        (["--input", "-"], "no sentences to train on"),
        (["--start", "PP"], "no sentence can be used for training; the first: the grammar has no PP"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_mistakes_leave_the_output_alone(deduce, tmp_path, arguments, message):
    corpus = [] if "--input" in arguments else ["--input", "in.txt"]
    done = deduce("train", "g.pcfg", *corpus, "-o", "o.pcfg", *arguments, files=FILES | {"o.pcfg": "S -> old"})
    assert (done.returncode, (tmp_path / "o.pcfg").read_text()) == (2, "S -> old")
    assert message in done.stderr


def test_infinite_weight_suggests_normalising():
    with pytest.raises(DeduceError, match="infinite; use --normalize"):
        weights("S -> S | 'a'", ["a"])
    assert weights("S -> S | 'a'", ["a"], normalize=True) == pytest.approx([0.5, 0.5])


def test_a_sentence_past_max_words_is_left_out():
    (step,) = train(Grammar.from_string(ATTACHMENT), CORPUS[:2], iterations=1, max_words=3)
    assert step.used == 1
    assert "--max-words" in step.left_out[1]


def test_a_set_of_words_is_refused():
    with pytest.raises(DeduceError, match="no order"):
        weights(ATTACHMENT, [{"john", "saw", "mary"}])
