"""`LanguageModel.start()`, and the columns that it gives `deduce surprisal`."""

import math
import runpy
import subprocess
import sys
from itertools import accumulate
from pathlib import Path

import forked
import pytest
from hypothesis import assume, given, settings
from random_grammars import examples
from test_surprisal import ATTACHMENT, both_engines, model, table

from deduce import DeduceError, Grammar, LanguageModel, Parser, Pattern

EXAMPLES = Path(__file__).parents[2] / "examples"
# Each has finitely many trees, and the words of a prefix.
FINITE = {
    "ambiguous": ("S -> A B [0.6] | 'a' B B [0.3]\nA -> 'a' [0.5] | [0.2] | 'a' 'b' [0.3]\n"
                  "B -> 'b' [2] | A [1]", "a b b"),
    "features": ("S -> N[n=?n] V[n=?n] [1]\nN[n=1] -> 'a' [0.3] | 'b' [0.7]\nN[n=2] -> 'a' [1]\nV[n=1] -> 'x' [1]\n"
                 "V[n=2] -> 'x' [0.5] | 'y' [0.5]", "a x"),
    "operators": ("S -> 'a' ('b' [0.5] | C [0.5]) 'c'? [1]\nC -> 'b' [0.1] | 'b' 'c' [0.9]", "a b c"),
}  # fmt: skip


def states(language, words):
    return list(accumulate(words, lambda state, word: state.advance(word), initial=language.start()))


def derivations(grammar, form):
    """Yields the words and the weight of each."""
    if not form:
        yield (), 1.0
    elif not isinstance(form[0], str):
        yield from (((form[0].text, *words), weight) for words, weight in derivations(grammar, form[1:]))
    else:
        for rule in (rule for rule in grammar.rules if rule.category == form[0]):
            below = derivations(grammar, (*rule.body, *form[1:]))
            yield from ((words, weight * float(rule.weight)) for words, weight in below)


@pytest.mark.slow
@both_engines
@pytest.mark.parametrize("name", FINITE)
def test_a_state_agrees_with_a_list_of_all_derivations(engine, name):
    grammar = Grammar.from_string(FINITE[name][0])
    every = list(derivations(grammar, [grammar.start]))
    for state in states(LanguageModel(grammar, engine=engine), FINITE[name][1].split()):
        own = [(words, weight) for words, weight in every if words[: state.length] == state.words]
        total, following = sum(weight for _, weight in own), {}
        for words, weight in own:
            word = (*words, None)[state.length]
            following[word] = following.get(word, 0) + weight / (total if state.length else 1)
        assert state.log_prefix == pytest.approx(math.log(total) if state.length else 0)
        assert dict(state.next_words()) == pytest.approx(following)
        assert state.entropy == pytest.approx(-sum(weight / total * math.log2(weight / total) for _, weight in own))
        assert sum(math.exp(log) for log, _ in state.best(1000)) == pytest.approx(total)


@settings(max_examples=25)
@given(example=examples())
def test_a_state_has_the_values_of_its_prefix_parsed_whole(example):
    grammar = Grammar.from_string(example.text).normalized()
    assume(not any(0 < rule.weight < 1e-6 for rule in grammar.rules))  # its siblings could make a cycle of all but 1
    options = {"rules": "prefix", "semiring": "inside", "engine": "python"}
    prefixes, upcoming = (Parser(grammar, query=query, **options) for query in ("prefix(0, K)", "upcoming(W, 0, K)"))
    native, python = (states(LanguageModel(grammar, engine=e), example.sentence) for e in ("native", "python"))
    for state, defined in zip(native[1:], python[1:], strict=True):
        weight = prefixes.parse(state.words).answers.get(f"prefix(0, {state.length})", 0)
        assert math.exp(state.log_prefix) == pytest.approx(weight, rel=1e-8, abs=0)
        assert state.entropy == pytest.approx(defined.entropy, rel=1e-6, abs=1e-9, nan_ok=True)
        if weight:
            whole = upcoming.parse(state.words)
            (words, ends), weights = whole.answers.to_columns()
            expected = {
                w: own / weight for w, end, own in zip(words, ends, weights, strict=True) if end == state.length
            }
            assert dict(state.next_words()) == pytest.approx(
                expected | ({None: whole.value / weight} if whole.parsed else {})
            )


