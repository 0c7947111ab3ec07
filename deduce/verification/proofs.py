"""All the proofs that one program has for one input, and the answers that they add up to."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

from attrs import evolve

from deduce.errors import Place
from deduce.grammar.model import Grammar, Rule
from deduce.model.symbols import FIRST_TERM, Prefix, Word, plain_text
from deduce.model.weights import Weight
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.common.terms import Terms
from deduce.rules.clauses import Item, Relation, Text, WrittenFact, WrittenTerm
from deduce.rules.plan import Stratum
from deduce.rules.syntax import GOAL
from deduce.search.policy import Policy
from deduce.semirings import COUNTING, VITERBI, Semiring
from deduce.semirings.inside import ROUGH_INSIDE
from deduce.semirings.sums import sum_proofs
from deduce.support.graphs import components, reachable
from deduce.verification.closure import Closure
from deduce.verification.faults import FACTS_FILE
from deduce.verification.inputs.model import Fact, Input, Term, Value, written
from deduce.verification.inputs.sorts import Sorts
from deduce.verification.subject import Subject

Node = TypeVar("Node")
_NOWHERE, _NO_CLAUSES = Place(FACTS_FILE, 1), Stratum.of([], [])
_FEW_ITEMS = Policy(max_items=20_000)  # for what needs no sentence, which may have no end either


class Edge(NamedTuple):
    """The last step of a proof. That of a fact has a weight and no clause, and names the fact if it was supplied."""

    clause: int | None
    children: tuple[Item, ...] = ()
    log: float = 0.0
    fact: Fact | None = None


class Sums(NamedTuple):
    """The best score and the total are logs."""

    derivations: float = 0
    best: float = -math.inf
    total: float = -math.inf


class Proofs:
    """`roots` has the goal and the answers to a query, by name, if they were proved. Raises as a Closure does."""

    def __init__(self, subject: Subject, sorts: Sorts, given: Input, budget: int) -> None:
        self.subject, self._supplied = subject, dict[Item, Fact]()
        self._system = system = self._bound(given)
        self._sentence = Sentence(system, given.words, "")
        if sorts.sequences == 2 or subject.arrays or len(given.words) != given.lengths[0]:
            self._add_arrays(given, sorts)
        self._terms, plan = Terms(system.terms), subject.plan
        bounded = self._with_bounds(given, sorts)
        closure = Closure(bounded.plan.dynamic, system.stores(self._sentence), bounded.constants, self._terms)
        # A finite chart has no chain of items that is much longer than its input, or than a count in its rules.
        reach = sum(given.lengths) + max(sorts.thresholds, default=0) + len(plan.facts)
        closure.run(budget, deepest=50 + (10 + len(subject.clauses)) * reach + 2 * len(given.facts))
        self.work, self._steps = closure.work, closure.steps
        self.roots = {self.text(item): item for item in self._steps if item[0] in (plan.goal, plan.query)}
        self.edges: dict[Item, list[Edge]] = {}
        self.groups = list(components(self.roots.values(), self._children))
        self.has_cycle = any(
            len(group) > 1 or any(group[0] in edge.children for edge in self.edges[group[0]]) for group in self.groups
        )

    def sums(self, root: str) -> Sums:
        return Sums(*(values[self.roots[root]] for values in self._sums)) if root in self.roots else Sums()

    @cached_property
    def clauses_used(self) -> set[int]:
        """Has those of the proofs, and those that proved a side condition beside them."""
        relations = self.subject.plan.relations
        items = [item for item in self._steps if item in self.edges or (self.roots and relations[item[0]].boolean)]
        return {number for item in items for number, _ in self._steps[item]}

    def fact_marginals(self) -> dict[str, float]:
        """Gives the log of each supplied fact's expected number of uses in the goal's proofs."""
        outside = self._outside
        return _added((str(e.fact), outside[item] + e.log) for item in outside for e in self.edges[item] if e.fact)

    def node_marginals(self) -> dict[str, float]:
        """Gives the same for the labelled spans of its trees."""
        inside, names = self._sums[2], ((self._node_name(item), item) for item in self._outside)
        return _added((name, self._outside[item] + inside[item]) for name, item in names if name)

    def facts_beside(self, name: str) -> set[Fact]:
        """Gives the supplied facts of one short proof of the goal that uses the fact so named."""
        above: dict[Item, tuple[Item, Edge] | None] = {self.roots[GOAL]: None}
        for item in (reached := list(above)):
            for edge in self.edges[item]:
                new = dict.fromkeys((child for child in edge.children if child not in above), (item, edge))
                above |= new
                reached += new
        item = next(item for item in above if str(self._supplied.get(item)) == name)
        needed = [item]
        while parent := above[item]:
            needed += [child for child in parent[1].children if child != item]
            item = parent[0]
        proof = reachable(needed, lambda item: self.edges[item][0].children)
        return {self._supplied[item] for item in proof if item in self._supplied}

    def text(self, item: Item) -> str:
        return written(self._system.plan.relations[item[0]].name.removesuffix("?"), tuple(map(self._value, item[1:])))

    def _value(self, code: int) -> Value:
        if code > FIRST_TERM:
            functor, *arguments = self._terms[code]
            return Term(self._system.plan.relations[functor].name, tuple(map(self._value, arguments)))
        symbol = self._sentence.symbols.decode(code)
        return symbol if isinstance(symbol, int) else plain_text(symbol)

    def _node_name(self, item: Item) -> str | None:
        system = self._system
        for tree in self.subject.plan.trees:
            if tree.relation == item[0] and all(item[1 + c] == system.code(value) for c, value in tree.required):
                codes = [item[1 + column] for column in tree.label]
                if not any(system.symbols.is_symbol(c) and isinstance(system.symbols.decode(c), Prefix) for c in codes):
                    relation = system.plan.relations[item[0]]
                    label = written("", tuple(map(self._value, codes)))[1:-1] or relation.name
                    # As written, since the order that the planner infers may differ between two files.
                    return f"the node {label} at {', '.join(str(item[1 + c]) for c in sorted(relation.positions))}"
        return None

    def _bound(self, given: Input) -> System:
        """Adds the input's facts to a copy of the plan, which is far quicker than planning with them."""
        subject, relations, functors = self.subject, list(self.subject.plan.relations), dict(self.subject.functors)

        def arguments(relation: int, values: Sequence[Any]) -> tuple[int | Text | WrittenTerm, ...]:
            return tuple(argument(value, c in relations[relation].word_columns) for c, value in enumerate(values))

        def argument(value: Value, is_word: bool) -> int | Text | WrittenTerm:
            if not isinstance(value, Term):
                return value if isinstance(value, int) else Text(value, is_word, True, _NOWHERE)
            if (key := (value.functor, len(value.arguments))) not in functors:
                functors[key] = len(relations)
                relations.append(Relation(*key, static=True, is_functor=True))
            return WrittenTerm(functors[key], arguments(functors[key], value.arguments))

        facts = {}
        for fact, weight in given.facts.items():
            key = fact.relation, len(fact.arguments)
            if (number := subject.supplied.get(key)) is not None and key not in subject.arrays:
                weights = (Weight(Decimal(str(weight)), _NOWHERE),)
                facts[fact] = WrittenFact(number, arguments(number, fact.arguments), weights)
        plan = evolve(
            subject.plan,
            relations=tuple(relations),
            written_facts=(*subject.plan.written_facts, *facts.values()),
            static=_NO_CLAUSES,
            dynamic=subject.stratum,
        )
        productions = given.productions
        system = System(plan, _grammar(given), given.start, Policy())
        self._supplied = {(w.relation, *map(system.code, w.arguments)): fact for fact, w in facts.items()}
        self._supplied |= {item: productions[number] for item, number in system.rule_numbers.items()}
        return system

    def _with_bounds(self, given: Input, sorts: Sorts) -> System:
        """Gives the rules the bounds that every prover would give them on these facts."""
        subject, system = self.subject, self._system
        if not subject.plan.may_count_for_ever:
            return system
        from deduce.schedule.bounds import Bounds  # NumPy is slow to import

        facts = frozenset(fact for fact in given.facts if (fact.relation, len(fact.arguments)) not in subject.arrays)
        if facts not in subject.bounds:
            plan = evolve(system.plan, static=subject.plan.static, dynamic=subject.plan.dynamic)
            subject.bounds[facts] = Bounds.of(System(plan, _grammar(given), given.start, _FEW_ITEMS))
        bounds, shapes = subject.bounds[facts], sorts.shapes(given) if subject.arrays else {}
        return bounds.applied(system, bounds.sizes({number: shapes[key] for key, number in subject.arrays.items()}))

    def _add_arrays(self, given: Input, sorts: Sorts) -> None:
        import numpy as np  # it is slow to import, and most rules need none

        from deduce.provers.common.array_facts import ArrayFacts

        arrays = {}
        for key, shape in sorts.shapes(given).items():
            number, is_index = self.subject.arrays[key], sorts.is_index(key)
            arrays[number] = np.full(shape, -1 if is_index else -np.inf)
            for index, fact in sorts.entries(given, key).items():
                if all(place < size for place, size in zip(index, shape, strict=True)):
                    arrays[number][index] = fact.arguments[-1] if is_index else math.log(given.facts[fact])
                    self._supplied[cast(Item, (number, *fact.arguments))] = fact
        self._sentence.add_arrays(ArrayFacts(self.subject.plan, VITERBI, arrays, given.lengths))

    def _children(self, item: Item) -> list[Item]:
        if item in self._steps:
            self.edges[item] = [Edge(*step) for step in self._steps[item]]
            return [child for _, children in self._steps[item] for child in children]
        store = self._system.facts if self._system.plan.relations[item[0]].static else self._sentence.facts
        *own, last = self._system.repeated.get(item) or [store.scores[item]]
        self.edges[item] = [*(Edge(None, (), log) for log in own), Edge(None, (), last, self._supplied.get(item))]
        return []

    @cached_property
    def _sums(self) -> list[dict[Item, Any]]:
        terms = {item: [(e.log, e.children) for e in self.edges[item]] for group in self.groups for item in group}
        return [summed(terms, semiring, self.has_cycle) for semiring in (COUNTING, VITERBI, ROUGH_INSIDE)]

    @cached_property
    def _outside(self) -> dict[Item, float]:
        """Is divided by the goal's total, which must be finite."""
        inside, goal = self._sums[2], self.roots[GOAL]
        terms: dict[Item, list[tuple[float, Sequence[Item]]]] = {goal: [(-inside[goal], ())]}
        below = [item for group in components([goal], self._below) for item in group][::-1]
        terms |= {item: [] for item in below if item != goal}
        for item in below:
            for edge in self.edges[item]:
                whole = sum([inside[child] for child in edge.children])
                for child in edge.children:
                    terms[child].append((whole - inside[child], (item,)))
        return summed(terms, ROUGH_INSIDE, self.has_cycle)

    def _below(self, item: Item) -> list[Item]:
        return [child for edge in self.edges[item] for child in edge.children]


