"""Gives a written grammar new weights: scaled to sum to 1, or fitted to counts."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

from attrs import evolve

from deduce.grammar.language.operators import STOP, Choice, total, weights_of
from deduce.grammar.language.syntax import Group, Item, Option, WrittenGrammar, WrittenRule
from deduce.model.weights import ONE, WIDE

# From the old weights of some alternatives and their counts, to new weights that sum to 1.
Fitter = Callable[[list[Decimal], list[float]], list[Decimal]]

_DIGITS = Context(prec=15, Emin=MIN_EMIN, Emax=MAX_EMAX)  # counts are floats, and good to no more
# The notation cannot say that a repeat never stops, nor which alternative a + takes if it never goes on.
_LEAST_SHARE = Decimal("1e-12")


def normalized(written: WrittenGrammar) -> WrittenGrammar:
    """Scales the weights of the rules for each name, whatever their features, and those of each plain group."""

    def weigh(group: Group) -> list[Decimal] | None:
        if group.operator or group.options[0].weight is None:
            return None
        return _scaled(weights_of(group, is_weighted=True)[0])

    return _reweighted(written, lambda rules: _scaled([rule.weight for rule in rules]), weigh)


def fitted(written: WrittenGrammar, counts: Mapping[WrittenRule | Choice, float], fit: Fitter) -> WrittenGrammar:
    """Fits the rules for each name to their counts, and each group to the counts of its choices."""

    def weigh_group(group: Group) -> list[Decimal] | None:
        (old, stop), numbers = weights_of(group, written.is_weighted), range(len(group.options))
        repeats = [counts.get(Choice(group.number, option, False), 0.0) for option in numbers]
        firsts = [counts.get(Choice(group.number, option, True), 0.0) for option in numbers]
        stops = counts.get(Choice(group.number, STOP, False), 0.0)
        if not group.operator:
            return fit(old, repeats) if len(old) > 1 or group.options[0].weight is not None else None
        if not stops and not any(repeats):
            return None
        if group.operator == "+":
            weights = fit(old, [first + repeat for first, repeat in zip(firsts, repeats, strict=True)])
            going_on = max(fit([total(old), stop], [sum(repeats), stops])[0], _LEAST_SHARE)
        else:
            going_on = total(weights := fit([*old, stop], [*repeats, stops])[:-1])
        going_on = min(going_on, ONE - _LEAST_SHARE)
        return [_DIGITS.normalize(_DIGITS.multiply(going_on, share)) for share in _scaled(weights)]

    def weigh_rules(rules: list[WrittenRule]) -> list[Decimal]:
        return fit([rule.weight for rule in rules], [counts.get(rule, 0.0) for rule in rules])

    return _reweighted(written, weigh_rules, weigh_group)


def _scaled(weights: list[Decimal]) -> list[Decimal]:
    whole = total(weights) or ONE
    return [WIDE.divide(weight, whole) for weight in weights]


def _reweighted(
    written: WrittenGrammar,
    weigh_rules: Callable[[list[WrittenRule]], list[Decimal]],
    weigh_group: Callable[[Group], list[Decimal] | None],
) -> WrittenGrammar:
    """Applies new weights. `weigh_group` gives None for a group that keeps its own."""

    def changed(item: Item) -> Item:
        if not isinstance(item, Group):
            return item
        weights: Sequence[Decimal | None] = weigh_group(item) or [option.weight for option in item.options]
        options = (Option(tuple(map(changed, o.body)), w) for o, w in zip(item.options, weights, strict=True))
        return evolve(item, options=tuple(options))

    by_name = defaultdict(list)
    for rule in written.rules:
        by_name[rule.head.name].append(rule)
    new = {name: iter(weigh_rules(rules)) for name, rules in by_name.items()}
    rules = (
        evolve(r, body=tuple(map(changed, r.body)), weight=next(new[r.head.name]), repeats=()) for r in written.rules
    )
    return evolve(written, rules=tuple(rules), is_weighted=True)
