"""What ?, *, + and groups mean, and the rules without them that mean the same."""

from decimal import Decimal
from functools import reduce
from typing import NamedTuple

from attrs import evolve

from deduce.grammar.language.syntax import (
    Bundle,
    Category,
    Group,
    Item,
    Variable,
    WrittenGrammar,
    WrittenRule,
    variables_within,
    walk,
)
from deduce.model.symbols import Word
from deduce.model.weights import ONE, WIDE

STOP = -1
_HALF = Decimal("0.5")


class Choice(NamedTuple):
    """One way on from a group: the number of an option, or STOP."""

    group: int
    option: int
    is_first: bool  # of the options under a +, which are weighed apart from its repeats


class Way(NamedTuple):
    choice: Choice
    weight: Decimal | None  # None where there is nothing to choose
    body: tuple[Item, ...]
    then: Group | None  # what follows the body, under * and +


class FlatRule(NamedTuple):
    """A rule with no operators. It is a written rule, or a choice within one."""

    head: Category
    body: tuple[Category | Word, ...]
    weight: Decimal | None
    rule: WrittenRule
    choice: Choice | None = None


class Names:
    """Invents names for categories, unlike each other and any that are taken."""

    def __init__(self, taken: set[str]) -> None:
        self._taken, self._last = taken, dict[str, int]()

    def fresh(self, wanted: str) -> str:
        if wanted in self._taken:
            return self.numbered(wanted)
        self._taken.add(wanted)
        return wanted

    def numbered(self, stem: str) -> str:
        while True:
            self._last[stem] = self._last.get(stem, 0) + 1
            if (name := f"{stem}~{self._last[stem]}") not in self._taken:
                return self.fresh(name)


def total(weights: list[Decimal]) -> Decimal:
    return reduce(WIDE.add, weights)


def weights_of(group: Group, is_weighted: bool) -> tuple[list[Decimal], Decimal]:
    """Gives the weights of the options, and that of stopping."""
    if written := [option.weight for option in group.options if option.weight is not None]:
        return written, WIDE.subtract(ONE, total(written))
    size = len(group.options)
    if not is_weighted:
        return [ONE] * size, ONE
    return [WIDE.divide(_HALF if group.operator else ONE, size)] * size, _HALF


def ways_of(group: Group, is_weighted: bool) -> list[Way]:
    weights, stop = weights_of(group, is_weighted)
    if not group.operator and len(weights) == 1:
        return [Way(Choice(group.number, 0, False), group.options[0].weight, group.options[0].body, None)]
    is_first = group.operator == "+"
    if is_first and is_weighted:
        whole = total(weights)
        weights = [WIDE.divide(weight, whole) for weight in weights]
    then = evolve(group, operator="*") if group.operator in ("*", "+") else None
    ways = [
        Way(Choice(group.number, number, is_first), weight, option.body, then)
        for number, (option, weight) in enumerate(zip(group.options, weights, strict=True))
    ]
    return [*ways, Way(Choice(group.number, STOP, False), stop, (), None)] if group.operator in ("?", "*") else ways


def flattened(written: WrittenGrammar, names: Names) -> list[FlatRule]:
    """Gives each group a category of its own, whose features are the group's variables. Written rules come first."""
    helpers: dict[tuple[int, str], Category] = {}
    choices: list[FlatRule] = []

    def symbol(item: Item, rule: WrittenRule) -> Category | Word:
        if not isinstance(item, Group):
            return item
        if (key := (item.number, item.operator)) not in helpers:
            inner = (part for part in walk([item]) if isinstance(part, Category))
            variables = dict.fromkeys(name for category in inner for name in variables_within(category.bundle))
            bundle = Bundle(tuple((name[1:], Variable(name)) for name in variables))
            helpers[key] = head = Category(names.numbered(rule.head.name), bundle)
            for choice, weight, items, then in ways_of(item, written.is_weighted):
                body = [symbol(part, rule) for part in items]
                if then:  # a star branches to the left, which Earley's algorithm reads in linear time
                    body.insert(len(body) if choice.is_first else 0, symbol(then, rule))
                choices.append(FlatRule(head, tuple(body), weight, rule, choice))
        return helpers[key]

    return [FlatRule(r.head, tuple(symbol(i, r) for i in r.body), r.weight, r) for r in written.rules] + choices
