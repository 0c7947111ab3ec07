"""`deduce compare` and the function under it."""

import itertools
import json
import math
import sys
from xml.etree import ElementTree

import pytest
from attrs import evolve
from searches import ENGLISH, SENTENCES, every_engine

from deduce import DeduceError, Grammar, Lattice, Parser
from deduce.cli.plot import as_svg
from deduce.tools.comparison import combinations, compare

# A beam of 1 keeps only the likelier tag. That is right for "a", 1 bit worse for "b", and fatal for "c".
TAGS_TEXT = """
S -> A [1/2] | B [1/8] | D [3/8]
A -> 'a' [1/2] | 'b' [1/4] | 'c' [1/4]
B -> 'b' [1/2] | 'y' [1/2]
C -> 'c' [1]
D -> 'z' [1]
"""
TAGS = Grammar.from_string(TAGS_TEXT)
CORPUS = {"corpus.txt": "\n".join(SENTENCES) + "\n\n"}


def in_python_only(relation, label, start, end, cost, length):
    return json.loads("2") * cost


def records(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def texts(svg):
    return list(ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text"))


@every_engine
def test_shares_and_loss_are_those_worked_out_by_hand(engine):
    exact, narrow = compare(TAGS, ["a", "b", "c", "a a"], [{}, {"beam": 1}], engine=engine)
    assert (exact.name, exact.engine, exact.parsed, exact.best, exact.loss) == ("cky", engine, 0.75, 1, 0)
    assert (narrow.name, narrow.sentences, narrow.judged, narrow.parsed) == ("cky, beam 1", 4, 3, 0.5)
    assert (narrow.best, narrow.loss) == (pytest.approx(1 / 3), pytest.approx(0.5))


@every_engine
def test_work_is_the_sum_over_the_sentences_with_any_number_of_jobs(engine):
    settings = combinations(rules=["cky", "earley"], priority=[None, "astar"])
    rows = compare(ENGLISH, (iter(s.split()) for s in SENTENCES), settings, engine=engine, jobs=2)
    assert [row.name for row in rows] == ["cky", "cky, astar", "earley", "earley, astar"]
    for row, setting in zip(rows, settings, strict=True):
        stats = [result.stats for result in Parser(ENGLISH, engine=engine, **setting).parse_many(SENTENCES)]
        assert (row.pops, row.pushes, row.best) == (sum(s.pops for s in stats), sum(s.pushes for s in stats), 1)


def test_time_is_the_sum_of_the_results_own(monkeypatch):
    parse_many = Parser.parse_many

    def stamped(parser, sentences):
        return (evolve(r, stats=evolve(r.stats, seconds=0.25)) for r in parse_many(parser, sentences))

    monkeypatch.setattr(Parser, "parse_many", stamped)
    assert compare(TAGS, ["a", "b", "c"], [{}])[0].seconds == 0.75


def test_each_setting_is_judged_by_its_own_rules_and_start(tmp_path):
    (tmp_path / "half.rules").write_text("half += 0.5.\ngoal += lexical(_, W) * word(W, 0, 1) * half.\n")
    calls, settings = [], {"x": {}, "y": {"rules": tmp_path / "half.rules"}, "z": {"start": "B"}, "w": {"beam": 9}}
    rows = compare(TAGS, ["a", "b"], settings, progress=calls.append)
    assert [(row.name, row.judged, row.best) for row in rows] == [("x", 2, 1), ("y", 2, 1), ("z", 1, 1), ("w", 2, 1)]
    assert calls == [2 * (4 + 3)] * 14


def test_auto_puts_every_row_on_one_engine(monkeypatch, caplog):
    settings = [{"priority": "boundary", "overparse": 1}, {}]
    assert {row.engine for row in compare(ENGLISH, SENTENCES, settings)} == {"python"}
    monkeypatch.setattr("deduce.api.engines._PYTHON_STEPS", 1000)
    assert {row.engine for row in compare(ENGLISH, SENTENCES, settings)} == {"native"}
    assert {row.engine for row in compare(ENGLISH, SENTENCES, [*settings, {"priority": in_python_only}])} == {"python"}
    assert "every setting runs in Python" in caplog.text


def test_lattices_infinite_weights_and_limits(caplog):
    assert compare(Grammar.load("speech"), [Lattice.load("speech")], [{"priority": "astar"}])[0].best == 1
    (gaining,) = compare(Grammar.from_string("S -> S [2] | 'a' [1]"), ["a"], [{}])
    assert (gaining.best, gaining.loss) == (1, 0)
    (stopped,) = compare(ENGLISH, SENTENCES[:1], [{}], max_items=3)
    assert (stopped.parsed, stopped.judged, stopped.best, stopped.loss) == (0, 0, None, None)
    assert "sentence 1 is not judged, as its exact run stopped at the limit" in caplog.text


@pytest.mark.parametrize(
    ("sentences", "settings", "message"),
    [
        ("a", [{}], "one string"),
        ([], [{}], "no sentences"),
        (["a"], [], "one or more settings"),
        (["a"], {"beam": 3}, "each a dict"),
        (["a"], [{"bean": 3}], "did you mean beam"),
        (["a"], [{"semiring": "inside"}], "must be viterbi"),
        (["a"], [{"engine": "python"}, {"engine": "native"}], "both engines"),
    ],
)
def test_a_wrong_call_is_a_deduce_error(sentences, settings, message):
    with pytest.raises(DeduceError, match=message):
        compare(TAGS, sentences, settings)


def test_flags_give_their_product_and_each_config_one_more_row(deduce):
    flags = "--priority", "none,astar", "--priority=astar", "--beam", "none", "--beam", 50, "--config", "fast"
    files = CORPUS | {"own.toml": 'rules = "earley"\nbeam-delta = 9.5\ninput = "corpus.txt"\nformat = "json"'}
    assert [
        (row["name"], row["sentences"])
        for row in records(deduce("compare", "english", *flags, "--config", "own.toml", files=files))
    ] == [
        (name, 3)
        for name in (
            "cky",
            "cky, beam 50",
            "cky, astar",
            "cky, astar, beam 50",
            "fast: cky, prune 9.5, widen",
            "own: earley, beam-delta 9.5",
        )
    ]


def test_rule_files_keep_their_commas_and_may_share_a_name(deduce):
    rules = "goal += lexical(_, W) * word(W, 0, 1).\n"
    files = {"g.pcfg": TAGS_TEXT, "a,b/x.rules": rules, "x.rules": rules}
    done = deduce("compare", "g.pcfg", "a", "--rules", "a,b/x.rules", "--rules=x.rules", "--format=json", files=files)
    assert [row["name"] for row in records(done)] == ["x", "x (2)"]


def test_the_table_has_every_measure_and_warns_once(deduce):
    done = deduce("compare", "the-men-came", "--beam", "none,1", "--jobs", 2, stdin="the men came\nmen\n")
    header, exact, narrow, _, footer = (line.split() for line in done.stdout.splitlines())
    assert header == ["setting", "pops", "pushes", "seconds", "parsed", "best", "loss", "(bits)"]
    assert (exact[:3], exact[4:], narrow[-3:]) == (
        ["cky", "9", "9"],
        ["50.0%", "100.0%", "0.000"],
        ["0.0%", "0.0%", "-"],
    )
    assert " ".join(footer) == "2 sentences, on the python engine"
    assert done.stderr.count("warning") == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--beam 5,wide", "--beam takes whole numbers or none, not 'wide'"),
        ("--rules cky,", "--rules has an empty value"),
        ("--span-beam -1", "span-beam must be"),
        ("--priority inside,asta", "did you mean astar"),
        ("--rules cky,missing.rules", "cannot read missing.rules"),
        ("--config counting", "must be viterbi"),
        ("--config a.toml --config b.toml", "disagree about encoding"),
        ("--plot out.png", "must end in .svg"),
        ("--plot nowhere/out.svg", "no folder nowhere"),
    ],
)
def test_a_mistake_is_reported_before_any_work(deduce, flags, message):
    files = {"a.toml": 'encoding = "latin-1"', "b.toml": 'encoding = "cp1252"'}
    done = deduce("compare", "john-loves-mary", "John sleeps", *flags.split(), files=files)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_plot_keeps_the_users_text_as_text(deduce, tmp_path):
    pytest.importorskip("matplotlib")
    name = "_<b>&$x^2$ 語\x1b"
    done = deduce(
        "compare", "speech", "people hear", f"--config={name}.toml", "--plot=p.svg", files={f"{name}.toml": ""}
    )
    assert (done.returncode, done.stderr, "\x1b" in done.stdout) == (0, "", False)
    shown = [text.text for text in texts((tmp_path / "p.svg").read_text(encoding="utf-8"))]
    assert {"pops", "seconds", "1  cky", "2  _<b>&$x^2$ 語\\x1b: cky"} <= set(shown)


