"""Each tool, on each shipped system that reads no grammar."""

import json
import math
import re
from itertools import pairwise

import numpy as np
import pytest
from attrs import evolve
from in_process import run
from programs import PROGRAMS, on_programs

from deduce import Facts, Rules
from deduce.support.files import shipped

every_program = on_programs()


def records(*arguments):
    done = run(*arguments, "--format", "json")
    assert not done.error
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_every_shipped_system_that_reads_no_grammar_is_here():
    def reads_grammar(path):
        rules = Rules.load(path).program().rules
        return any(atom.relation == "start" for rule in rules for atom in rule.body)

    assert {name for name, path in shipped(".rules").items() if not reads_grammar(path)} == PROGRAMS.keys()


@every_program
def test_a_trace_leads_to_the_goal_and_gives_the_best_value(program, tmp_path):
    (traced,), best = records("trace", program.name, *program.flags(tmp_path)), program.parse()
    assert traced["log_value"] == pytest.approx(best.log_value)
    pushed, popped = ({step["item"] for step in traced["steps"] if step["action"] == a} for a in ("push", "pop"))
    assert {"goal"} < popped <= pushed


@every_program
def test_an_explanation_is_of_the_best_proof(program, tmp_path):
    flags = program.flags(tmp_path)
    shown = run("explain", program.name, *([program.given, *flags[:-2]] if program.facts else flags)).stdout
    bits = float(re.match(r"goal +(\S+) bits", shown)[1])
    assert bits == pytest.approx(-program.parse().log_value / math.log(2), abs=0.005)
    assert shown == program.parser().explain(program.given) + "\n"


@every_program
def test_a_comparison_shows_what_a_beam_saves(program, tmp_path):
    exact, narrow = records("compare", program.name, *program.flags(tmp_path), "--beam", "none,1")
    assert (exact["name"], exact["judged"], exact["best"]) == (program.name, 1, 1)
    assert narrow["pops"] < exact["pops"]


def test_a_comparison_takes_more_rule_files_and_configs(tmp_path):
    (tmp_path / "narrow.toml").write_text("beam = 1")
    (tmp_path / "copy.rules").write_bytes(shipped(".rules")["hmm"].read_bytes())
    flags = *PROGRAMS["hmm"].flags(tmp_path), "--rules", tmp_path / "copy.rules", "--config", tmp_path / "narrow.toml"
    assert [row["name"] for row in records("compare", "hmm", *flags)] == ["hmm", "copy", "narrow: hmm, beam 1"]


def nudged(program, step):
    """Gives each fact's text, and the log total once its log weight has grown by the step."""
    if program.facts:
        weights = Facts.load(program.name).weights
        for fact in weights:
            lines = (f"{text} += {float(w) * math.exp(step * (text == fact))!r}.\n" for text, w in weights.items())
            yield fact, program.parse(facts=[Facts.from_string("".join(lines))], semiring="inside").log_value
        return
    parser = program.parser(semiring="inside")
    for name, array in program.given.arrays.items():
        for index in np.ndindex(array.shape) if array.dtype.kind == "f" else ():
            (changed := array.copy())[index] += step
            given = evolve(program.given, arrays=program.given.arrays | {name: changed})
            yield f"{name}({', '.join(map(str, index))})".removesuffix("()"), parser.parse(given).log_value


@every_program
def test_a_facts_expected_count_is_the_derivative_of_the_total(program):
    result, step = program.parse(semiring="inside", fact_counts=True), 1e-7
    slopes = {fact: (log - result.log_value) / step for fact, log in nudged(program, step)}
    assert result.fact_counts == pytest.approx({fact: s for fact, s in slopes.items() if s > 1e-7}, abs=1e-5)
    assert result.fact_counts


@pytest.mark.slow
@on_programs("hmm", "dmv", "chain", "dependencies")  # each kernel takes seconds to compile
def test_the_native_engine_reads_the_same_from_its_chart(program):
    asked = {"fact_counts": True, "marginals": program.parser().plan.has_structure}
    python, native = program.parse(**asked), program.parse(**asked, engine="native")
    assert (native.engine, native.tree, native.annotation) == ("native", python.tree, python.annotation)
    for name in "fact_counts", "arc_marginals", "tag_marginals":
        assert (getattr(native, name) or {}) == pytest.approx(getattr(python, name) or {})


@every_program
def test_training_raises_the_likelihood_and_writes_what_it_found(program, tmp_path):
    """A system with no %sum line is trained under the one that the error suggests."""
    rules, flags, output = program.name, list(program.flags(tmp_path)), tmp_path / "trained"
    if rules == "edit-distance":  # its shipped facts are each alone in a sum
        flags[2:4] = ["--fill"]
    if not program.facts and (error := run("train", rules, *flags, "-o", output).error):
        text, rules = shipped(".rules")[rules].read_text(encoding="utf-8"), tmp_path / "summed.rules"
        rules.write_text(text + re.search("%sum \\w+\\(.*", error)[0] + "\n", encoding="utf-8")

    def costs(iterations):
        done = run("train", rules, *flags, "-o", output, "--iterations", iterations)
        return [float(cost) for cost in re.findall(r"-ln P = (\S+) over 1 of 1", done.stdout)]

    found = costs(4)
    assert all(later <= earlier for earlier, later in pairwise(found))
    assert found[3] < found[0] or program.name == "spans"  # where each span's labels sum to 1, the total is fixed
    assert costs(3) == found[:3]
    given = ["--facts", output, *flags[-2:]] if program.facts else ["--arrays", output, *flags[-2:]]
    (result,) = records("run", rules, *given, "--engine", "python", "--semiring", "inside")
    assert -result["log_value"] == pytest.approx(found[3], abs=1e-6)


@on_programs(*(name for name, program in PROGRAMS.items() if program.facts))
def test_each_word_is_in_a_tree_once(program):
    result = program.parse(kbest=5, samples=5, seed=0, decode="max-recall")
    for tree in result.tree, *result.samples, *(tree for _, tree in result.kbest):
        assert sorted(tree.leaves()) == sorted(word for word in program.words if word != "/")
