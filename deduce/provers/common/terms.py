"""Nested terms. Each is stored once, so that an item holds only its number."""

from deduce.model.symbols import FIRST_TERM
from deduce.rules.clauses import Item


class Terms:
    """A term is written like an item: its functor's number, then its arguments' codes."""

    def __init__(self, known: "Terms | None" = None) -> None:
        self.codes: dict[Item, int] = dict(known.codes) if known else {}
        self._terms = list(self.codes)

    def __getitem__(self, code: int) -> Item:
        return self._terms[code - FIRST_TERM - 1]

    def code(self, term: Item) -> int:
        if term not in self.codes:
            self._terms.append(term)
            self.codes[term] = FIRST_TERM + len(self._terms)
        return self.codes[term]