def test_points_in_one_place_get_numbers_that_do_not_touch():
    pytest.importorskip("matplotlib")
    rows = [evolve(row, pops=10**6, seconds=0.001) for row in compare(TAGS, ["a"], [{}])] * 25
    numbers = [text for text in texts(as_svg(rows)) if text.text.isdigit()]
    assert [int(text.text) for text in numbers] == [*range(1, 26)] * 2
    places = [(float(text.get("x")), float(text.get("y"))) for text in numbers]
    assert min(itertools.starmap(math.dist, itertools.combinations(places, 2))) > 11


def test_a_plot_without_matplotlib_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(DeduceError, match="pip install matplotlib"):
        as_svg(compare(TAGS, ["a"], [{}]))


def test_the_exact_run_keeps_to_max_words():
    (row,) = compare(Grammar.load("john-loves-mary"), ["John loves Mary"], [{}], max_words=2)
    assert (row.judged, row.best) == (0, None)


LATENT = """
ROOT_0 -> A_0 [0.3] | A_1 [0.3] | B_0 [0.4]
A_0 -> X_0 X_0 [1]
A_1 -> X_0 X_0 [1]
B_0 -> X_0 X_0 [1]
X_0 -> 'a' [1]
"""


def test_gold_trees_give_each_row_its_f1_in_the_treebanks_labels(deduce):
    files = {"g.pcfg": LATENT, "in.txt": "a a\na a\n", "gold": "(ROOT (A (X a) (X a)))\n" * 2}
    flags = "compare", "g.pcfg", "--input", "in.txt", "--config", "accurate", "--gold", "gold"
    assert [row["f1"] for row in records(deduce(*flags, "--format=json", files=files))] == [0, 100]
    head, best, max_rule, *_ = deduce(*flags, files=files).stdout.splitlines()
    assert [line.split()[-1] for line in (head, best, max_rule)] == ["F1", "0.00", "100.00"]
    assert "max-rule" in max_rule


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ("(ROOT (A (X a) (X a)))\n" * 2, "gold trees number 2 and the sentences 1"),
        ("(ROOT (A (X b) (X a)))", "same order"),
    ],
)
def test_gold_trees_of_other_sentences_are_a_mistake(deduce, gold, message):
    done = deduce("compare", "g.pcfg", "a a", "--gold", "gold", files={"g.pcfg": LATENT, "gold": gold})
    assert (done.returncode, message in done.stderr) == (2, True)
