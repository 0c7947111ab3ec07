"""Turns a written grammar into plain rules, and remembers what each of those stands for."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property

from attrs import evolve, frozen

from deduce.errors import LimitError
from deduce.grammar.language.instances import Instances, Link, Step, View
from deduce.grammar.language.labels import Labeller, shape_of
from deduce.grammar.language.operators import Choice, FlatRule, Names, flattened
from deduce.grammar.language.syntax import Category, Group, WrittenGrammar, WrittenRule, walk
from deduce.grammar.language.unification import NO_FEATURES, built, label_of, thawed
from deduce.grammar.model import Grammar, Rule
from deduce.model.symbols import Word
from deduce.model.weights import ONE
from deduce.support import clock, limits
from deduce.support.graphs import reachable

_Body = tuple[str | Word, ...]


@frozen(slots=False, eq=False)
class Expansion:
    """Leads from a grammar's plain rules back to the written ones."""

    written: WrittenGrammar
    outline: Grammar  # a plain rule for each written one, with its symbols in a row and no features
    origins: tuple[FlatRule | None, ...]  # for each plain rule, the one whose weight it has
    labeller: Labeller

    def counts(self, plain: dict[int, float]) -> tuple[dict[WrittenRule, float], dict[Choice, float]]:
        """Sums the counts of plain rules, given by number, for each written rule and each choice within one."""
        rules: dict[WrittenRule, float] = defaultdict(float)
        choices: dict[Choice, float] = defaultdict(float)
        for number, uses in sorted(plain.items()):
            if (origin := self.origins[number]) is None:
                continue
            if origin.choice is None:
                rules[origin.rule] += uses
            else:
                choices[origin.choice] += uses
        return dict(rules), dict(choices)

    @cached_property
    def unused(self) -> list[WrittenRule]:
        """The rules that no tree can have at its top."""
        used = {origin.rule for origin in self.origins if origin and origin.choice is None}
        return [rule for rule in self.written.rules if rule not in used]


def expanded(written: WrittenGrammar, like: Grammar) -> Grammar:
    """Makes the grammar that the provers run. It takes its recipe, dialect, notes and files from `like`."""
    if like.dialect and written.is_weighted and like.dialect.notation == "plain":
        like = evolve(like, dialect=evolve(like.dialect, notation="pcfg"))
    start = written.start.name if written.start else None
    outline = evolve(like, rules=tuple(map(_outlined, written.rules)), declared_start=start, expansion=None)
    names = {*outline.categories, *outline.undefined}
    flat = flattened(written, Names(set(names)))
    plain = _PlainRules(names, flat, written.has_features)
    if written.has_features:
        assert written.start is not None
        try:
            # The clock stands still while a file is read, but a few lines of features can be a great deal of work.
            with clock.running_to(limits.in_force().deadline.anew(at_least=1)):
                start = plain.add_instances(written.start)
        except LimitError as error:
            raise LimitError(f"expanding the grammar's features {error}") from None
    else:
        plain.add_as_they_are()
    rules, origins = zip(*plain.rules, *plain.pieces, strict=True)
    expansion = Expansion(written, outline, origins, plain.labeller)
    return evolve(like, rules=rules, declared_start=start, expansion=expansion)


def _outlined(rule: WrittenRule) -> Rule:
    symbols = (item for item in walk(rule.body) if not isinstance(item, Group))
    body = tuple(symbol.name if isinstance(symbol, Category) else symbol for symbol in symbols)
    return Rule(rule.head.name, body, rule.weight, rule.place, repeats=rule.repeats, name=rule.name)


