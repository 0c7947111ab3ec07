"""A grammar as a language model: prefix probabilities, surprisal and the next word, from specs/prefix.rules."""

import math
import threading
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

from deduce.api.intake import Input
from deduce.api.options import LIMITS
from deduce.api.parser import Parser
from deduce.errors import DeduceError, LimitError, unknown_choice
from deduce.grammar.model import Grammar
from deduce.grammar.totals import productive_rules, tree_totals
from deduce.model.tree import Tree, printed
from deduce.model.weights import from_log
from deduce.provers.common.sentence import Sentence
from deduce.rules.clauses import Item
from deduce.search.priorities import NATS_IN_A_BIT
from deduce.support.files import straightened
from deduce.support.limits import Limits
from deduce.tools.next_words import Key
from deduce.tools.own_rules import own_rules
from deduce.tools.word_states import NEAR_ONE, WordState, WordStepper, require_count

OPTIONS = ("start", "normalize", "unk", "tagged", "engine", "jobs", *LIMITS)


class Surprisal(NamedTuple):
    """Of one word, or of the sentence's end, given the words before it. The last four are None unless asked for."""

    word: str | None  # None for the end
    log_prefix: float  # of all the sentences that begin so; at the end, of this one
    bits: float  # inf where the prefix becomes impossible, and nan after that
    reason: str | None = None  # why `bits` is not a finite number
    scored_as: str | None = None  # for an unknown word, the class or stand-in whose probability this is
    typed_word: int | None = None  # the number, from 1, of the word between spaces that the token came from

    entropy: float | None = None  # in bits, of the derivations that begin so; at the end, of this sentence's
    entropy_reduction: float | None = None  # by how much this word lowered that, or 0
    next_words: dict[Key, float | Decimal] | None = None  # the likeliest after this word
    best_prefix: Tree | None = None  # the best partial analysis; at the end, the best parse

    @property
    def prefix_probability(self) -> float | Decimal:
        return math.nan if math.isnan(self.log_prefix) else from_log(self.log_prefix)


class _Extras(NamedTuple):
    entropy: bool
    next_words: int
    best_prefix: bool


