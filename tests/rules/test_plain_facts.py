"""Plain facts are read into tables. The reader of rules, given the whole file, is the definition."""

import math
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deduce import Facts, Parser, Rules, train
from deduce.errors import SourceError
from deduce.rules import checks, plan
from deduce.rules.assembly import read_excerpt
from deduce.rules.plan import Plan
from deduce.rules.reader import read_program
from deduce.rules.syntax import Excerpt
from deduce.support.files import shipped, tidied

PATHS = "%facts edge(From, To)\npath(A, B) += edge(A, B).\npath(A, C) += path(A, B) * edge(B, C).\ngoal += path(_, _)."

NAMES = ["edge", "edge", "é_1", "Édge", "not", "if", "e5"]
CONSTANTS = ["0", "7", "-3", "007", "-0", "1000000000", '"a"', '""', '"a, b). # %"', r'"\"\\\n"', '"e\u0301"', '"7"']
ODD_CONSTANTS = ["1000000001", "- 3", "X", "_", "f(1)", "“a.”", '"a', '"\0"', '"\udcff"', "1.5", "a", "", "٣", "1_0"]
WEIGHTS = ["1", "0", "0.50", "-2", ".5", "1e-3", "1/3", "1 /\n2.5", "50%", "0,5", "2.3e-308", "0.1234567890123456789"]
ODD_WEIGHTS = ["1e-400", "1e400", "1e99999", "1/0", "1,000", "2 * 3", "5 %", "1.", "edge(1, 2)", "nan", "1 if", ""]
SPACES = ["", "", "", " ", "\t", "\n", "\r\n", "\r", "\xa0", "\x1c"]
GAPS = [*SPACES, "\n", '# a. "\n', "% b.\n", "%%\n", "%edge(1, 2).\n", "% facts. a.\n", "%so a. b.\n"]
SCRAPS = ["%facts edge(A, B)", "%facts\n", "%tree", "%fact e(A)\n", "%arc e(A).", "% Facts: e(A)\n", '%include "a"']
SCRAPS += ["%import(a)\n", "%semiring: a\n", "n:", "a +=", "a if", ".", "5", '"', "”", "%", "#", "\ufeff", "a(", ","]


@st.composite
def facts_text(draw, constants, weights, gaps):
    def pick(choices):
        return draw(st.sampled_from(choices))

    text = ""
    for _ in range(draw(st.integers(0, 6))):
        tokens = [pick(NAMES)]
        if arguments := [pick(constants) for _ in range(draw(st.integers(0, 3)))]:
            tokens += ["(", *[token for argument in arguments for token in (",", argument)][1:], ")"]
        elif draw(st.booleans()):
            tokens += ["(", ")"]
        if draw(st.booleans()):
            tokens += ["+=", pick(weights)]
        text += pick(gaps) + "".join(token + pick(SPACES) for token in tokens) + "."
    return text + pick(gaps)


def outcome(work):
    try:
        return work()
    except SourceError as error:
        return error.diagnostics


def spelt(rules):
    """Decimals are equal however many zeros they were written with."""
    return [(rule, [str(weight.number) for weight in rule.weights]) for rule in rules]


def assert_read_alike(text):
    def parts(program):
        return spelt(program.rules), program.patterns, program.declared, program.arrays

    quick = outcome(lambda: parts(read_excerpt(Facts.from_string(text).whole())))
    assert quick == outcome(lambda: parts(read_program(text, "<facts>")))


@settings(max_examples=300)
@given(facts_text(CONSTANTS, WEIGHTS, GAPS))
def test_plain_facts_are_read_as_the_reader_of_rules_reads_them(text):
    assert_read_alike(text)
    for table in Facts.from_string(text).reading().tables:
        written = [table.weight(row) for row in range(table.length)]
        floats = [None if math.isnan(weight) else weight for weight in table.weights or [math.nan] * table.length]
        assert floats == [None if weight is None else float(weight) for weight in written]


