"""The iterations of EM, whatever it is that they train."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from attrs import frozen

from deduce.api.intake import Input, lasting, refuse_one_string
from deduce.api.options import LIMITS
from deduce.errors import DeduceError, unknown_choice
from deduce.grammar.model import Grammar
from deduce.model.tree import Tree
from deduce.rules.facts import Facts
from deduce.support.cache import not_storing
from deduce.support.notes import Once
from deduce.tools.training.of_facts import FactModel
from deduce.tools.training.of_grammar import GrammarModel
from deduce.tools.training.tally import Tally
from deduce.treebank.reader import Entry, Trees, entries

if TYPE_CHECKING:
    from deduce.cluster import Cluster
    from deduce.tools.training.of_trees import TreeModel

OPTIONS = ("rules", "facts", "params", "start", "normalize", "unk", "tagged", "engine", "jobs", *LIMITS)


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
    sentences: Iterable[Input] | Trees,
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

    With trees in place of the sentences, only the derivations of those trees count.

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
    corpus: list[Any] = [given if isinstance(given, Entry | Tree | None) else lasting(given) for given in sentences]
    if not corpus:
        raise DeduceError("there are no sentences to train on")
    has_trees = any(isinstance(given, Entry | Tree) for given in corpus)
    model: FactModel | GrammarModel | TreeModel
    if has_trees:
        model = _tree_model(grammar, options, corpus, cluster)
        one_pass = partial(model.tally, on_sentence)
    else:
        model = GrammarModel(grammar, options, corpus) if grammar else FactModel(options, corpus, fill=fill, seed=seed)
        one_pass = partial(_parsed, model, _copies(corpus), Once(), cluster, on_sentence)

    def iterate() -> Iterator[Iteration]:
        last = None
        for number in range(1, iterations + 1):
            tally = one_pass()
            model.fit(tally.counts("tree" if has_trees else "sentence"), smoothing)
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


def _tree_model(
    grammar: Grammar | None, options: dict[str, Any], corpus: list[Any], cluster: "Cluster | None"
) -> "TreeModel":
    from deduce.tools.training.of_trees import TreeModel  # NumPy is slow to import

    if grammar is None:
        raise DeduceError("trees train a grammar, and not the facts of a rule file; give it sentences")
    if cluster is not None:
        raise DeduceError("trees need no parsing, so they are not shared with a cluster; leave --cluster out")
    if not all(isinstance(given, Entry | Tree | None) for given in corpus):
        raise DeduceError("the corpus has both trees and sentences; train on one kind at a time")
    return TreeModel(grammar, options, list(entries(corpus)))


def _parsed(
    model: FactModel | GrammarModel,
    copies: list[list[int]],
    notes: Once,
    cluster: "Cluster | None",
    on_sentence: Callable[[], None],
) -> Tally:
    with not_storing():
        with notes:
            parser = model.parser(is_shipped=cluster is not None)
        inputs, tally = model.inputs(), Tally(parser.grammar)
        inputs = [inputs[indexes[0]] for indexes in copies]
        results = cluster.parse_many(parser, inputs, once=True) if cluster else parser.parse_many(inputs)
        for result, indexes in zip(results, copies, strict=True):
            tally.add(result, indexes)
            for _ in indexes:
                on_sentence()
    return tally


def _copies(corpus: list[Input]) -> list[list[int]]:
    """Lists the indexes of each distinct sentence, which is then parsed once. Corpora of tags have many repeats."""
    indexes: dict[object, list[int]] = {}
    for index, given in enumerate(corpus):
        is_tokens = isinstance(given, list | tuple) and all(isinstance(token, str) for token in given)
        key = given if isinstance(given, str) else tuple(cast(list[str], given)) if is_tokens else index
        indexes.setdefault(key, []).append(index)
    return list(indexes.values())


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
