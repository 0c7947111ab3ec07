"""The entropy of a forest's derivations."""

import math
from collections.abc import Sequence

import numpy as np

from deduce.forest.counts import Column, all_fact_counts, node_counts, used_items
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.common.unfolded import Fact, Unfolded
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, WORD
from deduce.search.policy import Purpose
from deduce.semirings import INSIDE
from deduce.support import clock
from deduce.support.grouping import distinct_rows

_EPSILON, _PRECISION = 2e-16, 1e-7
_MOST_NATS_IN_A_CHOICE = 25  # the log of more proofs than one item can have


def purpose_for_entropy(system: System, sentence: Sentence) -> Purpose:
    """An entropy is quickest from the facts' counts, unless the facts are arrays or large tables."""
    return Purpose.ENTROPY if sentence.arrays or system.is_in_columns else Purpose.USES


def entropy(reader: Reader) -> float:
    """Gives it in bits, from the facts' counts. Where that is slow or loses digits, it adds up each item's choices."""
    nats, error = 0.0, math.inf
    if purpose_for_entropy(reader.system, reader.sentence) is Purpose.USES:
        counts = all_fact_counts(reader)
        if math.inf in counts.values():  # the derivations have no mean size, as under a critical grammar
            return math.inf
        nats, error = _by_difference(reader, counts)
    if not error < _PRECISION * nats:
        nats = _by_choices(reader)
    return (nats + _within_arcs(reader) if reader.sentence.has_choices else nats) / math.log(2)


def _within_arcs(reader: Reader) -> float:
    """Adds the entropy of the choice among the stretches of path behind each fact, as often as the fact is used."""
    from deduce.lattice.stretches import MIXING  # it loads the readers of lattices

    sentence, arcs = reader.sentence, reader.sentence.columns
    of_words, of_finals = sentence.weights(MIXING)
    words = [np.take(arcs.codes, arcs.words), np.asarray(arcs.starts), np.asarray(arcs.ends)]
    finals = [np.array([position for position, _ in sentence.finals])]
    return _expected(reader, WORD, words, np.imag(of_words)) + _expected(reader, FINAL, finals, np.imag(of_finals))


def _expected(reader: Reader, relation: int, facts: list[Column], amounts: Column) -> float:
    """Adds an amount for each of some facts, as often as the fact is used. They are given as columns."""
    used = used_items(reader, relation)
    distinct, numbers = distinct_rows(*map(np.append, facts, used.columns))
    by_number = np.bincount(numbers[: len(amounts)], amounts, len(distinct))
    return float(used.counts @ by_number[numbers[len(amounts) :]])


def _by_difference(reader: Reader, counts: dict[Item, float]) -> tuple[float, float]:
    """The log of the total less the expected log weight of a derivation, and how much of that may be rounding."""
    chart, system, values = reader.chart, reader.system, reader.system.values(INSIDE)
    total, proved = chart.values([chart.goal])[0], system.static.chart.scores
    expected = [count * values[fact] for fact, count in counts.items() if fact not in proved]
    expected += [-counts.get(fact, 0.0) * entropy_of_choice(logs) for fact, logs in system.repeated.items()]
    if reader.sentence.lattice is not None:
        for used in used_items(reader, WORD), used_items(reader, FINAL):
            terms = used.counts * chart.values(used.nodes.tolist())
            expected += [terms.clip(min=0).sum(), terms.clip(max=0).sum()]
    # Each word adds the rounding of a log to the counts, and the counts multiply the logs.
    size = 1 + math.fsum(map(abs, expected))
    return float(total - math.fsum(expected)), _EPSILON * (1 + reader.sentence.length) * size * size


def _by_choices(reader: Reader) -> float:
    """Adds the entropy of the choice among each item's proofs, as often as the item is used. Nothing cancels."""
    system, nats, uses = reader.system, reader.outside.entropy_of_choices(), dict[Node, float]()
    if nats is None:
        derived = [r for r in sorted(system.plan.dynamic.derived) if not system.plan.relations[r].boolean]
        nats, uses = 0.0, node_counts(reader, [node for relation in derived for node in reader.chart.nodes(relation)])
    if system.has_choices:
        uses |= {Fact(fact): count for fact, count in all_fact_counts(reader).items()}
    if not uses:
        return nats
    chart = Unfolded(reader.chart, system, INSIDE)
    for place, node in enumerate(sorted(uses, key=uses.__getitem__, reverse=True)):
        if uses[node] * (len(uses) - place) * _MOST_NATS_IN_A_CHOICE < _PRECISION * _PRECISION * nats:
            break
        clock.check()
        if choice := entropy_of_choice(chart.proofs(node).logs):
            nats += uses[node] * choice
    return nats


def entropy_of_choice(logs: Sequence[float]) -> float:
    """The entropy, in nats, of a choice in proportion to the weights with these logs."""
    if len(logs) < 2:
        return 0.0
    scores = np.asarray(logs, float)
    losses = np.delete(scores.max() - scores, scores.argmax())
    weights = np.exp(-losses)
    rest = float(weights.sum())
    return math.log1p(rest) + float(weights @ losses) / (1 + rest)
