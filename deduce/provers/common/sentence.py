"""The facts of one sentence or lattice. Its words are columns, and any other form of them is made when it is read."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from deduce.errors import LimitError
from deduce.model.symbols import FIRST_SYMBOL, SymbolTable, Word
from deduce.provers.common.store import Store
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, POSITION, WORD
from deduce.semirings import VITERBI, Semiring
from deduce.support.lazy import lazy

if TYPE_CHECKING:
    from deduce.lattice import Lattice, LatticeFacts
    from deduce.lattice.spelling import Speller
    from deduce.provers.common.array_facts import ArrayFacts
    from deduce.provers.common.system import System

Column = Any  # a list or a range; or for a lattice, which may be long, an array of NumPy's


class Arcs(NamedTuple):
    """An input's words, in order of their starts. Each of `words` is a place in the vocabulary."""

    vocabulary: Sequence[str]
    codes: Sequence[int]  # of the vocabulary
    words: Column
    starts: Column
    ends: Column
    scores: Column


class Sentence:
    """Tokens or a lattice. A score guides the search in every semiring; a value is what one semiring sums."""

    def __init__(
        self,
        system: "System",
        source: "Sequence[str] | Lattice",
        text: str,
        spell: "Speller | None" = None,
        tagged: Sequence[str] = (),
    ) -> None:
        """`spell` gives the words that the rules see for each of the user's tokens, if those may differ.

        `tagged` has the tokens with their tags, if they have any. Then those are spelt.
        """
        self.text = text
        self.source = source
        self.tagged = tagged
        self.lattice = None if isinstance(source, Sequence) else source
        self.arrays: ArrayFacts | None = None
        self.refusal: str | None = None  # the limit that a lattice passed before it had any facts
        self.has_choices = False  # some fact stands for several stretches of a lattice's paths
        self._has_gaining_arcs = False
        self._known = system.symbols
        self._spell = spell
        self._lattice_facts: dict[Semiring[Any], LatticeFacts] = {}
        if isinstance(source, Sequence):
            self.length, self.finals = len(source), [(len(source), 0.0)]
            arcs = _arcs_of_tokens(tagged or source, spell)
        else:
            arcs = self._arcs_of_lattice()
        self._unknown = sorted(set(arcs.vocabulary).difference(system.word_codes))
        new_codes = {word: code for code, word in enumerate(self._unknown, FIRST_SYMBOL + len(system.symbols.symbols))}
        self.columns = arcs._replace(codes=[new_codes.get(word) or system.word_codes[word] for word in arcs.vocabulary])

    def _arcs_of_lattice(self) -> Arcs:
        try:
            facts = self._facts_in(VITERBI)
        except LimitError as error:
            self.refusal, self.length, self.finals, self.respelt = str(error), 0, [], {}
            return Arcs((), (), (), (), (), ())
        self.length, self.finals = facts.length, [(final.position, final.score) for final in facts.finals]
        self.has_choices = facts.has_choices
        self._has_gaining_arcs = bool(facts.scores.max(initial=0) > 0) or any(score > 0 for _, score in self.finals)
        return Arcs(facts.vocabulary, (), facts.words, facts.starts, facts.ends, facts.scores)

    def _facts_in(self, semiring: Semiring[Any]) -> "LatticeFacts":
        from deduce.lattice.spelling import respelt

        assert self.lattice is not None
        if semiring not in self._lattice_facts:
            facts, tokens = self.lattice.facts(semiring), dict[Any, Any]()
            if self._spell:
                facts, tokens = respelt(facts, self._spell, semiring)  # type: ignore[assignment]
            self._lattice_facts[semiring], self.respelt = facts, tokens
        return self._lattice_facts[semiring]

    def add_arrays(self, arrays: "ArrayFacts") -> None:
        """Makes the arrays' entries facts of the sentence, and takes their length. It comes before any proving."""
        self.arrays, self.length, self.finals = arrays, arrays.lengths[0], [(arrays.lengths[0], 0.0)]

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

    @property
    def gains_weight(self) -> bool:
        return self.arrays.gains_weight if self.arrays else self._has_gaining_arcs

    @property
    def has_unknown_words(self) -> bool:
        return bool(self._unknown)

    @lazy
    def unknown_words(self) -> list[str]:
        """In the order in which they first appear."""
        unknown = set(self._unknown)
        words = map(self.columns.vocabulary.__getitem__, dict.fromkeys(_listed(self.columns.words)))
        return [word for word in words if word in unknown]

    @lazy
    def symbols(self) -> SymbolTable:
        return SymbolTable(map(Word, self._unknown), self._known) if self._unknown else self._known

    @lazy
    def words(self) -> dict[int, str]:
        """By code."""
        return dict(zip(self.columns.codes, self.columns.vocabulary, strict=True))

    @lazy
    def arcs(self) -> list[tuple[int, int, int, float]]:
        """Each is a word's code, its start, its end and its score."""
        _, codes, words, *rest = self.columns
        return list(zip(map(codes.__getitem__, _listed(words)), *map(_listed, rest), strict=True))

    @lazy
    def respelt(self) -> Mapping[tuple[str, int, int], str]:
        """The user's token for a word, its start and its end, where the two differ."""
        assert isinstance(self.source, Sequence)
        arcs = ((self.words[code], start, end) for code, start, end, _ in self.arcs)
        return {arc: self.source[arc[1]] for arc in arcs if arc[0] != self.source[arc[1]]}

    def token(self, code: int, start: int, end: int) -> str:
        """The token that the user gave, for the word of this arc."""
        if isinstance(self.source, Sequence):
            return self.source[start]
        return self.respelt.get((self.words[code], start, end), self.words[code])

    def weights(self, semiring: Semiring[Any]) -> tuple[Column, list[Any]]:
        """The values of the arcs, and of the finals."""
        if self.lattice is None or self.refusal:
            return [semiring.one] * len(self.columns.words), [semiring.one] * len(self.finals)
        facts = self._facts_in(semiring)
        return facts.values, [final.value for final in facts.finals]

    def readings(self, semiring: Semiring[Any]) -> Callable[[Item], list[tuple[str, Any]]]:
        """Gives the function from a word of a lattice to the tokens that it stands for, best first, with their values.

        An ending has one, which is empty.
        """
        from deduce.lattice.spelling import rows_spelt

        assert self.lattice is not None
        facts, value_of = self.lattice.facts(VITERBI), self.lattice.values_on_demand(semiring)
        spell = cache(self._spell or (lambda token, _: [token]))
        endings = {final.position: row for row, final in enumerate(facts.finals, len(facts.words))}

        @cache
        def readings_of(item: Item) -> list[tuple[str, Any]]:
            if item[0] == FINAL:
                return [("", value_of(endings[item[1]]))]
            rows = rows_spelt(facts, spell, self.words[item[1]], item[2], item[3])
            return [(facts.vocabulary[facts.words[row]], value_of(row)) for row in rows]

        return readings_of

    @lazy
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
        entries = self.arrays.values(semiring) if self.arrays else []
        values = [*_listed(arcs), *finals, *entries, *[semiring.one] * (self.length + 1)]
        return dict(zip(self.facts.scores, values, strict=True))


def _listed(column: Column) -> Sequence[Any]:
    return column if isinstance(column, Sequence) else list(column.tolist())


def _arcs_of_tokens(tokens: Sequence[str], spell: "Speller | None") -> Arcs:
    """Spells each distinct token once. The codes are left out."""
    starts: Column = range(len(tokens))
    words = tokens
    if spell and tokens:
        spellings = {token: spell(token, False) for token in dict.fromkeys(tokens[1:])}
        spelt = [spell(tokens[0], True), *map(spellings.__getitem__, tokens[1:])]
        words = list(chain.from_iterable(spelt))
        if len(words) > len(tokens):  # a token is a word for each pattern that matches it
            starts = [start for start, own in enumerate(spelt) for _ in own]
    places = {word: place for place, word in enumerate(dict.fromkeys(words))}
    ends = range(1, len(tokens) + 1) if isinstance(starts, range) else [start + 1 for start in starts]
    return Arcs(list(places), (), list(map(places.__getitem__, words)), starts, ends, [0.0] * len(words))