@pytest.mark.slow
@both_engines
def test_entropy_through_cycles(engine):
    """What follows `a` is a geometric number of `a`s, each of which has had a geometric number of unary steps."""
    first, second = states(model("S -> S A [0.5] | A [0.5]\nA -> A [0.5] | 'a' [0.5]", engine=engine), "a")
    assert [first.entropy, second.entropy] == pytest.approx([2 + 2 * 2, 2 + 2 * 2])
    assert states(model("S -> S S [0.5] | 'a' [0.5]", engine=engine), "a")[-1].entropy == math.inf
    near = states(model("S -> S [0.9999999] | 'a' [0.0000001]", engine=engine), "a")[-1]
    assert near.entropy == pytest.approx(-(0.9999999 * math.log2(0.9999999) + 1e-7 * math.log2(1e-7)) * 1e7, rel=1e-6)


@both_engines
def test_the_last_entropy_is_that_of_the_parses(engine):
    sentence, grammar = "john saw mary with john with mary", Grammar.from_string(ATTACHMENT)
    rows = LanguageModel(grammar, engine=engine).surprisals(sentence, entropy=True)
    assert rows[-1].entropy == pytest.approx(Parser(grammar).forest(sentence).entropy())
    assert (rows[3].entropy > rows[2].entropy, rows[3].entropy_reduction) == (True, 0)
    assert rows[2].entropy_reduction == pytest.approx(1)


@both_engines
def test_an_impossible_word(engine):
    *_, dead, after = states(model(ATTACHMENT, engine=engine), ["john", "bill", "saw"])
    assert (dead.log_prefix, dead.surprisal, dead.best(2)) == (-math.inf, math.inf, [])
    assert math.isnan(after.surprisal) and math.isnan(dead.entropy)
    with pytest.raises(DeduceError, match="no sentence of the grammar begins with 'john bill'"):
        dead.next_words()


@both_engines
def test_patterns_classes_and_tags(engine):
    first, second = states(model("S -> /[0-9]+/ 'x' [0.5] | '7' 'y' [0.25] | 'z' [0.25]", engine=engine), "7")
    assert [type(key) for key in first.next_words()] == [Pattern, str, str]
    assert dict(second.next_words()) == pytest.approx({"x": 2 / 3, "y": 1 / 3})
    induced = "%induced v1 unknown=1\nS -> 'The' N [1]\nN -> 'man' [0.2] | '<unk:lower>' [0.8]"
    assert states(model(induced, engine=engine), ["The", "xqzzyv"])[-1].log_prefix == pytest.approx(math.log(0.8))
    tagged = model(
        "S -> N [0.25] | V 'up' [0.75]\nN -> 'fish' [1]\nV -> 'fish' [1]", engine=engine, tagged=True
    ).start()
    assert [math.exp(tagged.advance(token).log_prefix) for token in ("fish/V", "fish")] == pytest.approx([0.75, 1])
    assert str(tagged.advance("fish/V").best()[0][1]) == "(S (V fish) up)"


@both_engines
def test_partial_analyses(engine):
    language = model("S -> NP 'and' S [0.5] | NP 'ran' [0.5]\nNP -> NP 'too' [0.2] | 'we' [0.8]", engine=engine)
    (_, root), (log, tree) = (state.best()[0] for state in states(language, ["we", "and"])[::2])
    assert (str(root), str(tree), math.exp(log)) == ("(S)", "(S (NP we) and (S))", pytest.approx(0.4))
    assert str(tree.rule).startswith("S -> NP 'and' S") and tree.children[-1].rule is None
    assert [str(tree) for _, tree in language.start().advance("we").best(3)[2:]] == ["(S (NP (NP we) too) and (S))"]
    with pytest.raises(DeduceError, match="whole number"):
        language.start().best("3")


