"""A deduction system, as written. Every part knows its place in the file."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from attrs import evolve, field, frozen

from deduce.errors import Place
from deduce.model.weights import Weight

GOAL = "goal"
CONS, NIL = "[|]", "[]"  # the functors of lists
ANSWER = "%answer"  # the relation of the items that match a query


@frozen
class Variable:
    """Each `_` is given a name of its own, so variables of one rule are the same if their names are."""

    name: str
    place: Place = field(eq=False)

    @property
    def anonymous(self) -> bool:
        return self.name.startswith("_")

    @property
    def shown(self) -> str:
        return self.name.partition("@")[0]


@frozen
class Constant:
    value: int | str
    place: Place


Term = Variable | Constant
Sum = tuple[tuple[int, Term], ...]  # each term with its coefficient


@frozen
class Atom:
    relation: str
    arguments: tuple[Term, ...]
    place: Place


@frozen
class Structure:
    """A nested term. A variable of its own stands where it was written."""

    variable: Variable
    atom: Atom

    @property
    def functor(self) -> str:
        return f"{self.atom.relation}/{len(self.atom.arguments)}"


@frozen
class Comparison:
    """The sum of the terms, each times its coefficient, compared with zero."""

    operator: str
    terms: Sum
    place: Place
    defines: Variable | None = None  # a variable that stands where arithmetic was written. It is the first term

    @property
    def definition(self) -> Sum:
        return tuple((-coefficient, term) for coefficient, term in self.terms[1:])

    @property
    def sides(self) -> tuple[Term, Term] | None:
        """The two terms, if this only says that they are the same or differ. Such terms may be symbols."""
        if self.operator in ("=", "!=") and sorted(sign for sign, _ in self.terms) == [-1, 1]:
            return self.terms[0][1], self.terms[1][1]
        return None

    def coefficients(self) -> dict[Variable, int]:
        """How many times each variable is added, net."""
        totals: dict[Variable, int] = {}
        for sign, term in self.terms:
            if isinstance(term, Variable):
                totals[term] = totals.get(term, 0) + sign
        return totals


@frozen
class Rule:
    """`head += weights * factors if conditions, not negations, comparisons.`"""

    name: str | None
    head: Atom
    weights: tuple[Weight, ...] = ()
    factors: tuple[Atom, ...] = ()
    conditions: tuple[Atom, ...] = ()
    negations: tuple[Atom, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    structures: tuple[Structure, ...] = ()  # each after those inside it
    # A few facts stand for all those of a table. Each has the table's number, and counts for some of its rows.
    table: int | None = None
    stands_for: int = 1
    case_of: int = 0  # the number of a rule that the notation has divided, if this is a piece of one

    @property
    def body(self) -> tuple[Atom, ...]:
        return self.factors + self.conditions + self.negations

    @property
    def is_fact(self) -> bool:
        return not self.body and not self.comparisons

    def with_atoms(self, change: Callable[..., tuple[Atom, ...]]) -> "Rule":
        """Replaces the head and each part of the body by `change(*its atoms)`."""
        factors, conditions, negations = (change(*atoms) for atoms in (self.factors, self.conditions, self.negations))
        return evolve(self, head=change(self.head)[0], factors=factors, conditions=conditions, negations=negations)

    def terms(self) -> Iterator[Term]:
        for atom in self.head, *self.body:
            yield from atom.arguments
        for comparison in self.comparisons:
            yield from (term for _, term in comparison.terms)
        for structure in self.structures:
            yield from (structure.variable, *structure.atom.arguments)


def term_text(functor: str, arguments: Sequence[str]) -> str:
    """Writes a term or an item as a rule file would."""
    if functor != CONS:
        return f"{functor}({', '.join(arguments)})" if arguments else functor
    first, rest = arguments
    if rest == NIL:
        return f"[{first}]"
    return f"[{first}, {rest[1:]}" if rest.startswith("[") else f"[{first} | {rest}]"


class Excerpt(NamedTuple):
    """What the front end sees of a file of facts: the statements that it must read, and facts that are read already."""

    file: str
    text: str = ""
    masked: str = ""  # the text, with white space for all but those statements
    facts: tuple[Rule, ...] = ()


@frozen
class Program:
    rules: tuple[Rule, ...]
    trees: tuple[Atom, ...]
    end: Place
    declared: tuple[Atom, ...] = ()  # relations whose facts come from other files
    arrays: tuple[Atom, ...] = ()  # relations whose facts come with each input, as arrays
    arcs: tuple[Atom, ...] = ()
    tags: tuple[Atom, ...] = ()
    sums: tuple[tuple[Atom, ...], ...] = ()  # the patterns of each %sum line
    indexes: tuple[Atom, ...] = ()  # arrays of integers. Written out, each is also an array with one more column
    params: tuple[str, ...] = ()  # their names. The rules have their values

    @property
    def directives(self) -> tuple[Atom, ...]:
        return (*self.patterns, *self.declared, *self.arrays, *self.indexes)

    @property
    def patterns(self) -> tuple[Atom, ...]:
        """Those of the lines that pick out items or facts."""
        return (*self.trees, *self.arcs, *self.tags, *(atom for line in self.sums for atom in line))

    def with_patterns(self, change: Callable[..., tuple[Atom, ...]]) -> "Program":
        """Replaces the patterns of each kind of line by `change(*them)`."""
        trees, arcs, tags = (change(*atoms) for atoms in (self.trees, self.arcs, self.tags))
        return evolve(self, trees=trees, arcs=arcs, tags=tags, sums=tuple(change(*line) for line in self.sums))