class LanguageModel:
    """`LanguageModel(grammar).surprisals("John loves Mary")`. The keywords are the flags of `deduce surprisal`.

    The empty prefix counts as 1, whatever the grammar's total weight. A sentence's surprisals thus always sum to
    -log2 of its inside probability.
    """

    def __init__(self, grammar: Grammar, **options: Any) -> None:
        for name in options:
            if name not in OPTIONS:
                raise unknown_choice("option", name, OPTIONS)
        rules = own_rules("language_model.rules")
        self._grammar, self._parser = (
            grammar,
            Parser(grammar, rules=rules, semiring="inside", query="both(K)", **options),
        )
        self._stepper = WordStepper(self._parser)
        self._last_asked: tuple[list[str], WordState] = [], self.start()
        assert self._parser.grammar is not None
        start = grammar.starting_at(options["start"]).start if options.get("start") else grammar.start
        productive = productive_rules(self._parser.grammar.rules)
        if start in productive and tree_totals([start], productive)[start] == math.inf:
            hint = NEAR_ONE if options.get("normalize") else "use --normalize"
            raise DeduceError(f"the total weight of {start} diverges, so there are no prefix probabilities; {hint}")

    def start(self) -> WordState:
        """Gives the state before any word."""
        return WordState(self._stepper)

    def surprisals(
        self, sentence: Input, *, entropy: bool = False, next_words: int = 0, best_prefix: bool = False
    ) -> list[Surprisal]:
        """One for each word, and one for the end."""
        return self._surprisals(_Extras(entropy, next_words, best_prefix), sentence, None)

    def surprisals_many(
        self, sentences: Iterable[Input], *, entropy: bool = False, next_words: int = 0, best_prefix: bool = False
    ) -> Iterator[list[Surprisal]]:
        """In order, as they become ready, on `jobs` threads."""
        return self._parser.map(partial(self._surprisals, _Extras(entropy, next_words, best_prefix)), sentences)

    def next_words(self, prefix: Input = "") -> dict[Key, float | Decimal]:
        """Gives what a state after these words would, as a dict. It goes on from the last call's, if it can."""
        tokens, (known, state) = _tokens(self._parser.job(_no_lattice(prefix)).sentence), self._last_asked
        if tokens[: len(known)] != known:
            known, state = [], self.start()
        state = WordState.after(self._stepper, tokens[len(known) :], state)
        self._last_asked = tokens, state
        return dict(state.next_words().items())

    def _surprisals(self, extras: _Extras, given: Input, cancelled: threading.Event | None) -> list[Surprisal]:
        require_count(extras.next_words, "the number of next words")
        job = self._parser.job(_no_lattice(given), cancelled)
        sentence, stepper = job.sentence, self._stepper
        assert isinstance(sentence.source, list)
        typed = self._parser.typed_words(given) if isinstance(given, str) else range(1, sentence.length + 1)
        rows = [
            Surprisal(word, math.nan, math.nan, typed_word=k) for word, k in zip(sentence.source, typed, strict=True)
        ]
        rows.append(Surprisal(None, math.nan, math.nan))
        states = list(accumulate(_tokens(sentence), partial(WordState, stepper), initial=self.start()))
        try:
            rows = self._with_logs(rows, sentence, states[-1], job.limits)
            if extras.entropy:
                rows = self._with_entropies(rows, states[-1], job.limits)
            if extras.next_words:
                for place, state in enumerate(states[1:]):
                    likeliest = islice(stepper.next_words(state, job.limits).items(), extras.next_words)
                    rows[place] = rows[place]._replace(next_words=dict(likeliest))
            for place, row in enumerate(rows if extras.best_prefix else ()):
                if math.isfinite(row.log_prefix):
                    rows[place] = row._replace(best_prefix=self._best(row, _tokens(sentence)[: place + 1], job.limits))
        except (LimitError, MemoryError) as error:
            reason = str(error) or "ran out of memory"
            return [Surprisal(row.word, math.nan, math.nan, reason, typed_word=row.typed_word) for row in rows]
        return rows

    def _best(self, row: Surprisal, words: list[str], limits: Limits) -> Tree | None:
        analyses = self._stepper.analyses
        return analyses.best_parse(words, limits) if row.word is None else analyses.best(words, 1, limits)[0][1]

    def _with_logs(self, rows: list[Surprisal], sentence: Sentence, last: WordState, limits: Limits) -> list[Surprisal]:
        stepper, logs = self._stepper, dict[int, float]()
        for items, values, _ in (stepper.items(last, relation, limits) for relation in (stepper.prefix, stepper.goal)):
            logs.update(zip((_row_of(item, last) for item in items), values, strict=True))
        stand_ins: dict[int, str] = {}
        for (stand_in, _, end), token in sentence.respelt.items():
            if not self._grammar.knows(token) and _stands_in(stand_in, token):  # several patterns may guess one word
                stand_ins[end] = " or ".join(filter(None, [stand_ins.get(end), stand_in.rstrip()]))
        unknown = {end for code, _, end, _ in sentence.arcs if not stepper.system.symbols.is_symbol(code)}
        filled, before = [], 0.0
        for end, row in enumerate(rows, 1):
            log_prefix, reason = float(logs.get(end, -math.inf)), None
            if end in unknown:
                reason = "unknown word"
            elif before == -math.inf:
                reason = "follows an impossible prefix"
            elif math.inf in (before, log_prefix):
                reason = NEAR_ONE
            elif log_prefix == -math.inf:
                reason = "no sentence ends here" if row.word is None else "no sentence goes on with this word"
            bits = (before - log_prefix) / NATS_IN_A_BIT
            filled.append(Surprisal(row.word, log_prefix, bits, reason, stand_ins.get(end), row.typed_word))
            before = log_prefix
        return filled

    def _with_entropies(self, rows: list[Surprisal], last: WordState, limits: Limits) -> list[Surprisal]:
        stepper, bits = self._stepper, [math.nan] * (len(rows) + 1)
        for relation in (stepper.prefix, stepper.goal):
            for item, nats in stepper.entropies(last, relation, limits).items():
                bits[_row_of(item, last)] = nats / NATS_IN_A_BIT
        return [
            row._replace(entropy=after, entropy_reduction=0.0 if after > before else before - after)
            for row, before, after in zip(rows, bits, bits[1:], strict=False)
        ]


def _row_of(item: Item, last: WordState) -> int:
    """Gives a prefix's length, or for the goal 1 more than the sentence's."""
    return item[-1] if len(item) > 1 else last.length + 1


def _stands_in(word: str, token: str) -> bool:
    """Whether the grammar's word is another word than the token, and not just its own way to spell it."""
    return straightened(word) not in (straightened(token), printed(token))


def _tokens(sentence: Sentence) -> list[str]:
    """Gives them with their tags, if they have any."""
    assert isinstance(sentence.source, list)
    return list(sentence.tagged or sentence.source)


def _no_lattice(sentence: Input) -> Input:
    if not isinstance(sentence, Iterable):
        raise DeduceError("surprisal needs a string or a list of strings, and not a lattice or anything else")
    return sentence
