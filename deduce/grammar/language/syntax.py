"""A grammar as its author wrote it, with its operators and features."""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal

from attrs import field, frozen

from deduce.errors import Place
from deduce.model.symbols import Word, name_text

# The features that have a notation of their own: `NP[...]`, `S/NP`, and a list's length. The first two are NLTK's.
TYPE, SLASH, LENGTH = "*type*", "*slash*", "*length*"
_SIGNS = {"True": "+", "False": "-"}

Speller = Callable[[str | Word], str]


@frozen
class Variable:
    name: str  # with its question mark


@frozen
class Reference:
    """`->(1)`: the very bundle that has this tag, earlier in the same category."""

    tag: str


@frozen
class Formula:
    """A semantic expression, as it stands between its angle brackets."""

    text: str

    def __str__(self) -> str:
        return f"<{self.text}>"


@frozen
class Joined:
    """A tuple or a set that is more than a list of atoms. With a plus, parts of its own kind are spliced in."""

    parts: tuple["Value", ...]
    is_set: bool
    has_plus: bool

    def __str__(self) -> str:
        inside = ("+" if self.has_plus else ",").join(map(_value_text, self.parts))
        return f"{{{inside}}}" if self.is_set else f"({inside})"


@frozen(cache_hash=True)
class Bundle:
    """Features and their values, in the order written. An atom is a string, in its one canonical spelling."""

    features: tuple[tuple[str, "Value"], ...] = ()
    tag: str | None = None

    def variables(self) -> Iterator[str]:
        """Yields those that are unified. One within a meaning is only read."""
        return (name for _, value in self.features for name, _ in depths_of_variables(value))


Value = str | Variable | Reference | Bundle | Formula | Joined


@frozen(cache_hash=True)
class Category:
    name: str
    bundle: Bundle = Bundle()

    @property
    def is_slashed(self) -> bool:
        return any(feature == SLASH for feature, _ in self.bundle.features)

    def __str__(self) -> str:
        return text_of([self])


@frozen
class Option:
    """One alternative of a group."""

    body: tuple["Item", ...]
    weight: Decimal | None


@frozen(cache_hash=True)
class Group:
    """Alternatives in brackets, or one symbol, with any operator after them."""

    options: tuple[Option, ...]
    operator: str  # ?, *, + or none
    number: int = field(eq=False)  # unique in its grammar
    place: Place = field(eq=False, repr=False)

    def __str__(self) -> str:
        return text_of([self])


Item = Category | Word | Group


@frozen(cache_hash=True)
class WrittenRule:
    """One alternative of one category. A rule that is written twice has both its weights in `repeats`."""

    head: Category
    body: tuple[Item, ...]
    weight: Decimal
    place: Place | None = field(default=None, eq=False, repr=False)
    repeats: tuple[Decimal, ...] = field(default=(), eq=False, repr=False)
    name: str | None = field(default=None, kw_only=True)

    @property
    def category(self) -> str:
        return str(self.head)

    @property
    def text(self) -> str:
        """The rule without its weight."""
        return f"{self.head} -> {text_of(self.body)}".rstrip()

    def __str__(self) -> str:
        return f"{self.text}{name_text(self.name)} [{self.weight}]"


@frozen
class WrittenGrammar:
    rules: tuple[WrittenRule, ...]
    start: Category | None  # with features there always is one
    is_weighted: bool
    has_features: bool


def walk(body: Iterable[Item]) -> Iterator[Item]:
    """Yields the items of a body from left to right, each group before those inside it."""
    for item in body:
        yield item
        if isinstance(item, Group):
            for option in item.options:
                yield from walk(option.body)


def depths_of_variables(value: Value, depth: int = 0) -> Iterator[tuple[str, int]]:
    """Yields each use of a variable, with the number of bundles round it."""
    if isinstance(value, Variable):
        yield value.name, depth
    elif isinstance(value, Bundle):
        for _, inner in value.features:
            yield from depths_of_variables(inner, depth + 1)


def variables_within(value: Value) -> Iterator[str]:
    """Yields each use of a variable, those in meanings too."""
    if isinstance(value, Variable):
        yield value.name
    elif isinstance(value, Formula):
        yield from re.findall(r"\?\w+", value.text)
    elif isinstance(value, Joined | Bundle):
        for inner in value.parts if isinstance(value, Joined) else dict(value.features).values():
            yield from variables_within(inner)


def has_meaning(value: Value) -> bool:
    if isinstance(value, Bundle):
        return any(has_meaning(inner) for _, inner in value.features)
    return isinstance(value, Formula | Joined)


def text_of(body: Iterable[Item], spell: Speller = str, weigh: Callable[[Decimal], str] = str) -> str:
    """Writes items in the notation of a grammar file. `spell` writes a name or a word."""

    def item_text(item: Item) -> str:
        if isinstance(item, Category):
            return spell(item.name) + features_text(item.bundle, is_named=True)
        if isinstance(item, Word):
            return spell(item)
        match item.options:
            case (Option((Category() | Word() as only,), None),) if item.operator:
                return item_text(only) + item.operator
        return f"({' | '.join(map(option_text, item.options))}){item.operator}"

    def option_text(option: Option) -> str:
        weight = "" if option.weight is None else f" [{weigh(option.weight)}]"
        return (" ".join(map(item_text, option.body)) or "ε") + weight

    return " ".join(map(item_text, body))


def features_text(bundle: Bundle, *, is_named: bool = False) -> str:
    """Writes a bundle with no spaces. Where it follows a name, empty brackets are left out."""
    features = dict(bundle.features)
    name, slash, length = (features.pop(special, None) for special in (TYPE, SLASH, LENGTH))
    parts = [_feature_text("" if length else feature, value) for feature, value in features.items()]
    brackets = f"[{','.join(parts)}]" if parts or not is_named or bundle.tag else ""
    after = f"/{features_text(slash, is_named=TYPE in dict(slash.features))}" if isinstance(slash, Bundle) else ""
    return f"{bundle.tag or ''}{'' if name is None else _value_text(name)}{brackets}{after}"


def _feature_text(feature: str, value: Value) -> str:
    if isinstance(value, Reference):
        return f"{feature}->{value.tag}"
    if feature and isinstance(value, str) and value in _SIGNS:
        return _SIGNS[value] + feature
    return f"{feature}={_value_text(value)}" if feature else _value_text(value)


def _value_text(value: Value) -> str:
    if isinstance(value, Bundle):
        return features_text(value)
    return value.name if isinstance(value, Variable) else str(value)