@pytest.mark.parametrize("least", ["1e-5", "1e-400"])
def test_many_next_words_read_as_few_do(least):
    words = " | ".join(f"'w{k}' [0.02]" for k in range(49))
    text = f"S -> 'a' W [1]\nW -> {words} | 'rare' [{least}] | [0.5]"
    many, few = (model(text, engine=engine).start().advance("a").next_words() for engine in ("native", "python"))
    assert list(many) == list(few) == many.to_columns()[0].tolist() == few.to_columns()[0].tolist()
    assert [float(many[key] / few[key]) for key in few] == pytest.approx([1] * 51)
    assert many.to_columns()[1].tolist() == list(many.values()) and "a" not in many and many.get("other") is None


def test_next_words_goes_on_from_any_earlier_call():
    language, prefixes = model(ATTACHMENT, engine="native"), ["john", "john saw mary", "mary saw", "mary", ""]
    assert list(map(language.next_words, prefixes)) == [
        pytest.approx(model(ATTACHMENT).next_words(p)) for p in prefixes
    ]


def test_the_extra_columns(deduce):
    text = "S -> 'we' 'did' NOT [1]\nNOT -> \"n't\" '.' [0.75] | '.' [0.25]"
    flags = "--entropy", "--next", 2, "--best-prefix"
    rows = table(deduce("surprisal", "g.pcfg", "We didn't.", "we we", *flags, files={"g.pcfg": text}))
    assert list(rows[0])[5:] == ["note", "entropy", "entropy_reduction", "next_words", "best_prefix", "typed_word"]
    assert [" | ".join(list(row.values())[6:]) for row in rows] == [
        "0.8112781245 | 0 | did 1 | (S we did (NOT)) | 1",
        "0.8112781245 | 0 | n't 0.75 . 0.25 | (S we did (NOT)) | 2",
        "0 | 0.8112781245 | . 1 | (S we did (NOT n't .)) | 2",
        "0 | 0 | </s> 1 | (S we did (NOT n't .)) | 2",
        "0 | 0 |  | (S we did (NOT n't .)) | ",
        "0.8112781245 | 0 | did 1 | (S we did (NOT)) | 1",
        "nan | nan |  |  | 2",
        "nan | nan |  |  | ",
    ]


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_rows_are_written_before_the_next_sentence_is_read(tmp_path, jobs):
    (tmp_path / "g.pcfg").write_text(ATTACHMENT)
    command = [*forked.command(), "surprisal", tmp_path / "g.pcfg", "--engine", "native", "--jobs", jobs]
    with subprocess.Popen([*command, "--input-format", "text"], stdin=-1, stdout=-1, text=True) as process:
        for lines in (3, 2, 2):
            print("john", file=process.stdin, flush=True)
            assert "</s>" in [process.stdout.readline() for _ in range(lines)][-1]


@pytest.mark.slow
def test_the_garden_path(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["garden_path.py", str(tmp_path / "plot.svg")])
    runpy.run_path(str(EXAMPLES / "garden_path.py"), run_name="__main__")
    *_, said, before, after = capsys.readouterr().out.splitlines()
    assert "'fell'" in said and "RRC" not in before and "RRC" in after
    assert "<svg" in (tmp_path / "plot.svg").read_text()


@pytest.mark.slow
def test_sampling_under_a_constraint(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["constrained_sampling.py", "english", "telescope", "8"])
    runpy.run_path(str(EXAMPLES / "constrained_sampling.py"), run_name="__main__")
    sentences = [line.split()[1:] for line in capsys.readouterr().out.splitlines()]
    parser = Parser(Grammar.load("english"))
    assert sentences and all(len(s) == 8 and "telescope" in s and parser.parse(s).parsed for s in sentences)
