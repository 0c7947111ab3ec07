"""Rules in the form that the provers read: relations and variables are numbers."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from deduce.errors import Place
from deduce.model.weights import Weight

# An item or a fact: its relation's number, then its arguments' codes.
Item = tuple[int, ...]
WEIGHTS = "%weight"  # the relation that holds the weights written in rules, by the rule's number
# A derived relation with more facts than this reads them from a table, and not through a rule for each.
MOST_FACTS_AS_RULES = 8


@frozen
class Array:
    """A relation whose facts come with each input, as an array."""

    name: str
    axes: tuple[str, ...]  # their names
    sequences: tuple[int | None, ...]  # for each axis that is a position, which of the input's lengths cuts it short
    is_index: bool = False  # it holds integers, and its relation has each in one more column

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.axes)})"


@frozen(slots=False)
class Relation:
    """`positions` lists the columns that hold positions; where there are two, the start comes first."""

    name: str
    arity: int
    positions: tuple[int, ...] = ()
    boolean: bool = False  # it reaches the goal only through side conditions
    static: bool = False  # it is the same for every sentence
    is_functor: bool = False  # of nested terms, which are written like items
    word_columns: tuple[int, ...] = ()
    # `not` reads a relation of this kind: all the facts that are written for another, even those that weigh zero.
    written_of: int | None = None
    array: Array | None = None
    is_input: bool = False  # the sentence or the grammar gives it. A file's own relation may have the same name

    @cached_property
    def labels(self) -> tuple[int, ...]:
        """The columns that are not positions."""
        return tuple(column for column in range(self.arity) if column not in self.positions)


def label_of(item: Item, relations: Sequence[Relation]) -> Item:
    """The item without its positions."""
    return (item[0], *[item[column + 1] for column in relations[item[0]].labels])


def span_of(item: Item, relations: Sequence[Relation], length: int) -> tuple[int, int]:
    """From the item's least position to its greatest. An item with none concerns the whole sentence."""
    positions = [item[column + 1] for column in relations[item[0]].positions]
    return (min(positions), max(positions)) if positions else (0, length)


@frozen
class Text:
    """A string constant. If it meets both words and categories, the grammar decides which it is."""

    text: str
    meets_words: bool
    meets_categories: bool
    place: Place


@frozen
class Slot:
    """One variable or constant of a clause."""

    name: str
    constant: int | Text | None = None
    is_position: bool = False
    is_wildcard: bool = False


@frozen
class Pattern:
    relation: int
    slots: tuple[int, ...]


@frozen
class Structure:
    """The slot holds the term that the pattern spells."""

    slot: int
    pattern: Pattern


@frozen
class Test:
    """Compares a sum of slots, each times its coefficient, with zero."""

    operator: str
    terms: tuple[tuple[int, int], ...]

    @property
    def slots(self) -> tuple[int, ...]:
        return tuple(slot for _, slot in self.terms)


def slots_in(*parts: Pattern | Test) -> set[int]:
    return {slot for part in parts for slot in part.slots}


@frozen
class Clause:
    """A rule. Only its factors give weight, so a clause with a boolean head has none."""

    number: int
    name: str
    slots: tuple[Slot, ...]
    head: Pattern
    factors: tuple[Pattern, ...] = ()
    conditions: tuple[Pattern, ...] = ()
    negations: tuple[Pattern, ...] = ()
    tests: tuple[Test, ...] = ()
    structures: tuple[Structure, ...] = ()  # each after those inside it
    case_of: int = 0  # the number of a rule that the notation has divided, if this is a piece of one

    @property
    def body(self) -> tuple[Pattern, ...]:
        return self.factors + self.conditions


@frozen
class WrittenTerm:
    functor: int
    arguments: tuple["int | Text | WrittenTerm", ...]


@frozen
class WrittenFact:
    """A fact that the rule file itself supplies.

    It weighs the product of its `weights`, which are as written. A bare fact has none, and so is the semiring's one.
    """

    relation: int
    arguments: tuple[int | Text | WrittenTerm, ...]
    weights: tuple[Weight, ...]


class Binding(NamedTuple):
    """What a plan makes of a table of facts: their relation, and the columns that meet words and categories."""

    relation: int
    word_columns: tuple[int, ...]
    category_columns: tuple[int, ...]


@frozen
class TreePattern:
    """Which items of a relation are tree nodes, and which of their columns spell the label."""

    relation: int
    required: tuple[tuple[int, int | Text], ...]
    label: tuple[int, ...]


class WordColumn(NamedTuple):
    """A column that holds the position at one word's start, or at its end."""

    column: int
    is_start: bool


@frozen
class Mark:
    """Which items of a relation are arcs or tags, and which of their columns spell the label.

    An arc leads from the word `first` to the word `last`, and from the root if it has no `first`.
    A tag lies on the words from `first` to `last`.
    """

    is_arc: bool
    relation: int
    required: tuple[tuple[int, int | Text], ...]
    label: tuple[int, ...]
    first: WordColumn | None
    last: WordColumn
