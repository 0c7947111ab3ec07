"""Makes an input smaller for as long as it still fails a check."""

import contextlib
from collections.abc import Hashable, Iterator
from functools import partial
from itertools import chain, combinations, islice

from attrs import evolve

from deduce.errors import LimitError
from deduce.model.symbols import Word
from deduce.verification.checks import Check
from deduce.verification.closure import TooLarge
from deduce.verification.inputs import grammars
from deduce.verification.inputs.model import START, Fact, Input, Term, Value
from deduce.verification.inputs.sorts import Sort, Sorts
from deduce.verification.inputs.values import Namer

_MOST_WORK, _WORK_FOR_A_TRY, _MOST_MERGES, _MOST_SUSPECTS = 3_000_000, 300, 200, 20
_PLAIN_WEIGHTS = ([0.5], [0.2, 0.3, 0.5, 0.7])


def shrunk(check: Check, given: Input, budget: int, cnf: bool) -> Input:
    """Gives the smallest input that it finds with the same kind of failure, and leaves the check as that made it."""
    check.fails(given, budget)
    sorts, last = check.sorts, check.work + _MOST_WORK
    kind, subtlety = check.kind, check.subtlety
    tried: dict[Hashable, bool] = {}

    def still_fails(other: Input) -> bool:
        key = other.lengths, other.words, frozenset(other.facts.items())
        if key not in tried and check.work < last and other.is_well_formed and (other.is_cnf or not cnf):
            check.work += _WORK_FOR_A_TRY
            tried[key] = False
            with contextlib.suppress(TooLarge):
                tried[key] = check.fails(other, budget) and check.kind == kind and check.subtlety <= subtlety
        return tried.get(key, False)

    def without_facts(given: Input) -> Input:
        run = len(given.facts)
        while run:
            facts = [fact for fact in given.facts if fact.relation != START]
            for start in range(0, len(facts), run):
                gone = set(facts[start : start + run])
                fewer = evolve(given, facts={f: weight for f, weight in given.facts.items() if f not in gone})
                given = fewer if still_fails(fewer) else given
            run //= 2
        return given

    # Where a try at each word would take much of the allowance, facts go first, since that makes every try cheap.
    if 2 * sum(given.lengths) * sum(proofs.work for proofs in check.forests) > _MOST_WORK / 10:
        with contextlib.suppress(LimitError):
            proofs = [_with_only(given, facts) for facts in islice(check.suspects(), _MOST_SUSPECTS)]
            given = next(filter(still_fails, proofs), given)
        given = without_facts(given)
    smaller: Input | None = given
    while smaller and check.work < last:
        # Words go first, while there are still facts enough for a shorter proof.
        while shorter := next(filter(still_fails, _shorter(sorts, smaller)), None):
            smaller = shorter
        given = without_facts(smaller)
        others = [*_shorter(sorts, given), *grammars.simpler(given)]
        others += () if check.needs_general_inputs else islice(_merged(sorts, given), _MOST_MERGES)
        size = size_of(given)
        candidates = chain(others, () if check.needs_general_inputs else grammars.with_other_sentences(given, others))
        smaller = next((other for other in candidates if size_of(other) < size and still_fails(other)), None)
    given, last = smaller or given, check.work + _MOST_WORK
    given = next(filter(still_fails, [_tidied(sorts, given)]), given)
    given = next(filter(still_fails, (_weighed(given, weights) for weights in _PLAIN_WEIGHTS)), given)
    check.fails(given, budget)
    return given


def _with_only(given: Input, kept: set[Fact]) -> Input:
    return evolve(given, facts={f: weight for f, weight in given.facts.items() if f in kept or f.relation == START})


def size_of(given: Input) -> tuple[int, ...]:
    """What shrinking lowers. Empty rules come first, since an example with a word in their place is easier to read."""

    def parts(value: Value | Word) -> int:
        return 1 + sum(map(parts, value.arguments)) if isinstance(value, Term) else 1

    empty_rules = sum(len(rule.arguments) == 1 for rule in given.productions)
    categories = {rule.arguments[0] for rule in given.productions}
    symbols = sum(parts(value) for fact in given.facts for value in fact.arguments)
    return empty_rules, sum(given.lengths), len(given.facts), symbols, len(categories)


def _shorter(sorts: Sorts, given: Input) -> Iterator[Input]:
    """Takes out one word, with the facts at one of its ends, and moves up what comes after."""
    for sequence, length in enumerate(given.lengths):
        lengths = tuple(n - (s == sequence) for s, n in enumerate(given.lengths))
        for start in reversed(range(length)):
            words = given.words[:start] + given.words[start + 1 :]
            moved = [_closed_up(sorts, given, sequence, gone) for gone in (start + 1, start)]
            yield from (Input(lengths, words, facts) for facts in moved[: 1 + (moved[0] != moved[1])])


def _closed_up(sorts: Sorts, given: Input, sequence: int, gone: int) -> dict[Fact, float]:
    facts = {}
    for fact, weight in given.facts.items():
        key, arguments = (fact.relation, len(fact.arguments)), list(fact.arguments)
        for column, sort in enumerate(sorts.of_fact(key) if key in sorts.supplied else ()):
            at = arguments[column]
            if sort.is_position and isinstance(at, int) and sorts.sequence_of(key, column) in (None, sequence):
                if at == gone:
                    break
                arguments[column] = at - (at > gone)
        else:
            facts[Fact(fact.relation, tuple(arguments))] = weight
    return facts


def _merged(sorts: Sorts, given: Input) -> Iterator[Input]:
    """Makes all the labels of a sort alike, and then each two."""

    def rename(merged: Sort, group: tuple[int | str, ...], sort: Sort, value: int | str) -> Value:
        return group[0] if sort is merged and value in group else value

    held = {sort: values for sort, values in sorts.values_in(given).items() if not sort.is_counted}
    for sort, values in held.items():
        yield sorts.renamed(given, partial(rename, sort, tuple(v for v in values if v not in sort.constants)))
    for sort, values in held.items():
        for pair in combinations(sorted(values, key=lambda value: value not in sort.constants), 2):
            yield sorts.renamed(given, partial(rename, sort, pair))


def _tidied(sorts: Sorts, given: Input) -> Input:
    """Names the labels in order of use."""
    namer = Namer(sorts)
    held = ((sort, value) for sort, values in sorts.values_in(given).items() for value in values)
    names = {(sort, v): namer.fresh(sort) for sort, v in held if not sort.is_counted and v not in sort.constants}
    return sorts.renamed(given, lambda sort, value: names.get((sort, value), value))


def _weighed(given: Input, weights: list[float]) -> Input:
    return evolve(given, facts={fact: weights[number % len(weights)] for number, fact in enumerate(given.facts)})
