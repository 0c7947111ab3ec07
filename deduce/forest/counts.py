"""Expectations under the posterior: how often each fact and each of the grammar's rules is used."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node
from deduce.rules.clauses import Item
from deduce.semirings import INSIDE
from deduce.semirings.inside import ROUGH_INSIDE
from deduce.semirings.sums import sum_proofs
from deduce.support.lazy import LazyMapping

if TYPE_CHECKING:
    from deduce.grammar.model import Rule

Column = NDArray[Any]


def all_fact_counts(reader: Reader) -> dict[Item, float]:
    """Counts the facts, and what the rules proved from the grammar alone, which passes its count down."""
    static, counts = reader.system.static, dict(reader.outside.fact_counts())
    pending = [item for item, count in counts.items() if item in static.chart.scores and count]
    if not pending:
        return counts
    values = reader.system.values(INSIDE)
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

    uses = cast(Any, reader.outside).fact_uses()
    facts = np.flatnonzero(uses)
    totals = np.bincount(system.rule_of_each_fact[facts] + 1, uses[facts])[1:]
    numbers = np.flatnonzero(totals)
    return RuleCounts(rules, numbers, totals[numbers])


class RuleCounts(LazyMapping["Rule", float]):
    """Has the counts in an array, beside the rules' numbers. Training adds them up without looking at a rule."""

    def __init__(self, rules: "Sequence[Rule] | Mapping[int, Rule]", numbers: Column, counts: Column) -> None:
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


class Used(NamedTuple):
    """A relation's items that are in proofs of the goal."""

    nodes: Column
    columns: list[Column]  # one for each argument
    counts: Column


def used_items(reader: Reader, relation: int, spans: Column | None = None) -> Used:
    """`spans` is by start and end. With it, an item may be left out unless it is a tree's node over a marked span."""
    chart, arity = reader.chart, reader.system.plan.relations[relation].arity
    if chart.compiled is None:
        counts = node_counts(reader, list(chart.nodes(relation, None if spans is None else reader.name)))
        items = np.array(list(map(chart.item, counts)), int).reshape(-1, 1 + arity)
        return Used(np.fromiter(counts, object), list(items.T[1:]), np.fromiter(counts.values(), float))
    compiled = chart.compiled
    nodes = compiled.node_array(relation) if spans is None else compiled.nodes_over(relation, reader.name, spans)
    logs = cast(Any, reader.outside).log_uses(nodes)
    nodes, logs = nodes[logs > -math.inf], logs[logs > -math.inf]
    return Used(nodes, list(compiled.cells[nodes, 1 : 1 + arity].T), np.exp(logs))


def uses_of(reader: Reader, relation: int) -> tuple[list[Column], Column]:
    """Gives only the columns and the counts, which broadcast together. An array's may have its own shape, and zeros."""
    if (counts := reader.outside.entry_uses(relation)) is not None:
        return list(np.indices(counts.shape, sparse=True)), counts
    return used_items(reader, relation)[1:]


def only_used(columns: Sequence[Column], counts: Column) -> tuple[list[Column], Column]:
    """Lays those flat, and leaves out the zeros."""
    is_used = counts > 0
    return [np.broadcast_to(column, counts.shape)[is_used] for column in columns], counts[is_used]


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

    def __init__(self, name: str, columns: list[Column], counts: Column) -> None:
        self._name, self._columns, self._counts = name, columns, counts

    def _made(self) -> dict[str, float]:
        columns, counts = only_used(self._columns, self._counts)
        order = np.lexsort(columns[::-1]) if columns else np.arange(len(counts))
        template = f"{self._name}({', '.join(['%d'] * len(columns))})"
        indexes = zip(*(column[order].tolist() for column in columns), strict=True)
        texts = map(template.__mod__, indexes) if columns else [self._name] * len(order)
        return dict(zip(texts, counts[order].tolist(), strict=True))
