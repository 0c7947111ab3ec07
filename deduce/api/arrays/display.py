"""What Jupyter shows for a Distribution: its first inputs' totals, best arcs and marginals."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from deduce.api.arrays.posterior import Posterior
from deduce.api.arrays.shapes import Array
from deduce.pictures.arches import arches_svg
from deduce.pictures.heat_maps import heat_map
from deduce.pictures.notebook import figure_html, html_text
from deduce.rules.plan import Plan

_MOST_INPUTS = 3


def inputs_html(posterior: Posterior) -> str:
    marginals, totals = posterior.marginals, posterior.totals
    scores, best = posterior.ask(lambda batch: (batch.best(), batch.best_uses()))
    plan, lengths, parts = posterior.batch.program.plan, posterior.batch.lengths, []
    for k in range(min(lengths.count, _MOST_INPUTS)):
        name = f"<b>input {k}</b>: " * lengths.has_batch_axis
        if totals[k] == -np.inf:
            parts.append(f"<p>{name}no proof</p>")
            continue
        share = f"the best proof, which is outlined, has probability {np.exp(scores[k] - totals[k]):.3g}"
        triples = zip(plan.arrays, marginals, best, strict=True)
        uses = {r: (some[k], most[k]) for r, some, most in triples if some is not None and most is not None}
        figures = (figure_html(html_text(caption), picture) for caption, picture in _pictures(plan, uses))
        parts.append(f"<p>{name}log_partition {totals[k]:.5g}, max {scores[k]:.5g}; {share}</p>{''.join(figures)}")
    if lengths.count > _MOST_INPUTS:
        parts.append(f"<p>and {lengths.count - _MOST_INPUTS:,} more</p>")
    return "".join(parts)


def _pictures(plan: Plan, uses: dict[int, tuple[Array, Array]]) -> Iterator[tuple[str, str]]:
    """`uses` has, by relation, one input's marginals and its best proof."""
    if arcs := _best_arcs(plan, uses):
        yield "the best proof's arcs, with their marginals", arches_svg(arcs)
    for relation, (marginals, best) in uses.items():
        yield heat_map(plan.arrays[relation], marginals, best)


def _best_arcs(plan: Plan, uses: dict[int, tuple[Array, Array]]) -> dict[tuple[int, int], float]:
    """Gives the marginal of each arc that is an entry of an array, summed over its labels."""
    shares, chosen = defaultdict[tuple[int, int], float](float), set[tuple[int, int]]()
    for mark in plan.marks:
        if mark.is_arc and mark.relation in uses:
            marginals, best = uses[mark.relation]
            for index in map(tuple, np.argwhere(marginals + best).tolist()):
                if all(index[column] == value for column, value in mark.required):
                    head, dependent = (index[w.column] + w.is_start if w else 0 for w in (mark.first, mark.last))
                    shares[head, dependent] += marginals[index]
                    chosen.update([(head, dependent)] * bool(best[index]))
    return {arc: shares[arc] for arc in sorted(chosen)}
