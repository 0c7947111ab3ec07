"""The iterations of EM, whatever it is that they train."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, cast

from attrs import frozen

from deduce.api.intake import Input, lasting, refuse_one_string
from deduce.api.options import LIMITS
from deduce.errors import DeduceError, unknown_choice
from deduce.forest.result import Result
from deduce.grammar.model import Grammar
from deduce.rules.facts import Facts
from deduce.support.cache import not_storing
from deduce.support.notes import Once
from deduce.tools.training.of_facts import FactModel
from deduce.tools.training.of_grammar import GrammarModel

if TYPE_CHECKING:
    from deduce.cluster import Cluster

OPTIONS = ("rules", "facts", "params", "start", "normalize", "unk", "tagged", "engine", "jobs", *LIMITS)

_CRITICAL = (
    "the expected counts of its rules are infinite, since the grammar is critical; "
    "start from weights that give the recursive rules a little less"
)


@frozen(kw_only=True)
class Iteration:
    """Of `grammar`, `facts` and `arrays`, what is trained has its new weights, and the rest are None."""

    number: int  # from 1
    log_likelihood: float  # of the sentences that were used, under the weights that this iteration began with
    used: int  # how many sentences
    left_out: dict[int, str]  # the reason for each of the others, by its index
    grammar: Grammar | None = None
    facts: Facts | None = None  # all that were given, trained or not
    arrays: dict[str, Any] | None = None
    converged: bool


def train(
    grammar: Grammar | None,
    sentences: Iterable[Input],
    *,
    iterations: int = 10,
    smoothing: float | None = None,
    tolerance: float = 0.0,
    fill: bool = False,
    seed: int = 0,
    cluster: "Cluster | None" = None,
    on_sentence: Callable[[], None] = lambda: None,
    **options: Any,
) -> Iterator[Iteration]:
    """Each iteration as it ends. The keywords are the flags of `deduce train`.

    With None for the grammar, it trains the facts and arrays that the `%sum` lines of the `rules` name. `fill` then
    makes facts for those relations that have none, with weights that `seed` decides.

    `smoothing` is added to each rule's count, so 0 is pure EM. With None, a rule that no parse uses keeps a tiny
    weight, so that what parsed before still parses. Training stops early once the log likelihood changes by less
    than `tolerance` times itself. `on_sentence` is called after each sentence of each iteration.
    """
    _check(grammar, sentences, iterations, smoothing, tolerance, options)
    if type(fill) is not bool or type(seed) is not int:
        raise DeduceError(f"fill must be true or false and seed a whole number, not {fill!r} and {seed!r}")
    if grammar is not None and fill:
        raise DeduceError("--fill makes facts for a rule file, but here a grammar is trained")
    if not (corpus := list(map(lasting, sentences))):
        raise DeduceError("there are no sentences to train on")
    model = (
        FactModel(options, corpus, fill=fill, seed=seed) if grammar is None else GrammarModel(grammar, options, corpus)
    )
    notes, copies = Once(), _copies(corpus)

    def iterate() -> Iterator[Iteration]:
        last = None
        for number in range(1, iterations + 1):
            with not_storing():
                with notes:
                    parser = model.parser(is_shipped=cluster is not None)
                inputs, tally = model.inputs(), _Tally(of_grammar=grammar is not None)
                inputs = [inputs[indexes[0]] for indexes in copies]
                results = cluster.parse_many(parser, inputs, once=True) if cluster else parser.parse_many(inputs)
                for result, indexes in zip(results, copies, strict=True):
                    tally.add(result, indexes)
                    for _ in indexes:
                        on_sentence()
            tally.require_counts()
            model.fit(tally.counts, smoothing)
            total = math.fsum(tally.logs)
            is_comparable = last is not None and last.left_out.keys() == tally.left_out.keys()
            change = abs(total - last.log_likelihood) if last and is_comparable else math.inf
            last = Iteration(
                number=number,
                log_likelihood=total,
                used=len(tally.logs),
                left_out=dict(sorted(tally.left_out.items())),
                converged=tolerance > 0 and change <= tolerance * abs(total),
                **model.state(),
            )
            yield last
            if last.converged:
                return

    return iterate()


def _copies(corpus: list[Input]) -> list[list[int]]:
    """Lists the indexes of each distinct sentence, which is then parsed once. Corpora of tags have many repeats."""
    indexes: dict[object, list[int]] = {}
    for index, given in enumerate(corpus):
        is_tokens = isinstance(given, list | tuple) and all(isinstance(token, str) for token in given)
        key = given if isinstance(given, str) else tuple(cast(list[str], given)) if is_tokens else index
        indexes.setdefault(key, []).append(index)
    return list(indexes.values())


class _Tally:
    """One pass's results. They are added in the corpus's order, so the sums do not depend on who worked them out."""

    def __init__(self, *, of_grammar: bool) -> None:
        self._of_grammar = of_grammar
        self.counts: dict[Any, float] = {}  # of facts, or of rules as written and the choices within them
        self.logs: list[float] = []
        self.left_out: dict[int, str] = {}

    def add(self, result: Result, indexes: list[int]) -> None:
        counts = result.fact_counts if result.rule_counts is None else result.rule_counts
        if counts and math.inf in counts.values():
            self.left_out |= dict.fromkeys(indexes, _CRITICAL)
        elif result.parsed and counts is not None and result.log_value is not None:
            self.logs += [result.log_value] * len(indexes)
            for rule, count in [*counts.items(), *(result.choice_counts or {}).items()]:
                self.counts[rule] = self.counts.get(rule, 0.0) + count * len(indexes)
        else:
            hint = "; use --normalize" if result.log_value == math.inf and self._of_grammar else ""
            self.left_out |= dict.fromkeys(indexes, f"{result.reason}{hint}")

    def require_counts(self) -> None:
        if not self.logs:
            raise DeduceError(f"no sentence can be used for training; the first: {self.left_out[0]}")
        if not self.counts:
            trained = "grammar's rules" if self._of_grammar else "facts"
            raise DeduceError(f"the parses use none of the {trained}, so there is nothing to train")


def _check(
    grammar: object, sentences: object, iterations: object, smoothing: Any, tolerance: Any, options: Iterable[str]
) -> None:
    if not isinstance(grammar, Grammar) and (grammar is not None or "rules" not in options):
        raise DeduceError("train takes a Grammar, from Grammar.load or Grammar.from_string, or None and rules=")
    refuse_one_string(sentences)
    if type(iterations) is not int or iterations < 1:
        raise DeduceError(f"iterations must be a whole number of at least 1, not {iterations!r}")
    for name, value in ("smoothing", 0 if smoothing is None else smoothing), ("tolerance", tolerance):
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise DeduceError(f"{name} must be a finite number, 0 or more, not {value!r}")
    for name in options:
        if name not in OPTIONS:
            raise unknown_choice("option", name, OPTIONS)
