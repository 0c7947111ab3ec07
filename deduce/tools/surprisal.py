"""A grammar as a language model: prefix probabilities, surprisal and the next word, from specs/prefix.rules."""

import math
import threading
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from deduce.api.intake import Input
from deduce.api.job import Job
from deduce.api.options import LIMITS
from deduce.api.parser import Parser
from deduce.errors import DeduceError, LimitError, in_quotes, unknown_choice
from deduce.forest.reader import Reader
from deduce.grammar.model import Grammar
from deduce.grammar.patterns import Pattern
from deduce.grammar.totals import productive_rules, tree_totals
from deduce.model.symbols import Argument, plain_text
from deduce.model.tree import printed
from deduce.model.weights import from_log
from deduce.semirings import INSIDE
from deduce.support.files import straightened
from deduce.support.lazy import lazy
from deduce.support.notes import Once

OPTIONS = ("start", "normalize", "unk", "tagged", "engine", "jobs", *LIMITS)

_NEAR_ONE = "a cycle is too near to weight 1 to be told from it"


class Surprisal(NamedTuple):
    """Of one word, or of the sentence's end, given the words before it."""

    word: str | None  # None for the end
    log_prefix: float  # of all the sentences that begin so; at the end, of this one
    bits: float  # inf where the prefix becomes impossible, and nan after that
    reason: str | None = None  # why `bits` is not a finite number
    scored_as: str | None = None  # for an unknown word, the class or stand-in whose probability this is

    @property
    def prefix_probability(self) -> float | Decimal:
        return math.nan if math.isnan(self.log_prefix) else from_log(self.log_prefix)


class LanguageModel:
    """`LanguageModel(grammar).surprisals("John loves Mary")`. The keywords are the flags of `deduce surprisal`.

    The empty prefix counts as 1, whatever the grammar's total weight. A sentence's surprisals thus always sum to
    -log2 of its inside probability.
    """

    def __init__(self, grammar: Grammar, **options: Any) -> None:
        for name in options:
            if name not in OPTIONS:
                raise unknown_choice("option", name, OPTIONS)
        self._grammar, self._options, self._notes = grammar, options, Once()
        self._prefixes = self._parser("prefix(0, K)")
        assert self._prefixes.grammar is not None
        start = grammar.starting_at(options["start"]).start if options.get("start") else grammar.start
        productive = productive_rules(self._prefixes.grammar.rules)
        if start in productive and tree_totals([start], productive)[start] == math.inf:
            hint = _NEAR_ONE if options.get("normalize") else "use --normalize"
            raise DeduceError(f"the total weight of {start} diverges, so there are no prefix probabilities; {hint}")

    def surprisals(self, sentence: Input) -> list[Surprisal]:
        """One for each word, and one for the end."""
        return self._surprisals(sentence, None)

    def surprisals_many(self, sentences: Iterable[Input]) -> Iterator[list[Surprisal]]:
        """In order, as they become ready, on `jobs` threads."""
        return self._prefixes.map(self._surprisals, sentences)

    def next_words(self, prefix: Input = "") -> dict[str | Pattern | None, float | Decimal]:
        """The probability of each word that can follow, and under None of the end, from the likeliest down.

        A pattern of the grammar is a `Pattern`, so it is never taken for a word that is spelt like it.
        """
        job = self._upcoming.job(_no_lattice(prefix))
        tokens, reader = _tokens(job), job.reader(INSIDE)
        chart, decode = reader.chart, reader.sentence.symbols.decode
        nodes = [node for node in _answers(reader) if chart.item(node)[-1] == len(tokens)]
        words = [_key(decode(chart.label(node)[1])) for node in nodes]
        with job.limits.applied():
            logs: dict[str | Pattern | None, float] = dict(zip(words, chart.values(nodes), strict=True))
        if chart.goal is not None:
            logs[None] = chart.values([chart.goal])[0]
        if not logs:
            raise DeduceError(f"no sentence of the grammar begins with {in_quotes(' '.join(tokens))}")
        if math.inf in logs.values():
            raise DeduceError(_NEAR_ONE)
        total = INSIDE.sum(list(logs.values())) if tokens else 0.0
        ranked = sorted(logs, key=lambda word: (-round(logs[word], 10), str(word or ""), isinstance(word, Pattern)))
        return {word: from_log(logs[word] - total) for word in ranked}

    @lazy
    def _upcoming(self) -> Parser:
        """It has an item for each word of the grammar at each position, which surprisals do without."""
        return self._parser("upcoming(W, 0, K)")

    def _parser(self, query: str) -> Parser:
        with self._notes:
            return Parser(self._grammar, rules="prefix", semiring="inside", query=query, **self._options)

    def _surprisals(self, sentence: Input, cancelled: threading.Event | None) -> list[Surprisal]:
        job = self._prefixes.job(_no_lattice(sentence), cancelled)
        words: list[str | None] = [*_tokens(job), None]
        try:
            reader = job.reader(INSIDE)
            chart, nodes = reader.chart, _answers(reader)
            ends = [chart.item(node)[-1] for node in nodes]
            if chart.goal is not None:
                nodes, ends = [*nodes, chart.goal], [*ends, len(words)]
            with job.limits.applied():
                logs = dict(zip(ends, chart.values(nodes), strict=True))
        except (LimitError, MemoryError) as error:
            return [Surprisal(word, math.nan, math.nan, str(error) or "ran out of memory") for word in words]
        rows, before = [], 0.0
        respelt = (pair for pair in job.sentence.respelt.items() if not self._grammar.knows(pair[1]))
        stand_ins: dict[int, str] = {}
        for (stand_in, _, end), token in respelt:
            if _stands_in(stand_in, token):  # several patterns may guess one word
                stand_ins[end] = " or ".join(filter(None, [stand_ins.get(end), stand_in.rstrip()]))
        unknown = {end for code, _, end, _ in job.sentence.arcs if not reader.system.symbols.is_symbol(code)}
        for end, word in enumerate(words, 1):
            log_prefix, reason = float(logs.get(end, -math.inf)), None
            if end in unknown:
                reason = "unknown word"
            elif before == -math.inf:
                reason = "follows an impossible prefix"
            elif math.inf in (before, log_prefix):
                reason = _NEAR_ONE
            elif log_prefix == -math.inf:
                reason = "no sentence ends here" if word is None else "no sentence goes on with this word"
            rows.append(Surprisal(word, log_prefix, (before - log_prefix) / math.log(2), reason, stand_ins.get(end)))
            before = log_prefix
        return rows


def _answers(reader: Reader) -> list[Any]:
    assert reader.system.plan.query is not None
    return list(reader.chart.nodes(reader.system.plan.query))


def _key(word: Argument) -> str | Pattern:
    return word if isinstance(word, Pattern) else plain_text(word)


def _stands_in(word: str, token: str) -> bool:
    """Whether the grammar's word is another word than the token, and not just its own way to spell it."""
    return straightened(word) not in (straightened(token), printed(token))


def _tokens(job: Job) -> list[str]:
    return list({start: job.sentence.token(word, start, end) for word, start, end, _ in job.sentence.arcs}.values())


def _no_lattice(sentence: Input) -> Input:
    if not isinstance(sentence, Iterable):
        raise DeduceError("surprisal needs a string or a list of strings, and not a lattice or anything else")
    return sentence
