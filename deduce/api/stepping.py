"""What the states of one parser share, and how their items are found.

The definition of those is the chart of the whole prefix. It serves for as long as the engine is Python, and for rules
that cannot be put in columns. Otherwise each state has a column of its own, which needs only those before it.
"""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from attrs import evolve

from deduce.api.options import WIDTHS
from deduce.errors import DeduceError, NotCompilable, SourceError, require_type
from deduce.forest.reader import NO_CHART, Reader
from deduce.provers.common.chart import Chart
from deduce.provers.common.sentence import Sentence
from deduce.rules.clauses import Item
from deduce.rules.syntax import Term
from deduce.search.policy import Policy
from deduce.semirings import BOOLEAN, COUNTING, INSIDE
from deduce.support import clock
from deduce.support.cache import remembered
from deduce.support.lazy import lazy
from deduce.support.limits import Limits

if TYPE_CHECKING:
    from deduce.api.parser import Parser
    from deduce.machine.arithmetic import Floats
    from deduce.machine.encoding import Encoding
    from deduce.provers.incremental.prover import IncrementalProver, Track

_MOST_SPELT, _MOST_QUERIES = 1 << 16, 64
_log = logging.getLogger("deduce")


class Prefix:
    """Some words, as the last of them and the prefix before it."""

    def __init__(self, stepper: "Stepper", before: "Self | None" = None, word: str = "") -> None:
        self._stepper = stepper
        self._before = before
        self._word = word
        self.length: int = before.length + 1 if before else 0
        self._columns: dict[Track, bytes] = {}  # each is proved when it is first needed, and then never replaced

    @classmethod
    def after(cls, stepper: "Stepper", words: Iterable[str], before: "Self | None" = None) -> Self:
        """Proves nothing yet."""
        prefix = before or cls(stepper)
        for word in words:
            prefix = cls(stepper, prefix, word)
        return prefix

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(prefix._word for prefix in self._back())[-2::-1]

    def _back(self) -> Iterator[Self]:
        prefix: Self | None = self
        while prefix:
            yield prefix
            prefix = prefix._before


class Found(NamedTuple):
    items: list[Item]
    values: list[Any]
    term: Callable[[int], Item]


class Asked(NamedTuple):
    """A query's answers are those items of one stepper's relation that match the terms."""

    stepper: "Stepper"
    relation: int
    terms: Sequence[Term]
    paths: Sequence[tuple[int, ...]]  # of the variables


