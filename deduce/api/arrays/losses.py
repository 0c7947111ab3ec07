"""Whether one set of facts lacks a proof that another has. Weights cannot say: a proof may be too light to show."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from deduce.api.arrays.faults import LosesProofs
from deduce.api.arrays.shapes import Array
from deduce.forest.reader import Reader
from deduce.provers.common.array_facts import Readings
from deduce.provers.common.chart import Node
from deduce.support import clock

HUGE = 2.0**600  # a score that shows in any proof that has it, and whose multiples are exact


def loses_proofs(
    readings: Readings,
    is_mask: Sequence[bool],
    ours: Sequence[Array],
    theirs: Sequence[Array],
    best: Callable[[Sequence[Array]], Array],
    compare: LosesProofs,
) -> Array:
    """Takes masks, and gives a truth value for each input, or one for all.

    `compare` always has the answer. But `best`, which gives the best scores for some arrays, is far quicker, and will
    do where the two sides differ only in factors.
    """
    changed = readings.losses(ours, theirs)
    if not changed:
        return np.zeros((), bool)
    if readings.tested.isdisjoint(changed):
        trial = as_scores(ours, is_mask)
        for place, relation in enumerate(readings.arrays):
            if relation in changed:
                trial[place] = np.where(ours[place], np.where(theirs[place], 0, HUGE), -np.inf)
        if ((scores := best(trial)) < np.inf).all():  # a cycle may gain without them
            return scores > HUGE / 2
    return compare(ours, theirs)


def as_scores(facts: Sequence[Array], is_mask: Sequence[bool]) -> list[Array]:
    """Gives arrays in which each of these facts weighs one."""
    return [own if stays else np.where(own, 0.0, -np.inf) for own, stays in zip(facts, is_mask, strict=True)]


def chart_loses_proofs(ours: Reader, theirs: Reader) -> bool:
    """Goes down two charts under Viterbi, and looks in theirs for each step of our proofs. This is the definition."""
    if ours.chart.goal is None or theirs.chart.goal is None:
        return ours.chart.goal is not None
    for reader in ours, theirs:
        reader.chart.values([reader.chart.goal])  # some provers list proofs only once they have summed
    pending, seen = [(ours.chart.goal, theirs.chart.goal)], {ours.chart.goal}
    while pending:
        clock.check()
        node, twin = pending.pop()
        (our_steps, our_children), (their_steps, their_children) = _steps(ours, node), _steps(theirs, twin)
        if our_steps - their_steps:
            return True
        pending += [(child, their_children[text]) for text, child in our_children.items() if child not in seen]
        seen.update(our_children.values())
    return False


def _steps(reader: Reader, node: Node) -> tuple[Counter[Any], dict[str, Node]]:
    """Gives a node's proofs and all their children. Text names them, since two charts' codes may differ."""
    logs, proof, facts = reader.chart.proofs(node)
    steps, children = Counter[Any](), dict[str, Node]()
    for number in range(len(logs)):
        clause, own = proof(number)
        texts = [reader.text(reader.chart.item(child)) for child in own]
        steps[clause, *texts, *map(reader.text, facts(number))] += 1
        children.update(zip(texts, own, strict=True))
    return steps, children
