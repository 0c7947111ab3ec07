"""Finds the combinations of features that a grammar's trees can have, from the words upwards.

Each tree has one most general category, its *kind*. So rules over kinds have exactly one derivation for each tree of
the written rules, however much that leaves unspecified. A rule is filled from left to right, and forgets each variable
after its last use, so the work follows the values that meet and not their product.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from deduce.errors import DeduceError, Diagnostic, SourceError
from deduce.grammar.language.operators import FlatRule
from deduce.grammar.language.relevance import Demand, categories_of, demands_of, tested_features, variables_kept
from deduce.grammar.language.syntax import SLASH
from deduce.grammar.language.unification import (
    NUMBERED,
    Bindings,
    Cell,
    Deferred,
    Frozen,
    built,
    frozen,
    frozen_cell,
    resolved,
    thawed,
    thawed_bindings,
    unify,
)
from deduce.support import clock

T = TypeVar("T")

MOST_COMBINATIONS = 300_000  # beyond a few for each symbol that is written
MOST_BUNDLES = 200  # in one category
_FREE_COMBINATIONS = 4
_FIRST_FORECAST = 1024  # combinations; there is another each time that their number doubles
_WORTH_FORECASTING = 16  # steps before a category; with fewer, a forecast costs as much as the work
_INDEXED_DEPTH = 3

_Atoms = list[tuple[str, str]]  # paths, and the atoms at their ends


class Kind(NamedTuple):
    name: str
    features: Frozen


class View(NamedTuple):
    """The kinds that are all the same to a rule, since they differ only in features that it does not test."""

    demand: Demand
    features: Frozen


class Step(NamedTuple):
    """A rule with its first `filled` categories found, and the values of the variables that are still needed."""

    rule: int
    filled: int
    bindings: Frozen


Link = tuple[Step, View]  # a step, and what fills its next category


class Instances:
    """Holds the ways to reach each step, and the ways in which each rule makes a kind."""

    def __init__(self, rules: list[FlatRule]) -> None:
        self.kinds: dict[Kind, None] = {}
        self.views: dict[View, list[Kind]] = {}
        self.links: dict[Step, list[Link]] = {}
        self.made: list[list[tuple[Kind, Link | None]]] = [[] for _ in rules]
        self._rules, self._tested = rules, tested_features(rules)
        self._categories = [categories_of(rule) for rule in rules]
        self._demands = [demands_of(rule, self._tested[rule.head.name]) for rule in rules]
        self._last_uses = [self._last_uses_of(number) for number in range(len(rules))]
        self._known_views: dict[Demand, Index[View]] = defaultdict(Index)
        self._tried = [0] * len(rules)  # the combinations of each rule
        self._combinations = 0
        self._next_forecast = _FIRST_FORECAST
        self._room = MOST_COMBINATIONS + _FREE_COMBINATIONS * sum(1 + len(rule.body) for rule in rules)
        # The largest come first, so that endless nesting shows at once.
        self._agenda: list[tuple[int, int, Kind | Step]] = []
        self._serials = count()
        for number in range(len(rules)):
            self._advance(number, 0, {}, None)
        self._close()

    def _last_uses_of(self, number: int) -> dict[str, int]:
        categories, head = self._categories[number], self._rules[number].head
        last = {name: index for index, category in enumerate(categories) for name in category.bundle.variables()}
        return last and last | dict.fromkeys(variables_kept(head, self._tested[head.name]), len(categories))

    def _close(self) -> None:
        views = self._known_views
        steps: dict[Demand, Index[Step]] = defaultdict(Index)
        demands: dict[str, list[Demand]] = defaultdict(list)
        for demand in dict.fromkeys(demand for own in self._demands for demand in own):
            demands[demand.name].append(demand)
        while self._agenda:
            clock.check()
            found = heapq.heappop(self._agenda)[2]
            if isinstance(found, Step):
                demand, wanted = self._demands[found.rule][found.filled], self._categories[found.rule][found.filled]
                atoms = atoms_of(built(wanted.bundle, thawed_bindings(found.bindings)))
                steps[demand].add(found, atoms)
                for view in views[demand].agreeing(atoms):
                    self._combine(found, view)
                continue
            for demand in demands[found.name]:
                cell = _restricted(thawed(found.features), demand.features)
                members = self.views.setdefault(view := View(demand, frozen_cell(cell)), [])
                members.append(found)
                if len(members) == 1:
                    views[demand].add(view, atoms := atoms_of(cell))
                    for step in steps[demand].agreeing(atoms):
                        self._combine(step, view)

    def _combine(self, step: Step, view: View) -> None:
        clock.check()
        self._combinations += 1
        self._tried[step.rule] += 1
        if self._combinations == self._next_forecast or self._combinations > self._room:
            self._next_forecast *= 2
            if sum(sizes := self._forecast()) > self._room:
                raise self._too_many(sizes)
        bindings = thawed_bindings(step.bindings)
        clash = unify(built(self._categories[step.rule][step.filled].bundle, bindings), thawed(view.features))
        if clash is None:
            self._advance(step.rule, step.filled + 1, bindings, (step, view))
        elif isinstance(clash.wanted, Deferred) or isinstance(clash.found, Deferred):
            message = f"this rule tests {'.'.join(clash.path)}, a meaning that is worked out only after parsing"
            raise self._error(step.rule, message, "give it a variable of its own, and test a plain feature instead")

    def _advance(self, number: int, filled: int, bindings: Bindings, link: Link | None) -> None:
        if filled < len(self._categories[number]):
            step = Step(number, filled, self._still_needed(number, filled, bindings))
            if step not in self.links:
                self.links[step] = []
                heapq.heappush(self._agenda, (-len(step.bindings), next(self._serials), step))
            if link:
                self.links[step].append(link)
            return
        head = self._rules[number].head
        kind = Kind(head.name, frozen_cell(_restricted(built(head.bundle, bindings), self._tested[head.name])))
        self.made[number].append((kind, link))
        if kind not in self.kinds:
            if sum(pairs is not None for pairs in kind.features) > MOST_BUNDLES:
                message = f"this rule nests features without end, or past the limit of {MOST_BUNDLES} bundles"
                raise self._error(number, message, "a recursive rule may pass a bundle on, but not wrap it in another")
            self.kinds[kind] = None
            heapq.heappush(self._agenda, (-len(kind.features), next(self._serials), kind))

    def _still_needed(self, number: int, filled: int, bindings: Bindings) -> Frozen:
        last = self._last_uses[number]
        return frozen({name: node for name, node in bindings.items() if last[name] >= filled})

    def _forecast(self) -> list[int]:
        """Gives, for each rule, a number of combinations that it is sure to reach.

        A category that shares no variable with those before it is filled in the same ways after every step. So a
        product of such categories is known long before it is multiplied out.
        """
        steps = Counter((step.rule, step.filled) for step in self.links)
        sizes = [0] * len(self._rules)
        for number, categories in enumerate(self._categories):
            sure, earlier = 0, set[str]()
            for filled, category in enumerate(categories):
                sure = max(sure, steps[number, filled])
                variables = set(category.bundle.variables())
                if sure >= _WORTH_FORECASTING and variables.isdisjoint(earlier):
                    outcomes = self._outcomes(number, filled)
                    sizes[number] += sure * len(outcomes)
                    sure *= len(set(outcomes))
                else:
                    sure = 0
                earlier |= variables
        return [max(size, tried) for size, tried in zip(sizes, self._tried, strict=True)]

    def _outcomes(self, number: int, filled: int) -> list[Frozen]:
        """Lists what a rule keeps of each view, among those found so far, that can fill one category on its own."""
        wanted, outcomes = self._categories[number][filled].bundle, []
        for view in self._known_views[self._demands[number][filled]].agreeing(atoms_of(built(wanted, {}))):
            bindings: Bindings = {}
            if not unify(built(wanted, bindings), thawed(view.features)):
                outcomes.append(self._still_needed(number, filled + 1, bindings))
        return outcomes

    def _too_many(self, sizes: list[int]) -> DeduceError:
        message = f"the features combine in more than {MOST_COMBINATIONS:,} ways, most of them in this rule"
        return self._error(sizes.index(max(sizes)), message, "pass up only the features that a higher rule needs")

    def _error(self, number: int, message: str, hint: str) -> DeduceError:
        rule = self._rules[number].rule
        return SourceError(Diagnostic(rule.place, message, hint)) if rule.place else DeduceError(f"{rule}: {message}")


class Index(Generic[T]):
    """Finds the members whose atoms differ from none of the given ones. A set of members is the bits of an integer."""

    def __init__(self) -> None:
        self._members: list[T] = []
        self._with_path: dict[str, int] = defaultdict(int)
        self._with_atom: dict[tuple[str, str], int] = defaultdict(int)

    def add(self, member: T, atoms: _Atoms) -> None:
        bit = 1 << len(self._members)
        self._members.append(member)
        for pair in atoms:
            self._with_path[pair[0]] |= bit
            self._with_atom[pair] |= bit

    def agreeing(self, atoms: _Atoms) -> Iterator[T]:
        differing = 0
        for pair in atoms:
            differing |= self._with_path.get(pair[0], 0) ^ self._with_atom.get(pair, 0)
        bits = ((1 << len(self._members)) - 1) ^ differing
        while bits:
            last = bits.bit_length() - 1
            yield self._members[last]
            bits ^= 1 << last


def _restricted(root: Cell, features: Set[str]) -> Cell:
    return Cell({feature: node for feature, node in (root.features or {}).items() if feature in features})


def atoms_of(root: Cell) -> _Atoms:
    atoms, level = [("", str(SLASH in (root.features or ())))], [("", root)]
    for _ in range(_INDEXED_DEPTH):
        below = []
        for path, cell in level:
            for feature, value in (cell.features or {}).items():
                if isinstance(node := resolved(value), Cell):
                    below.append((f"{path} {feature}", node))
                elif not isinstance(node, Deferred):
                    atoms.append((f"{path} {feature}", NUMBERED.get(node, node)))
        level = below
    return atoms