class Stepper:
    def __init__(self, parser: "Parser") -> None:
        self.parser, self.system, options = parser, parser.system, parser.options
        self._limits = Limits(clock.Deadline(), options.max_items, options.max_memory, options.max_words)
        self._semiring = parser.semiring.proved_in
        self._tracks: dict[Encoding, Track] = {}
        self._spelt: dict[tuple[str, bool], bytes] = {}
        self._others: dict[str, Stepper] = {}
        self._last_chart: tuple[tuple[str, ...], Chart] | None = None
        self._notes: set[str] = set()
        self._is_settled = False  # on columns

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.parser,)

    def checked(self) -> Self:
        """Refuses rules and options that cannot go word by word."""
        options, plan = self.parser.options, self.system.plan
        for name in ("priority", *WIDTHS):
            if getattr(options, name) is not None:
                raise DeduceError(f"a state has every item of its words, so start() takes no {name.replace('_', '-')}")

        def find() -> str | None:
            from deduce.schedule.left_to_right import obstacle  # NumPy is slow to import

            return obstacle(plan)

        if cause := remembered(("left to right", plan.outline_digest), find, worth_keeping=0):
            raise DeduceError(f"the rules of {options.rules_name} cannot go word by word, since {cause}")
        return self

    def limits(self) -> Limits:
        """Gives those of one step."""
        timeout = self.parser.options.timeout
        return self._limits if timeout is None else evolve(self._limits, deadline=clock.Deadline(timeout))

    def step(self, prefix: Prefix, limits: Limits) -> None:
        """Proves a new prefix, unless only a compiled chart can. That waits until something is read."""
        if prefix.length > limits.max_words:
            limits.check_words(prefix.length)
        if self.is_in_columns or (self._in_python(prefix, limits) is None and self.is_in_columns):
            self._column(prefix, self.track, limits)

    def asked(self, pattern: str) -> Asked:
        """A plan takes long to make, so patterns that differ only in their constants share one."""
        require_type(pattern, str, "a pattern as text, such as 'phrase(A, 0, J)'")
        name, terms, paths, is_flat = _read(pattern)
        plan = self.system.plan
        for number in plan.dynamic.derived if is_flat else ():
            relation = plan.relations[number]
            if (relation.name, relation.arity) == (name, len(terms)) and not relation.boolean:
                return Asked(self, number, terms, paths)
        variables = ", ".join(f"X{column}" for column in range(len(terms)))
        try:
            other = self._other(f"{name}({variables})" if is_flat and terms else pattern)
        except SourceError:
            other = self._other(pattern)  # so that the message has the user's own text
        assert other.system.plan.query is not None
        return Asked(other, other.system.plan.query, terms if is_flat else (), paths)

    def _other(self, query: str) -> "Stepper":
        if (other := self._others.get(query)) is None:
            if len(self._others) >= _MOST_QUERIES:
                self._others.clear()
            other = self._others.setdefault(query, Stepper(self.parser.with_rules(query=query)).checked())
        return other

    # Values.

    def items(self, prefix: Prefix, relation: int, limits: Limits, end: int | None = None) -> Found:
        """Gives a relation's items with their values. With an `end`, it may leave out those that end elsewhere."""
        with limits.applied():
            if not (chart := self._unless_in_columns(prefix, limits)):
                items, values = self._read_values(prefix, relation, limits, end)
                if self._semiring is not INSIDE or math.inf not in values:
                    return Found(items, values, self.prover.terms.__getitem__)
                chart = self._in_doubt(prefix, limits)
            nodes = list(chart.nodes(relation))
            return Found(list(map(chart.item, nodes)), chart.values(nodes), chart.term)

    def entropies(self, prefix: Prefix, relation: int, limits: Limits, end: int | None = None) -> dict[Item, float]:
        """Gives the entropy of the proofs of each of those items, in nats. The semiring is inside."""
        from deduce.forest.item_entropy import entropies  # NumPy is slow to import
        from deduce.machine.arithmetic import Entropy
        from deduce.machine.encoding import Encoding

        with limits.applied():
            if not (chart := self._unless_in_columns(prefix, limits)):
                items, stored = self._read(prefix, relation, Encoding(INSIDE, Entropy), limits, end)
                if (abs(stored) < math.inf).all():
                    return dict(zip(items, Entropy.nats(stored).tolist(), strict=True))
                chart = self._in_doubt(prefix, limits)
            nodes = list(chart.nodes(relation))
            return dict(zip(map(chart.item, nodes), entropies(chart, self.system, nodes), strict=True))

    def logs(self, prefix: Prefix, question: bytes, limits: Limits) -> bytes | None:
        """Gives what `Track.read` does, which is the quickest way to read one column."""
        track = self.track
        return track.read(prefix._columns.get(track) or self._column(prefix, track, limits), question, limits)

    def count_items(self, prefix: Prefix) -> int:
        return self.track.count_items(self._column(prefix, self.track, self.limits()))

    # The chart of the whole prefix.

    def reader(self, prefix: Prefix) -> Reader:
        """Gives one that can only spell codes, as it has no chart. No item in a column has an unknown word."""
        sentence = self._sentence(() if self.is_in_columns else prefix.words)
        return Reader(self.parser.naming, sentence, NO_CHART)

    def _sentence(self, words: Sequence[str]) -> Sentence:
        return self.parser.job(words).sentence

    def _unless_in_columns(self, prefix: Prefix, limits: Limits) -> Chart | None:
        chart = None if self.is_in_columns else self._in_python(prefix, limits)
        return chart or (None if self.is_in_columns else self._chart(prefix, limits))

    def _in_python(self, prefix: Prefix, limits: Limits) -> Chart | None:
        """Gives None once the work has proved to be worth compiling."""
        words, last = prefix.words, self._last_chart
        if last and last[0] == words:
            return last[1]
        with limits.applied():
            chart = self.parser.engines.prove_if_small(self._sentence(words), self._semiring, _policy(prefix, limits))
        self._last_chart = (words, chart) if chart else None
        return chart

    def _chart(self, prefix: Prefix, limits: Limits) -> Chart:
        return self.parser.engines.prove(self._sentence(prefix.words), self._semiring, _policy(prefix, limits))

    def _in_doubt(self, prefix: Prefix, limits: Limits) -> Chart:
        self._note("a cycle's weight is too near to 1 for floats, or past it")
        return self._chart(prefix, limits)

    def _note(self, cause: str) -> None:
        if cause not in self._notes:
            self._notes.add(cause)
            _log.warning("note: each prefix is parsed whole, since %s", cause)

    # Columns.

    @property
    def is_in_columns(self) -> bool:
        return self._is_settled or (self.parser.engines.name == "native" and self._can_compile)

    @lazy
    def _can_compile(self) -> bool:
        try:
            self._is_settled = bool(self.track)
        except NotCompilable as cause:
            self._note(str(cause))
        return self._is_settled

    @lazy
    def prover(self) -> "IncrementalProver":
        from deduce.provers.incremental.prover import IncrementalProver

        with clock.paused():
            return IncrementalProver(self.system)

    @lazy
    def track(self) -> "Track":
        return self._track(self.parser.engines.encoding(self._semiring))

    def _track(self, encoding: "Encoding") -> "Track":
        from deduce.machine.arithmetic import Entropy
        from deduce.provers.incremental.prover import Track

        if encoding not in self._tracks:
            with clock.paused():
                nats = self._fact_entropies() if encoding.arithmetic is Entropy else None
                self._tracks.setdefault(encoding, Track(self.prover, encoding, self._limits, nats))
        return self._tracks[encoding]

    def _fact_entropies(self) -> list[float]:
        from deduce.forest.item_entropy import fact_entropies

        return remembered(("entropies", self.system.digest), lambda: fact_entropies(self.system))

    def _column(self, prefix: Prefix, track: "Track", limits: Limits) -> bytes:
        if prefix.length > limits.max_words:
            limits.check_words(prefix.length)
        waiting, column, own = [], None, prefix
        while own and (column := own._columns.get(track)) is None:
            waiting.append(own)
            own = own._before  # type: ignore[assignment]
        for own in reversed(waiting):
            key = own._word, own.length == 1
            words = self._spelt.get(key) or self._spell(*key)
            # Where two threads prove one column, both go on from the one that is kept.
            column = own._columns.setdefault(track, track.advance(column, words, limits))
            if limits is not self._limits:
                limits.deadline.check()
        assert column is not None
        return column

    def _spell(self, token: str, is_first: bool) -> bytes:
        tokens = [token] if is_first else [token, token]
        arcs = self._sentence(tokens).arcs
        if len(self._spelt) >= _MOST_SPELT:
            self._spelt.clear()
        self._spelt[token, is_first] = words = self.prover.words(arc[0] for arc in arcs if arc[2] == len(tokens))
        return words

    def _read_values(
        self, prefix: Prefix, relation: int, limits: Limits, end: int | None
    ) -> tuple[list[Item], list[Any]]:
        from deduce.machine.encoding import Encoding
        from deduce.semirings.residues import exact_counts

        def numbers(encoding: Encoding) -> tuple[list[Item], "Floats"]:
            items, stored = self._read(prefix, relation, encoding, limits, end)
            return items, encoding.arithmetic.numbers(stored)

        items, own = numbers(encoding := self.track.encoding)
        if self._semiring is COUNTING:
            return items, exact_counts(own.tolist(), lambda modulus: numbers(Encoding.of_residues(modulus))[1].tolist())
        return items, [True] * len(items) if self._semiring is BOOLEAN else encoding.values(own)

    def _read(
        self, prefix: Prefix, relation: int, encoding: "Encoding", limits: Limits, end: int | None
    ) -> tuple[list[Item], "Floats"]:
        track = self._track(encoding)
        self._column(prefix, track, limits)
        end = prefix.length if relation in self.prover.closing else end
        columns = []
        for own in prefix._back():
            if end is not None and own.length < end:
                break
            if end in (None, own.length):
                columns.append((own.length, own._columns[track]))
        return track.items(columns, relation, limits)


def _policy(prefix: Prefix, limits: Limits) -> Policy:
    limits.check_words(prefix.length)
    return Policy(max_items=limits.max_items, max_memory=limits.max_memory, deadline=limits.deadline)


@lru_cache(1024)
def _read(pattern: str) -> tuple[str, tuple[Term, ...], tuple[tuple[int, ...], ...], bool]:
    """Gives a pattern's relation, its arguments, the paths of its variables, and whether it has no terms or sums."""
    from deduce.rules.assembly import variable_paths  # a plan that is on disk needs none of the front end
    from deduce.rules.reader import read_query

    rule = read_query(pattern)
    return rule.head.relation, rule.head.arguments, variable_paths(pattern), not (rule.structures or rule.comparisons)
