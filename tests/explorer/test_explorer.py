"""The explorer's command, and the data in its page. test_explorer_in_browsers.py has what the page shows."""

import math

import numpy as np
import pytest
from explored import SYSTEMS, TELESCOPE, data_of, example_of, page_of_system, parser_of
from programs import PROGRAMS

from deduce import DeduceError, Distribution
from deduce.explorer import explore


@pytest.mark.slow_for(options=[{"rules": "earley"}], engine=["native"])
@pytest.mark.parametrize("engine", ["python", "native"])
@pytest.mark.parametrize("options", [{"beam": 12}, {"rules": "earley"}, {"span_beam": 3, "priority": "width"}], ids=str)
def test_frames_agree_with_the_trace(options, engine):
    parser = parser_of(engine=engine, **options)
    result, (run,) = parser.trace(TELESCOPE), data_of(explore(parser, TELESCOPE))["agenda"]["runs"]
    pops = [step for step in result.steps if step.action == "pop"]
    popped = [run["entries"][frame["popped"][0]] for frame in run["frames"][1:]]
    assert [divmod(cell, 8) for _, _, cell, _, _ in popped] == [tuple(step.span) for step in pops]
    assert [cost for *_, cost, _ in popped] == pytest.approx([step.cost for step in pops], abs=0.0501)
    if "span_beam" not in options:  # which may drop the first entry in place of popping it
        assert [run["entries"][frame["waiting"][0]] for frame in run["frames"][:-1]] == popped
    assert sum(sum(frame["changes"][3::4]) for frame in run["frames"]) == result.stats.pruned


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["cky", "earley", "bottom-up"])
def test_both_engines_show_the_same_chart(rules):
    def proofs(engine):
        items = data_of(explore(parser_of(rules=rules, engine=engine), "I saw the man"))["chart"]["items"]
        return {
            item["text"]: (item["inside"], item["outside"], sorted(item["proof"]["facts"]))
            for item in items
            if "cell" in item
        }

    assert proofs("native") == proofs("python")


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_shipped_system_has_its_own_values(system):
    (parser, given), data = example_of(system), data_of(page_of_system(system))
    best, total = parser.parse(given).log_value, parser.forest(given).items()["goal"].log_inside
    assert [data["parses"][0]["weight"], data["chart"]["total"]] == pytest.approx([best, total], abs=1e-5)
    assert data["agenda"]["runs"][0]["best"]["weight"] == pytest.approx(best, abs=1e-5)
    assert data["parses"][0]["cells"]


@pytest.mark.parametrize("engine", ["python", "auto"])
def test_an_arrays_entries_have_the_marginals_of_a_distribution(engine):
    example = PROGRAMS["chain"].given
    page = explore(PROGRAMS["chain"].parser(engine=engine), arrays=example.arrays, length=example.length)
    posteriors = {item["text"]: item.get("posterior") for item in data_of(page)["chart"]["items"]}
    for name, marginals in Distribution("chain", example.arrays, example.length).marginals.items():
        shown = [posteriors[f"{name}{index}"] for index in np.ndindex(marginals.shape)]
        assert shown == pytest.approx(marginals.ravel(), rel=1e-4)


def test_the_command_takes_two_priorities_and_the_options_of_parse(deduce):
    options = "--priority", "fifo", "--priority", "per-word", "--config", "counting", "--kbest", "1", "--entropy"
    data = data_of(deduce("explore", "the-men-came", "the men came", *options).stdout)
    assert [run["name"] for run in data["agenda"]["runs"]] == ["fifo", "per-word"]
    assert (data["value"], len(data["parses"]), data["tables"][0][0]) == ("2", 1, "Entropy")


def test_the_command_takes_facts_or_arrays_in_place_of_a_grammar(deduce, tmp_path):
    assert data_of(deduce("explore", "hmm", "they can fish", "--facts", "hmm").stdout)["totals"]["count"] == "5"
    np.savez(tmp_path / "scores.npz", emit=np.zeros((3, 2)), move=np.zeros((2, 2)))
    data = data_of(deduce("explore", "chain", "--arrays", "scores.npz", "--length", "3").stdout)
    assert (data["totals"]["count"], data["chart"]["total"]) == ("8", pytest.approx(math.log(8), abs=1e-5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["John", "loves"], "one sentence"),
        ([], "one sentence"),
        (["John", "--priority", "fifo", "--priority", "nope"], "unknown priority"),
        (["John", *["--priority", "fifo"] * 3], "at most 2"),
        (["John " * 121], "at most 120 words"),
        (["John loves Mary", "--max-items", "2"], "--max-items raises it"),
        (["John", "-o", "no/page.html"], "cannot write"),
    ],
)
def test_mistakes(deduce, arguments, message):
    done = deduce("explore", "john-loves-mary", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_priorities_are_a_list():
    with pytest.raises(DeduceError, match="a list"):
        explore(parser_of(), TELESCOPE, "astar")