@pytest.mark.slow
@settings(max_examples=600)
@given(facts_text(CONSTANTS * 6 + ODD_CONSTANTS, WEIGHTS * 2 + ODD_WEIGHTS, GAPS * 5 + SCRAPS))
def test_any_text_gives_the_same_statements_or_the_same_errors(text):
    assert_read_alike(text)


@pytest.mark.parametrize("scrap", SCRAPS)
@pytest.mark.parametrize("gap", ["", " ", "\n"])
def test_what_follows_a_scrap_is_not_taken_for_a_fact(scrap, gap):
    assert_read_alike(f"edge(1, 2).{gap}{scrap}{gap}edge(3, 4) += 5.{gap}edge(5, 6).\nedge(7, 8).")


def plan_parts(made):
    """The numbers of clauses are left out, since they count the facts before them."""
    clauses = [(c.slots[:-1], c.head, c.body, c.negations) for c in made.static.clauses + made.dynamic.clauses]
    facts = Counter(fact for fact in made.facts if made.relations[fact.relation].name != "%weight")
    return made.relations, clauses, facts, made.unused, made.relations_of_facts


def assert_planned_alike(rules, *texts):
    files = [Facts(text, f"{number}.facts") for number, text in enumerate(texts)]
    whole = tuple(Excerpt(file.file, file.text, tidied(file.text)) for file in files)
    slow = outcome(lambda: plan_parts(plan._plan(Rules(rules, "<rules>"), whole, None, "").plan))
    assert outcome(lambda: plan_parts(Plan.from_string(rules, facts=files))) == slow


PROGRAMS = [
    "goal += a(X, Y) * b(Y, X).",
    "%facts a(X, Y)\n%facts b(X, Y)\ngoal += a(X, _) if not b(X, _).",
    "a(X, Z) += a(X, Y) * b(Y, Z).\ngoal += a(_, _).",
    "%facts b(X, Y)\ngoal += a(W, I) * word(W, I, _) * b(C, _) * start(C).",
    "%facts b(X, Y)\nc(X) += word(X, _, _).\nc(X) += start(X).\ngoal += c(X) * a(X, _).\nd += b(_, _).",
    "a(I, J) += word(_, I, J).\ngoal += a(I, J) * b(I, J) * a(I).",
    "%arc a(Head, Dependent)\n%facts b(X, Y)\ngoal += a(I, J) * b(_, _) if I < J.",
]
ARGUMENTS = st.sampled_from(["1, 2"] * 12 + ["2, 3", '"x", 1', '"y", 2'] * 4 + ['1, "x"', "f(1), 2", "1"])
LINES = st.builds("{}({}){}.\n".format, st.sampled_from("aab"), ARGUMENTS, st.sampled_from(["", " += 2", " += 1e-400"]))


@pytest.mark.slow
@settings(max_examples=300)
@given(st.sampled_from(PROGRAMS), st.lists(LINES, min_size=2, max_size=20), st.integers(0, 20))
def test_a_plan_with_tables_has_the_same_facts_and_errors_as_one_without(rules, lines, cut):
    assert_planned_alike(rules, "".join(lines[:cut]), "".join(lines[cut:]))


@pytest.mark.parametrize("name", shipped(".facts"))
def test_shipped_facts_are_planned_alike(name):
    assert_planned_alike(Rules.load(name).text, Facts.load(name).text)


@pytest.mark.parametrize("count", [8, 9, 50])
def test_only_a_few_facts_of_a_derived_relation_become_clauses(count):
    text = "".join(f"path({n}, {n}) += 2.\n" for n in range(count))
    assert_planned_alike(PATHS, text)
    assert bool(Plan.from_string(PATHS, facts=[Facts.from_string(text)]).fact_tables) == (count > 8)


def test_the_usual_arity_is_that_of_most_facts():
    lines = ["a(1, 2, 3).\n"] * 20 + ["a(1, 2).\n"] * 50
    assert_planned_alike("goal += b(X) * a(X, _, _, _).\nb(1).", "".join(lines))


def test_a_mistake_in_many_facts_is_reported_for_some():
    with pytest.raises(SourceError) as caught:
        Plan.from_string(PATHS, facts=[Facts.from_string("edge(1).\n" * 500)])
    assert [diagnostic.place.line for diagnostic in caught.value.diagnostics] == [*range(1, 21), 500]


