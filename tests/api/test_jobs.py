import json
import pickle
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest
from attrs import evolve

from deduce import DeduceError, Grammar, Parser, Sampler, Tree
from deduce.api import engines

GRAMMAR = Grammar.load("english")
both_engines = pytest.mark.parametrize("engine", ["python", "native"])


@pytest.fixture(scope="module")
def sentences():
    sampler = Sampler(GRAMMAR, seed=1, max_nodes=50)
    return [" ".join(sampler.draw().leaves()) for _ in range(60)] + ["no such words", "the the"]


def untimed(results):
    return [evolve(result, stats=evolve(result.stats, seconds=0)) for result in results]


@pytest.mark.slow
@both_engines
@pytest.mark.parametrize(
    "options",
    [{"kbest": 3}, {"semiring": "counting"}, {"semiring": "inside", "rule_counts": True, "samples": 2, "seed": 1}],
    ids=["kbest", "counting", "posterior"],
)
def test_results_do_not_depend_on_jobs(sentences, engine, options):
    one, four = (untimed(Parser(GRAMMAR, engine=engine, jobs=n, **options).parse_many(sentences)) for n in (1, 4))
    assert one == four
    assert [result.input for result in four] == sentences


def test_auto_changes_engine_at_the_same_sentence(sentences, monkeypatch):
    monkeypatch.setattr(engines, "_PYTHON_STEPS", 3000)
    one, four = (untimed(Parser(GRAMMAR, jobs=n).parse_many(sentences)) for n in (1, 4))
    assert one == four
    assert (four[0].engine, four[-1].engine) == ("python", "native")


@pytest.mark.slow
@both_engines
def test_threads_share_one_parser(sentences, engine):
    alone, shared = (Parser(GRAMMAR, engine=engine, marginals=True) for _ in range(2))
    with ThreadPoolExecutor(6) as pool:
        assert untimed(pool.map(shared.parse, sentences * 2)) == untimed(map(alone.parse, sentences * 2))


@pytest.mark.parametrize("jobs", [1, 3])
def test_each_result_comes_before_the_next_input_is_needed(sentences, jobs):
    answered = threading.Semaphore(0)

    def conversation():
        for sentence in sentences[:8]:
            yield sentence
            assert answered.acquire(timeout=60)

    heard = []
    for result in Parser(GRAMMAR, engine="python", jobs=jobs).parse_many(conversation()):
        heard.append(result.input)
        answered.release()
    assert heard == sentences[:8]


def test_endless_input_is_read_only_a_little_ahead(sentences):
    read = count()
    results = Parser(GRAMMAR, engine="python", jobs=2).parse_many(sentences[0] for _ in read)
    assert len(list(islice(results, 20))) == 20
    results.close()
    assert next(read) < 100


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_bad_sentence_is_raised_in_its_turn(sentences, jobs):
    results = Parser(GRAMMAR, engine="python", jobs=jobs).parse_many([*sentences[:9], 42, *sentences])
    assert [result.input for result in islice(results, 9)] == sentences[:9]
    with pytest.raises(DeduceError, match="a sentence is a string"):
        next(results)


def test_the_command_prints_all_that_comes_before_a_bad_line(deduce, sentences):
    files = {"in.txt": "\n".join(sentences).encode() + b"\ncaf\xe9\nthe man\n"}
    command = "parse", "english", "--input", "in.txt", "--format", "json", "--engine", "python", "--jobs"
    one, three = (deduce(*command, jobs, files=files) for jobs in (1, 3))
    assert [json.loads(line)["input"] for line in three.stdout.splitlines()] == sentences
    assert re.sub('"seconds": [^}]*', "", one.stdout) == re.sub('"seconds": [^}]*', "", three.stdout)
    assert three.returncode == 2 and f"in.txt:{len(sentences) + 1}:4" in three.stderr


def test_a_very_deep_tree_survives_pickling():
    tree = Tree("A", ("(", Tree("")))
    for _ in range(20_000):
        tree = Tree("S", (tree, "a", Tree("E")))
    assert pickle.loads(pickle.dumps(tree)) == tree
