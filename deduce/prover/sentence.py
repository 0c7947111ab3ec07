"""The facts of one sentence or lattice."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from deduce.errors import LimitError
from deduce.model.symbols import SymbolTable, Word
from deduce.prover.store import Store
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, POSITION, WORD
from deduce.semirings import VITERBI, Semiring

if TYPE_CHECKING:
    from deduce.lattice import Lattice, LatticeFacts
    from deduce.lattice.spelling import Respelt, Speller
    from deduce.prover.array_facts import ArrayFacts
    from deduce.prover.system import System


class Sentence:
    """Tokens or a lattice. A score guides the search in every semiring; a value is what one semiring sums."""

    def __init__(self, system: "System", source: "Sequence[str] | Lattice", text: str, spell: "Speller") -> None:
        """`spell` gives the words that the rules see for each of the user's tokens."""
        self.text, self.source = text, source
        self.lattice = None if isinstance(source, Sequence) else source
        self._spell = spell
        self.arrays: ArrayFacts | None = None
        self.refusal: str | None = None  # the limit that a lattice passed before it had any facts
        if isinstance(source, Sequence):
            self.length, self.finals = len(source), [(len(source), 0.0)]
            arcs = [(word, i, i + 1, 0.0) for i, token in enumerate(source) for word in spell(token, not i)]
            self.respelt = {arc[:3]: source[arc[1]] for arc in arcs if arc[0] != source[arc[1]]}
        else:
            try:
                facts, self.respelt = self._lattice_facts(VITERBI)
            except LimitError as error:
                self.refusal, self.length, self.finals, self.respelt, arcs = str(error), 0, [], {}, []
            else:
                self.length, self.finals = facts.length, [final[:2] for final in facts.finals]
                arcs = sorted((arc[:4] for arc in facts.arcs), key=_by_start)
        codes = system.word_codes
        self.unknown_words = list(dict.fromkeys(arc[0] for arc in arcs if arc[0] not in codes))
        self.symbols = system.symbols
        if self.unknown_words:
            self.symbols = SymbolTable(map(Word, self.unknown_words), system.symbols)
        # Each is a word's code, its start, its end and its score, in order of their starts.
        self.arcs = [(codes.get(word) or self.symbols.encode(Word(word)), i, j, score) for word, i, j, score in arcs]
        self.words = {coded[0]: arc[0] for coded, arc in zip(self.arcs, arcs, strict=True)}  # by code
        self.gains_weight = self.lattice is not None and any(fact[-1] > 0 for fact in (*self.arcs, *self.finals))

    def add_arrays(self, arrays: "ArrayFacts") -> None:
        """Makes the arrays' entries facts of the sentence, and takes their length. It comes before any proving."""
        self.arrays, self.length, self.finals = arrays, arrays.lengths[0], [(arrays.lengths[0], 0.0)]
        self.gains_weight = arrays.gains_weight

    def with_arrays(self, arrays: "ArrayFacts") -> "Sentence":
        """Gives the same words beside other arrays."""
        other = copy.copy(self)
        vars(other).pop("facts", None)
        other.add_arrays(arrays)
        return other

    @property
    def lengths(self) -> tuple[int, ...]:
        """That of each sequence in the input."""
        return self.arrays.lengths if self.arrays else (self.length,)

    def token(self, code: int, start: int, end: int) -> str:
        """The token that the user gave, for the word of this arc."""
        return self.respelt.get((self.words[code], start, end), self.words[code])

    def weights(self, semiring: Semiring[Any]) -> tuple[list[Any], list[Any]]:
        """The values of the arcs, and of the finals."""
        if self.lattice is None:
            return [semiring.one] * len(self.arcs), [semiring.one]
        facts, _ = self._lattice_facts(semiring)
        return [arc[4] for arc in sorted(facts.arcs, key=_by_start)], [final[2] for final in facts.finals]

    def readings(self, semiring: Semiring[Any]) -> dict[Item, list[tuple[str, Any]]]:
        """Gives each word of a lattice the tokens that it stands for, best first, with their values.

        An ending has one, which is empty.
        """
        from deduce.lattice.spelling import spellings

        assert self.lattice is not None
        facts = self.lattice.facts(semiring)
        readings: dict[Item, list[tuple[str, Any]]] = {
            (FINAL, final.position, *self.lengths[1:]): [("", final.value)] for final in facts.finals
        }
        for word, arc in spellings(facts, self._spell):
            item = WORD, self.symbols.encode(Word(word)), arc.start, arc.end
            readings.setdefault(item, []).append((arc.word, arc.value))
        return readings

    def _lattice_facts(self, semiring: Semiring[Any]) -> "tuple[LatticeFacts, Respelt]":
        from deduce.lattice.spelling import respelt

        assert self.lattice is not None
        return respelt(self.lattice.facts(semiring), self._spell, semiring)

    @cached_property
    def facts(self) -> Store:
        store = Store()
        for word, start, end, score in self.arcs:
            store.add((WORD, word, start, end), score)
        for position, score in self.finals:
            store.add((FINAL, position, *self.lengths[1:]), score)
        for fact, score in self.arrays.facts.items() if self.arrays else ():
            store.add(fact, score)
        for position in range(self.length + 1):
            store.add((POSITION, position), 0.0)
        return store

    def values(self, semiring: Semiring[Any]) -> dict[Item, Any]:
        arcs, finals = self.weights(semiring)
        entries = list(self.arrays.values(None, semiring).values()) if self.arrays else []
        return dict(zip(self.facts.scores, arcs + finals + entries + [semiring.one] * (self.length + 1), strict=True))


def _by_start(arc: Sequence[Any]) -> tuple[int, int, str]:
    return arc[1], arc[2], arc[0]
