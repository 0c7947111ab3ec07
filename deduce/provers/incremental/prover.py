"""Sets up the advancer for a system and an arithmetic. A column is `bytes`, and needs all those before it to last."""

import ctypes
import struct
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from deduce.errors import NotCompilable
from deduce.machine.arithmetic import Floats, Total
from deduce.machine.encoding import OF_TOTALS, Encoding
from deduce.machine.records import dtype_of
from deduce.model.symbols import FIRST_SYMBOL
from deduce.provers.common.system import System
from deduce.provers.compiled.columns import fact_numbers
from deduce.provers.compiled.summed import stored_after
from deduce.provers.incremental.advancer import Advancer, Answer, Header
from deduce.provers.incremental.firing import firing_kernel
from deduce.provers.incremental.tables import Tabulator
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, POSITION, WORD
from deduce.schedule.columns import Columns, in_columns
from deduce.schedule.equations import NoSweep
from deduce.support.cache import remembered
from deduce.support.limits import Limits

_unpacked = struct.Struct("dii").iter_unpack
_PROBE = b"bytes"
# How far into a `bytes` object its content lies.
_CONTENT = (ctypes.cast(ctypes.c_char_p(_PROBE), ctypes.c_void_p).value or 0) - id(_PROBE)


def _packed(numbers: Iterable[int]) -> bytes:
    return array("i", numbers).tobytes()


class IncrementalProver:
    """Raises NotCompilable."""

    def __init__(self, system: System) -> None:
        def schedule() -> Columns | str:
            try:
                return in_columns(system)
            except NoSweep as cause:
                return str(cause)

        if isinstance(columns := remembered(("columns", system.digest), schedule), str):
            raise NotCompilable(columns)
        self.system, self.terms, self.closing = system, columns.terms, columns.closing
        self._deferred = columns.deferred
        tabulator = Tabulator(columns)
        self._tables, by_kind = tabulator.tables(), [labels.tolist() for labels in tabulator.of_kind]
        self.labels: list[Item] = [columns.labels[number] for numbers in by_kind for number in numbers]
        self._kind_firsts = np.cumsum([0, *map(len, by_kind)])
        axioms = {
            own: number for number, own in enumerate(columns.labels) if own[:1] in [(WORD,), (POSITION,), (FINAL,)]
        }
        self._points = axioms.get((POSITION,), 0), axioms.get((FINAL,), 0)
        self._of_words = np.zeros(len(system.symbols.symbols), np.int32)
        for code in system.word_codes.values():
            self._of_words[code - FIRST_SYMBOL] = axioms.get((WORD, code), 0)

    def words(self, codes: Iterable[int]) -> bytes:
        """Gives a token's words as `advance` takes them."""
        return _packed(code - FIRST_SYMBOL for code in codes if self.system.symbols.is_symbol(code))

    def question(self, relations: Sequence[int]) -> bytes:
        """Gives some relations as `read` takes them."""
        needed = dict.fromkeys(own for relation in relations for own in self._deferred.get(relation, [relation]))
        return _packed(relation if relation in relations else ~relation for relation in needed)

    def advancer(self, encoding: Encoding) -> Advancer:
        advancer = Advancer(
            tables=self._tables,
            kernel=firing_kernel(encoding.arithmetic).address(),
            of_words=self._of_words,
            position_label=self._points[0],
            final_label=self._points[1],
            kind_firsts=self._kind_firsts,
            has_totals=issubclass(encoding.arithmetic, Total),
        )
        advancer.use(encoding)
        advancer._limits = Limits()
        return advancer

    def item(self, label: int, start: int, end: int) -> Item:
        relation, *arguments = self.labels[label]
        columns = self.system.plan.relations[relation].positions
        for column, position in sorted(zip(columns, (start, end), strict=False)):
            arguments.insert(column, position)
        return relation, *arguments


class Track:
    """Makes and reads the columns of one arithmetic. Threads may share it, since each takes an advancer of its own."""

    def __init__(
        self, prover: IncrementalProver, encoding: Encoding, limits: Limits, entropies: Sequence[float] | None = None
    ) -> None:
        """The arithmetic of entropies needs that of each of the system's facts."""
        self._prover, self.encoding, self._limits = prover, encoding, limits
        numbers = fact_numbers(prover.system, encoding)
        if entropies is None:
            of_facts = stored_after(1, numbers, encoding)
        else:
            mantissas, exponents = stored_after(1, numbers, OF_TOTALS).T
            slopes = mantissas * (np.log(np.maximum(mantissas, 1e-300)) - np.append(0, entropies))
            of_facts = np.column_stack([mantissas, exponents, slopes])
        weigher = prover.advancer(encoding)
        weigher.of_facts.borrow(of_facts)
        weigher.weigh()
        self._weights = weigher.weights.array()
        self._idle: list[_Lent] = []

    def advance(self, before: bytes | None, words: bytes, limits: Limits) -> bytes:
        lent = self._take(limits)
        lent.advance(id(before) + _CONTENT if before else 0, id(words) + _CONTENT, len(words) // 4)
        column = lent.block.tobytes()
        self._idle.append(lent)
        return column

    def read(self, column: bytes, question: bytes, limits: Limits) -> bytes | None:
        """Gives an array of `Answer`s, or None if some log among them is infinite."""
        lent = self._take(limits)
        are_finite = lent.read(id(column) + _CONTENT, id(question) + _CONTENT, len(question) // 4)
        answers = lent.answers.tobytes()
        self._idle.append(lent)
        return answers if are_finite else None

    def items(self, columns: Iterable[tuple[int, bytes]], relation: int, limits: Limits) -> tuple[list[Item], Floats]:
        """Gives a relation's items and their stored values. Each column comes with its position."""
        lent, question = self._take(limits), self._prover.question([relation])
        items, values = list[Item](), []
        for end, column in columns:
            lent.read(id(column) + _CONTENT, id(question) + _CONTENT, len(question) // 4)
            items += [self._prover.item(label, start, end) for _, label, start in _unpacked(lent.answers.tobytes())]
            values.append(lent.values.tobytes())
            limits.deadline.check()
        self._idle.append(lent)
        return items, np.frombuffer(b"".join(values)).reshape(-1, self.encoding.arithmetic.parts)

    @staticmethod
    def rows(answers: bytes, few: int) -> Any:
        """Gives a few answers as a list of tuples, and more as a NumPy array."""
        return (
            list(_unpacked(answers)) if len(answers) < few * Answer.BYTES else np.frombuffer(answers, dtype_of(Answer))
        )

    @staticmethod
    def count_items(column: bytes) -> int:
        """Counts those of the earlier columns too."""
        return int(np.frombuffer(column, dtype_of(Header), 1)["items"][0])

    def _take(self, limits: Limits) -> "_Lent":
        """One that fails is never given back."""
        try:
            lent = self._idle.pop()
        except IndexError:
            advancer = self._prover.advancer(self.encoding)
            advancer.weights.borrow(self._weights)
            advancer.most_items, advancer.most_bytes = self._limits.max_items, self._limits.max_memory << 20
            lent = _Lent(advancer)
        lent.advancer._limits = limits
        return lent


class _Lent:
    """An advancer with its routines and lists looked up once, since a small step takes no longer than that does."""

    def __init__(self, advancer: Advancer) -> None:
        self.advancer, self.advance, self.read = advancer, advancer.advance, advancer.read
        self.block, self.answers, self.values = advancer.block, advancer.answers, advancer.answer_values