def summed(
    terms: Mapping[Node, Sequence[tuple[float, Sequence[Node]]]], semiring: Semiring[Any], has_cycle: bool
) -> dict[Node, Any]:
    """Each term is a log weight and some nodes. Unless there is a cycle, a node comes after those in its terms."""
    counts = semiring is COUNTING
    if has_cycle:
        return sum_proofs(terms, lambda node: [(1 if counts else log, rest) for log, rest in terms[node]], semiring)
    values: dict[Node, Any] = {}
    for node, own in terms.items():
        if counts:
            values[node] = sum([math.prod([values[child] for child in children]) for _, children in own])
        else:
            logs = [log + sum([values[child] for child in children]) for log, children in own]
            values[node] = max(logs) if semiring is VITERBI else _log_sum(logs)
    return values


def _log_sum(logs: list[float]) -> float:
    most = max(logs)
    return most if len(logs) == 1 or math.isinf(most) else most + math.log(sum([math.exp(x - most) for x in logs]))


def _added(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    logs = defaultdict(list)
    for name, log in pairs:
        logs[name].append(log)
    return {name: _log_sum(each) for name, each in logs.items()}


def _grammar(given: Input) -> Grammar | None:
    rules = tuple(_rule(fact, given.facts[fact]) for fact in given.productions)
    return Grammar(rules, given.start) if rules else None


def _rule(fact: Fact, weight: float) -> Rule:
    body = tuple(symbol if isinstance(symbol, Word) else str(symbol) for symbol in fact.arguments[1:])
    return Rule(str(fact.arguments[0]), body, Decimal(str(weight)))
