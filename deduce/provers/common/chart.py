"""What every prover returns: the items that it proved, and the way back through them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from attrs import define

from deduce.rules.clauses import Item
from deduce.semirings.viterbi import ties

# A chart's own name for one of its items or words: hashable, and cheaper than the item itself.
Node = Any
# From a label to its name in a tree, if it has one.
Namer = Callable[[Item], str | None]
LabelledSpan = tuple[str, int, int]


class Proof(NamedTuple):
    """The last step of a proof: a clause's number, and its factors other than positions and the grammar's facts."""

    clause: int
    children: Sequence[Node]


class Proofs(NamedTuple):
    """All of an item's proofs. There may be millions, so each is made only when it is asked for."""

    logs: Sequence[float]  # of each one's weight: its facts' times its children's values
    proof: Callable[[int], Proof]
    facts: Callable[[int], Sequence[Item]]


class Action(IntEnum):
    PUSH = 0
    POP = 1
    PRUNE = 2
    LOSE = 3  # a proof no better than one that the item has
    LATE = 4  # a better proof of an item that was popped already


class Event(NamedTuple):
    """One step of a traced search. An entry that leaves the agenda has no clause or factors."""

    action: Action
    item: Item
    score: float
    priority: float
    clause: int = 0
    factors: tuple[Item, ...] = ()


@define
class Stats:
    """The work done for one sentence. A sweep has no agenda, and counts one push and pop for each item."""

    items: int = 0
    pushes: int = 0
    pops: int = 0
    pruned: int = 0
    seconds: float = 0.0


class OutsideWeights(ABC):
    @abstractmethod
    def logs(self, nodes: Sequence[Node]) -> list[float]: ...

    @abstractmethod
    def marginals(self, name: Namer) -> Mapping[LabelledSpan, float]:
        """The expected count of the items with each name and span that are in proofs of the goal."""

    @abstractmethod
    def fact_counts(self) -> dict[Item, float]:
        """How often each of the grammar's facts is expected to be used."""

    def entry_uses(self, relation: int) -> Any:
        """Gives the expected uses of an array's entries in its own shape, or None unless the prover has them so."""
        return None

    def entropy_of_choices(self) -> float | None:
        """The entropy of the derivations in nats, if each fact counts as one. None leaves it to the definition."""
        return None


class Chart(ABC):
    """Made for one sentence and one semiring."""

    engine: str
    schedule = "agenda"
    storage = "python"  # or hashed, tables or rows
    why: str | None = None  # it was not swept
    stats: Stats
    goal: Node | None  # None if it was not proved
    ran_to_the_end: bool = True
    is_narrowed: bool = False  # it lacks items that it would have if its policy were not only for the goal
    events: Sequence[Event] = ()
    bounded: Collection[int] = ()  # the relations of which an agenda has proved only what the goal may need

    @property
    def compiled(self) -> Any:
        """Gives the chart that the compiled readers can read in the place of this, or None."""
        return None

    def has_only_needed_items(self, relation: int) -> bool:
        """Says whether provable items were left out because no rule could lead from them to the goal."""
        return relation in self.bounded

    @abstractmethod
    def values(self, nodes: Sequence[Node]) -> list[Any]:
        """Their values in the semiring."""

    def best_proofs(self, node: Node) -> Sequence[Proof]:
        """The proofs that tie for best; none for a word. Under Viterbi, below a node with a finite value."""
        logs, proof, _ = self.proofs(node)
        best = max(logs, default=0.0)
        return [proof(number) for number, score in enumerate(logs) if ties(score, best)]

    @abstractmethod
    def proofs(self, node: Node) -> Proofs:
        """Under Viterbi or inside, below a node whose value has been asked for."""

    @abstractmethod
    def outside(self) -> OutsideWeights:
        """Under inside, once the goal has been found to have a finite value."""

    @abstractmethod
    def nodes(self, relation: int, name: Namer | None = None) -> Iterable[Node]:
        """The proved items of one relation; or those of them whose labels have a name."""

    @abstractmethod
    def term(self, code: int) -> Item:
        """A nested term's functor and arguments."""

    @abstractmethod
    def item(self, node: Node) -> Item: ...

    @abstractmethod
    def label(self, node: Node) -> Item:
        """The item without its positions."""
