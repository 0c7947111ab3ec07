"""A weighted word lattice: many sentences at once, as the paths of an acyclic graph."""

import io
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
from attrs import asdict, evolve, field, frozen

from deduce.errors import require_type
from deduce.lattice.data import ArcData, FinalsData, read_data
from deduce.lattice.facts import FactPlan, LatticeFacts
from deduce.lattice.formats import Entry, entries_in
from deduce.lattice.graph import Arc, Arcs, Finals, WrittenGraph, in_order
from deduce.lattice.groups import first_row
from deduce.lattice.reading import Reading
from deduce.semirings import Semiring
from deduce.support.files import STANDARD_INPUT, PathName, locate, read_lines, require_path
from deduce.support.lazy import lazy

_BARE_FILLERS = {"sil", "sp"}


@frozen(slots=False)
class Lattice:
    """The start is state 0, every arc goes to a higher state, and every state is on a complete path.

    `columns` has the arcs, sorted by start and end. `finals` pairs each final state with its score. Only an archive's
    empty lattice has none. `notes` tell the user how doubtful text was read. `state_names` are as the user wrote them.
    """

    columns: Arcs = field(repr=False)
    finals: Finals = field(repr=False)
    name: str = field(eq=False)
    notes: tuple[str, ...] = field(default=(), eq=False, repr=False)
    state_names: tuple[str, ...] = field(default=(), eq=False, repr=False)

    @classmethod
    def load(cls, path: PathName, encoding: str = "utf-8", **options: Any) -> Self:
        """Reads a file that holds one lattice, or a shipped lattice by its bare name.

        The options are `format`, `symbols`, `acoustic_scale`, `lm_scale` and `fillers`, as on the command line.
        """
        reading = Reading.of(encoding, options)
        return cls._only(_entries_of(path, reading), reading)

    @classmethod
    def load_all(cls, *paths: PathName, encoding: str = "utf-8", **options: Any) -> Iterator[Self]:
        """Reads each lattice of these files as it is asked for. `-` is standard input. A note is given once a file."""
        reading = Reading.of(encoding, options)
        for path in paths:
            said: set[str] = set()
            for entry in _entries_of(path, reading):
                lattice = cls._from_entry(entry, reading)
                notes = {note.rpartition(": note: ")[2]: note for note in lattice.notes}
                yield evolve(lattice, notes=tuple(note for message, note in notes.items() if message not in said))
                said.update(notes)

    @classmethod
    def from_string(cls, text: str, file: str = "<lattice>", **options: Any) -> Self:
        """Reads the text of one lattice, in any format. The options are those of `load`."""
        require_type(text, str, "the text of a lattice")
        reading = Reading.of(options.pop("encoding", "utf-8"), options)
        return cls._only(entries_in(io.StringIO(text, newline=None), file, reading), reading)

    @classmethod
    def from_arcs(
        cls,
        arcs: Iterable[ArcData],
        *,
        finals: FinalsData | None = None,
        start: Hashable = None,
        name: str = "<lattice>",
    ) -> Self:
        """Each arc is (from, to, word or None, probability), and weighs 1 if the last is left out.

        `finals` lists states or maps them to probabilities; by default they are the states that no arc leaves.
        `start` is by default where the first arc begins.
        """
        return cls._from_graph(read_data(arcs, finals, start, name), name)

    @classmethod
    def _only(cls, entries: Iterator[Entry], reading: Reading) -> Self:
        entry = next(entries)
        if second := next(entries, None):
            raise second.first.error("expected one lattice, but a second begins here", "use Lattice.load_all")
        if entry.read is None:
            raise entry.first.error("the lattice is empty")
        return cls._from_entry(entry, reading)

    @classmethod
    def _from_entry(cls, entry: Entry, reading: Reading) -> Self:
        """A decoder that fails writes an empty lattice. It has no parse, and the archive's others are still read."""
        if entry.read is None:
            return cls(Arcs.from_rows([]), (), entry.name, (entry.first.note(f"the lattice {entry.name} is empty"),))
        graph = entry.read()
        if reading.fillers == ():
            graph = evolve(graph, notes=[*graph.notes, *_filler_notes(graph)])
        return cls._from_graph(graph, entry.name)

    @classmethod
    def _from_graph(cls, graph: WrittenGraph, name: str) -> Self:
        columns, finals, state_names = in_order(graph, name)
        return cls(columns, finals, name, tuple(graph.notes), state_names)

    @lazy
    def arcs(self) -> tuple[Arc, ...]:
        return tuple(self.columns)

    def facts(self, semiring: Semiring[Any]) -> LatticeFacts:
        """The lattice without empty or parallel arcs. Each sentence keeps its total in the semiring."""
        return self._plan.facts(semiring)

    def values_on_demand(self, semiring: Semiring[Any]) -> Callable[[int], Any]:
        """From a row of those facts to its value, for a reader that needs few. The finals follow the arcs."""
        return self._plan.values_on_demand(semiring)

    def names_of_positions(self) -> list[str]:
        """The user's name for the state at each position of the facts."""
        return [self.state_names[state] if self.state_names else str(state) for state in self._plan.states.tolist()]

    @lazy
    def _plan(self) -> FactPlan:
        return FactPlan(self.columns, self.finals)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out what is made when it is read."""
        return asdict(self, recurse=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({"state_names": ()} | state)
        if "columns" not in state:  # a pickle from 0.1.0 has only `arcs`
            self.__dict__["columns"] = Arcs.from_rows(state["arcs"])


def _filler_notes(graph: WrittenGraph) -> Iterator[str]:
    arcs = graph.arcs.columns
    is_doubtful = np.array([*(word.casefold() in _BARE_FILLERS for word in arcs.vocabulary), False])
    if (arc := first_row(is_doubtful[arcs.words])) is not None:
        word = arcs.vocabulary[arcs.words[arc]]
        yield f"{graph.arcs.place_of(arc)}: note: {word} is read as a word; if it is silence, say --fillers {word}"


def _entries_of(path: PathName, reading: Reading) -> Iterator[Entry]:
    require_path(path)
    if path == "-":
        return entries_in(read_lines(STANDARD_INPUT, reading.encoding), "<stdin>", reading)
    found = locate(path, ".slf" if Path(path).suffix == ".slf" else ".fst")
    return entries_in(read_lines(found, reading.encoding), str(path), reading)
