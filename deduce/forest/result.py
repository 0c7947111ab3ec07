"""What a parser says about one input."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import field, frozen

from deduce.grammar.model import Rule
from deduce.grammar.patterns import Pattern
from deduce.model.annotation import Annotation, Arc, Tag
from deduce.model.tree import Tree
from deduce.provers.common.chart import Stats
from deduce.support.lazy import lazy

if TYPE_CHECKING:
    from deduce.forest.answers import Answers
    from deduce.grammar.language.operators import Choice
    from deduce.grammar.language.syntax import WrittenRule


class Derivation(NamedTuple):
    log_value: float
    tree: Tree | None

    @property
    def heads(self) -> list[int | None] | None:
        return self.tree.annotation.heads if self.tree and self.tree.annotation else None

    @property
    def tags(self) -> list[str | None] | None:
        return self.tree.annotation.tags if self.tree and self.tree.annotation else None


class ItemWeights(NamedTuple):
    log_inside: float
    log_outside: float


def marginal_text(key: tuple[Any, ...]) -> str:
    """A label with its positions in pairs: `NP 2:5`, or `VP 0:1 4:5` for a node with a gap."""
    label, *positions = key
    return " ".join([label, *(":".join(map(str, positions[k : k + 2])) for k in range(0, len(positions), 2))])


class Step(NamedTuple):
    """`action` is push, pop, prune, lose (a proof no better than the item's own) or late (better, but too late)."""

    action: str
    item: str
    label: str | None
    span: tuple[int, int]
    cost: float  # in bits
    priority: float | None  # None for a boolean item, which goes first, and for a proof that was never ranked
    rule: str
    factors: tuple[str, ...]


class Stuck(NamedTuple):
    """Where an input leaves the grammar's language, and what could have come there."""

    at: int
    word: str | None  # None at the end of the input
    expected: list[str | Pattern]
    may_end: bool


class Diagnosis:
    """What more is known of an input with no parse. Each part needs a chart, so it is found when it is first read."""

    def __init__(self, pieces: Callable[[], Tree | None], stuck: Callable[[], Stuck | None]) -> None:
        self._find_pieces, self._find_stuck = pieces, stuck

    @lazy
    def joined_pieces(self) -> Tree | None:
        return self._find_pieces()

    @lazy
    def stuck(self) -> Stuck | None:
        return self._find_stuck()

    def __getstate__(self) -> dict[str, Any]:
        return {"joined_pieces": self.joined_pieces, "stuck": self.stuck}


@frozen(kw_only=True)
class Result:
    """`value` is a float, an int when counting, a bool when recognising, and a Decimal past a float's range.

    The fields after `stats` are None unless an option asks for them.
    """

    input: str
    parsed: bool
    value: Any
    log_value: float | None  # None only in a user's semiring that has no log
    tree: Tree | None = None
    exact: bool
    cut_short: bool = False  # by the limit that `reason` names
    reason: str | None = None
    semiring: str  # its name
    engine: str
    schedule: str | None = None  # sweep or agenda; None if a limit stopped the work before there was a chart
    storage: str | None = None  # of that chart: rows, tables, columns, spans, hashed or python
    why_no_sweep: str | None = None
    advice: str | None = None  # on other rules, where a long input's chart has grown faster than the input
    stats: Stats

    words: list[str] | None = None  # of a lattice's best parse
    kbest: list[Derivation] | None = None
    marginals: Mapping[tuple[Any, ...], float] | None = None  # by label, start and end; or all of a node's positions
    arc_marginals: Mapping[Arc, float] | None = None
    tag_marginals: Mapping[Tag, float] | None = None
    fact_counts: Mapping[str, float] | None = None
    rule_counts: "Mapping[Rule | WrittenRule, float] | None" = None
    choice_counts: "dict[Choice, float] | None" = None  # with those, of the alternatives within groups
    entropy: float | None = None
    samples: list[Tree] | None = None
    answers: "Answers | None" = None
    steps: list[Step] | None = None

    guessed: dict[str, str | None] | None = None  # each word that only a guess matched, and a known one near it
    diagnosis: Diagnosis | None = field(default=None, eq=False, repr=False)

    @property
    def pieces(self) -> list[Tree] | None:
        """With no parse, the trees of the largest pieces, from left to right. A word may be in none of them."""
        joined = self.diagnosis.joined_pieces if self.diagnosis else None
        return None if joined is None else [child for child in joined.children if isinstance(child, Tree)]

    @property
    def stuck_at(self) -> int | None:
        """The index of the first word that no sentence could have there, or the length if the input is unfinished."""
        stuck = self.diagnosis.stuck if self.diagnosis else None
        return None if stuck is None else stuck.at

    @property
    def expected(self) -> list[str | Pattern] | None:
        """The words that could stand at `stuck_at`, in alphabetical order, and then the patterns."""
        stuck = self.diagnosis.stuck if self.diagnosis else None
        return None if stuck is None else stuck.expected

    @property
    def annotation(self) -> Annotation | None:
        """The arcs and tags of the tree's derivation, where the rules have `%arc` or `%tag` lines."""
        return self.tree.annotation if self.tree else None

    @property
    def heads(self) -> list[int | None] | None:
        """Each word's head. The words are numbered from 1, and 0 is the root."""
        return self.annotation.heads if self.annotation else None

    @property
    def tags(self) -> list[str | None] | None:
        return self.annotation.tags if self.annotation else None

    def _repr_html_(self) -> str:
        from deduce.pictures.notebook import result_html  # it reads this module's class

        return result_html(self)