@pytest.mark.parametrize("gap", ["\n", " ", "\r\n", "  % a note\n", "  # a note\n"])
@pytest.mark.parametrize("odd", ["edge(f(1), 2).", "edge(1, 2) += 1e-400.", "edge(1).", "edge(1, X).", "% facts\n"])
def test_a_few_odd_statements_leave_the_rest_unchecked(monkeypatch, odd, gap):
    sizes, check = [], checks.check
    monkeypatch.setattr(checks, "check", lambda program: sizes.append(len(program.rules)) or check(program))
    monkeypatch.setattr(plan, "remembered", lambda key, compute, worth_keeping: compute())
    lines = [odd if n % 400 == 7 else f"edge({n}, {n + 1}) += {n}/7." for n in range(1000)]
    outcome(lambda: Plan.from_string(PATHS, facts=[Facts.from_string(gap.join(lines))]))
    assert 0 < max(sizes) < 30


def test_a_table_has_columns_constants_and_weights():
    text = 'emit("a", 5) += 0.10.\nemit(f(1), 6).\nemit(3, -7).\n  emit("a", 8) += 1/4.  emit("b", 9) += 1e-400.'
    made = Plan.from_string("goal += emit(_, _).", facts=[Facts(text, "f")])
    (table,) = made.fact_tables
    assert (made.relations[table.relation].name, len(table)) == ("emit", 3)
    assert [(column.typecode, list(column)) for column in table.columns] == [("i", [0, 1, 0]), ("i", [5, -7, 8])]
    assert table.constants == (("a", 3), None)
    assert table.symbols(lambda text: text) == [("a", 3), None]
    first = table.fact(0).arguments[0]
    assert (first.text, first.meets_words, first.meets_categories) == ("a", False, False)
    assert str(list(table.weights)) == "[0.1, nan, 0.25]"
    assert list(map(str, table.decimals())) == ["0.10", "1", "0.25"]
    assert [str(table.place(row)) for row in range(3)] == ["f:1:17", "f:3:1", "f:4:19"]
    assert [w.number for fact in made.written_facts for w in fact.weights] == [Decimal("1e-400")]
    assert made.facts == (*made.written_facts, *table.facts())


def test_a_string_that_may_be_a_word_or_a_category_has_its_own_place():
    made = Plan.from_string(PROGRAMS[4], facts=[Facts.from_string('a("x", 1).\na("y", 2).')])
    texts = made.fact_tables[0].symbols(lambda text: text)[0]
    assert [(text.meets_words, text.meets_categories, text.place.line) for text in texts] == [
        (True, True, n) for n in (1, 2)
    ]


def test_a_weight_that_the_semiring_refuses_is_shown():
    with pytest.raises(SourceError, match=r"<facts>:2:15: error: the weight -2 is negative"):
        Parser(None, rules=Rules.from_string(PATHS), facts=[Facts.from_string("edge(1, 2).\nedge(2, 3) += -2.")])


def test_training_keeps_the_order_of_the_file():
    rules = Rules.from_string("%sum a(_) + b(_) = 1\ngoal += a(W) * word(W, 0, 1).\ngoal += b(W) * word(W, 0, 1).")
    items = ['b("x")', 'a("y")', 'b("z")', 'a("x")']
    facts = Facts.from_string(f"{items[0]}. {items[1]} += 1 * 2. {items[2]}. {items[3]}.")
    *_, last = train(None, ["x", "y", "y", "z"], rules=rules, facts=[facts], iterations=3)
    assert [line.partition(" ")[0] for line in last.facts.text.splitlines()] == items
    assert list(map(float, last.facts.weights.values())) == pytest.approx([1 / 8, 1 / 2, 1 / 4, 1 / 8])


def test_a_small_job_imports_no_numpy(deduce):
    done = deduce("run", "hmm", "they fish", "--facts", "hmm", python=["-X", "importtime"])
    assert done.returncode == 0
    assert "numpy" not in done.stderr
