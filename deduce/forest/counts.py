"""Expectations under the posterior: how often each fact and each of the grammar's rules is used."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node
from deduce.rules.clauses import Item
from deduce.semirings import INSIDE
from deduce.semirings.inside import ROUGH_INSIDE
from deduce.semirings.sums import sum_proofs
from deduce.support.lazy import LazyMapping

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from deduce.grammar.model import Rule


def all_fact_counts(reader: Reader) -> dict[Item, float]:
    """Counts the facts, and what the rules proved from the grammar alone, which passes its count down."""
    static, values = reader.system.static, reader.system.values(INSIDE)
    counts = dict(reader.outside.fact_counts())
    pending = [item for item, count in counts.items() if item in static.chart.scores and count]
    if not pending:
        return counts
    uses: dict[Item, list[tuple[float, list[Item]]]] = {item: [(math.log(counts[item]), [])] for item in pending}
    while pending:
        item = pending.pop()
        for _, factors in static.proofs(item):
            share = sum(values[factor] for factor in factors) - values[item]
            for factor in factors:
                if factor not in uses and factor in static.chart.scores:
                    pending.append(factor)
                uses.setdefault(factor, []).append((share, [item]))
    for item, log in sum_proofs(list(uses), uses.__getitem__, ROUGH_INSIDE).items():
        counts[item] = math.exp(log) + (0.0 if item in static.chart.scores else counts.get(item, 0.0))
    return counts


def rule_counts(reader: Reader) -> dict[int, float]:
    """By the rule's number in the grammar."""
    totals: dict[int, float] = {}
    for fact, count in all_fact_counts(reader).items():
        if count and (number := reader.system.rule_numbers.get(fact)) is not None:
            totals[number] = totals.get(number, 0.0) + count
    return totals


def counts_by_rule(reader: Reader, rules: "Sequence[Rule]") -> "Mapping[Rule, float]":
    """The same by the rules themselves, in their order."""
    system = reader.system
    if reader.chart.compiled is None or system.weighted_by_grammar:
        return {rules[number]: count for number, count in sorted(rule_counts(reader).items())}
    import numpy as np  # it is slow to import

    uses = cast(Any, reader.outside).fact_uses()
    facts = np.flatnonzero(uses)
    totals = np.bincount(system.rule_of_each_fact[facts] + 1, uses[facts])[1:]
    numbers = np.flatnonzero(totals)
    return RuleCounts(rules, numbers, totals[numbers])


class RuleCounts(LazyMapping["Rule", float]):
    """Has the counts in an array, beside the rules' numbers. Training adds them up without looking at a rule."""

    def __init__(
        self, rules: "Sequence[Rule] | Mapping[int, Rule]", numbers: "NDArray[Any]", counts: "NDArray[Any]"
    ) -> None:
        self._rules = rules
        self.numbers = numbers
        self.counts = counts

    def _made(self) -> "dict[Rule, float]":
        return dict(zip(map(self._rules.__getitem__, self.numbers.tolist()), self.counts.tolist(), strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleCounts, ({n: self._rules[n] for n in self.numbers.tolist()}, self.numbers, self.counts)


def node_counts(reader: Reader, nodes: Sequence[Node]) -> dict[Node, float]:
    """Counts those of the nodes that are in a proof of the goal."""
    chart = reader.chart
    used = {node: log for node, log in zip(nodes, reader.outside.logs(nodes), strict=True) if log > -math.inf}
    total, insides = chart.values([chart.goal])[0], chart.values(list(used))
    return {node: math.exp(used[node] + inside - total) for node, inside in zip(used, insides, strict=True)}


def uses_of(reader: Reader, relation: int) -> "tuple[list[NDArray[Any]], NDArray[Any]]":
    """Does that for all of a relation's items, and gives a column for each argument and one of the counts.

    An array's counts may come in its own shape, with zeros, and then the columns broadcast against them.
    """
    import numpy as np  # it is slow to import

    if reader.chart.compiled is not None:
        return cast(Any, reader.outside).uses_of(relation)  # type: ignore[no-any-return]
    counts = node_counts(reader, list(reader.chart.nodes(relation)))
    return arguments_of(reader, list(counts), relation), np.array(list(counts.values()), float)


def only_used(columns: "Sequence[NDArray[Any]]", counts: "NDArray[Any]") -> "tuple[list[NDArray[Any]], NDArray[Any]]":
    """Lays those flat, and leaves out the zeros."""
    import numpy as np

    is_used = counts > 0
    return [np.broadcast_to(column, counts.shape)[is_used] for column in columns], counts[is_used]


def arguments_of(reader: Reader, nodes: Sequence[Node], relation: int) -> "list[NDArray[Any]]":
    """Gives a column for each argument of some of a relation's items."""
    import numpy as np

    chart, arity = reader.chart, reader.system.plan.relations[relation].arity
    if chart.compiled is not None:
        return list(chart.compiled.cells[nodes, 1 : 1 + arity].T)
    return list(np.array(list(map(chart.item, nodes)), int).reshape(-1, 1 + arity).T[1:])


def fact_counts(reader: Reader) -> Mapping[str, float]:
    """Counts the facts that files write and the entries of arrays, by their text."""
    plan, by_relation = reader.system.plan, defaultdict[int, dict[str, float]](dict)
    for fact, count in sorted(all_fact_counts(reader).items()) if plan.relations_of_facts else ():
        if count and fact[0] in plan.relations_of_facts:
            by_relation[fact[0]][reader.text(fact)] = count
    entries = {relation: _Entries(array.name, *uses_of(reader, relation)) for relation, array in plan.arrays.items()}
    parts = [part for _, part in sorted({**by_relation, **entries}.items())]
    return _Joined(parts) if entries else dict(_Joined(parts).items())


class _Joined(LazyMapping[str, float]):
    def __init__(self, parts: Sequence[Mapping[str, float]]) -> None:
        self._parts = parts

    def _made(self) -> dict[str, float]:
        return dict(chain.from_iterable(part.items() for part in self._parts))


class _Entries(LazyMapping[str, float]):
    """An array may have millions of entries, so their texts are written only when they are read."""

    def __init__(self, name: str, columns: "list[NDArray[Any]]", counts: "NDArray[Any]") -> None:
        self._name, self._columns, self._counts = name, columns, counts

    def _made(self) -> dict[str, float]:
        import numpy as np

        columns, counts = only_used(self._columns, self._counts)
        order = np.lexsort(columns[::-1]) if columns else np.arange(len(counts))
        template = f"{self._name}({', '.join(['%d'] * len(columns))})"
        indexes = zip(*(column[order].tolist() for column in columns), strict=True)
        texts = map(template.__mod__, indexes) if columns else [self._name] * len(order)
        return dict(zip(texts, counts[order].tolist(), strict=True))