class _PlainRules:
    """Collects plain rules. A *piece* is a category that only holds part of a rule, and whose rules weigh nothing."""

    def __init__(self, written_names: set[str], flat: list[FlatRule], has_features: bool) -> None:
        self.rules: list[tuple[Rule, FlatRule | None]] = []
        self.pieces: list[tuple[Rule, None]] = []
        self.labeller = Labeller({}, {}, set())
        self._flat, self._written_names, self._has_features = flat, written_names, has_features
        self._names = Names(set())
        self._seen: set[tuple[str, _Body]] = set()
        self._wrappers: dict[object, str] = {}

    def add_as_they_are(self) -> None:
        helpers = {rule.head.name for rule in self._flat if rule.choice}
        self.labeller.names.update(dict.fromkeys(helpers))
        self._names = Names(self._written_names | helpers)
        for rule in self._flat:
            self._add(rule, rule.head.name, tuple(s.name if isinstance(s, Category) else s for s in rule.body))

    def add_instances(self, start: Category) -> str:
        """Adds each rule once for each way to fill it with kinds. Returns the start symbol."""
        root = FlatRule(Category(""), (start,), None, self._flat[0].rule)
        found = Instances([*self._flat, root])
        tops = [kind for _, link in found.made[-1] if link for kind in found.views[link[1]]]
        is_bare = not start.bundle.features and [top.features for top in tops] == [NO_FEATURES]
        first = self._names.fresh(label_of(start.name, built(start.bundle, {})))
        self.labeller.names[first] = start.name if is_bare else None
        categories = {tops[0]: first} if is_bare else {}
        for kind in found.kinds:
            clock.check()
            if kind.name and kind not in categories:
                categories[kind] = name = self._names.fresh(label_of(kind.name, thawed(kind.features)))
                self.labeller.names[name] = kind.name if kind.name in self._written_names else None
        if not is_bare:
            # With no tree at all, the start symbol still has a rule, as every start symbol does.
            for body in [(categories[top],) for top in tops] or [(first,)]:
                self.rules.append((Rule(first, body, ONE, root.rule.place, is_free=True), None))
                self.labeller.rules[first, body] = root

        @cache
        def symbol_of(view: View) -> _Body:
            return self._either(view.demand.name, [(categories[kind],) for kind in found.views[view]])

        for rule, made in zip(self._flat, found.made, strict=False):
            self._add_filled(rule, [(categories[kind], link) for kind, link in made], found, symbol_of)
        return first

    def _add_filled(
        self, rule: FlatRule, made: list[tuple[str, Link | None]], found: Instances, symbol_of: Callable[[View], _Body]
    ) -> None:
        runs, prefixes = _runs_of_words(rule), dict[Step, _Body]()

        def body_of(link: Link | None) -> _Body:
            clock.check()
            return prefixes[link[0]] + symbol_of(link[1]) + runs[link[0].filled + 1] if link else runs[0]

        for step in _steps_below([link[0] for _, link in made if link], found):
            prefixes[step] = self._either(rule.rule.head.name, list(map(body_of, found.links[step])) or [runs[0]])
        for category, link in made:
            self._add(rule, category, body_of(link))

    def _either(self, name: str, bodies: list[_Body]) -> _Body:
        return bodies[0] if len(bodies) == 1 else (self._piece(name, *bodies),)

    def _add(self, rule: FlatRule, category: str, body: _Body) -> None:
        """Two rules may differ only in features that the kinds leave out. A piece then keeps them apart."""
        if not self._has_features and (category, body) in self._seen:  # as in ('a' | 'a')
            body = (self._piece(rule.rule.head.name, body),)
        elif self._has_features and not self._is_distinct(rule, category, body):
            key = category, _features_of(rule)
            if (piece := self._wrappers.get(key)) is None or (piece, body) in self._seen:
                piece = self._wrappers[key] = self._piece(rule.rule.head.name)
                self.rules.append((Rule(category, (piece,), ONE, rule.rule.place, is_free=True), None))
                self._is_distinct(rule, category, (piece,))
            category = piece
        self._seen.add((category, body))
        weight = ONE if rule.weight is None else rule.weight
        repeats, name = ((), None) if rule.choice else (rule.rule.repeats, rule.rule.name)
        plain = Rule(category, body, weight, rule.rule.place, repeats=repeats, is_free=rule.weight is None, name=name)
        self.rules.append((plain, rule))

    def _is_distinct(self, rule: FlatRule, category: str, body: _Body) -> bool:
        """Tells whether the plain rule is new, and whether a tree's node will show which features it has."""
        if (category, body) in self._seen:
            return False
        known = self.labeller.rules.setdefault((category, shape_of(body)), rule)
        return known is rule or _features_of(known) == _features_of(rule)

    def _piece(self, owner: str, *bodies: _Body) -> str:
        name = self._names.numbered(owner)
        self.labeller.names[name] = None
        self.labeller.pieces.add(name)
        self.pieces += [(Rule(name, body, ONE, is_free=True), None) for body in bodies]
        return name


def _features_of(rule: FlatRule) -> tuple[Category | None, ...]:
    return rule.head, *(symbol if isinstance(symbol, Category) else None for symbol in rule.body)


def _runs_of_words(rule: FlatRule) -> list[_Body]:
    """Gives the words before a rule's first category, and those after each."""
    runs: list[list[Word]] = [[]]
    for symbol in rule.body:
        if isinstance(symbol, Category):
            runs.append([])
        else:
            runs[-1].append(symbol)
    return list(map(tuple, runs))


def _steps_below(last: list[Step], found: Instances) -> list[Step]:
    """Lists the steps that lead to these, earliest first, in the same order on every run."""
    steps = reachable(last, lambda step: [earlier for earlier, _ in found.links[step]])
    return sorted(steps, key=lambda step: (step.filled, repr(step.bindings)))
