"""Dependency arcs over a row of numbered words, as SVG."""

from collections.abc import Mapping

from deduce.pictures.drawing import svg_text, svg_whole

_WIDEST, _LIFT, _RADIUS = 900, 20, 8
_BLUE = "#1f5fbf"


def arches_svg(arcs: Mapping[tuple[int, int], float]) -> str:
    """Takes the marginal of each pair of a head and a dependent. The words are numbered from 1, and 0 is the root."""
    last = max(map(max, arcs))
    step, heights, levels = max(30, min(56, _WIDEST // (last + 1))), [0] * (last + 1), {}
    for arc in sorted(arcs, key=lambda arc: abs(arc[0] - arc[1])):  # each passes above the shorter ones
        start, end = sorted(arc)
        levels[arc] = max(heights[start:end], default=0) + 1
        heights[start:end] = [levels[arc]] * (end - start)
    base = 18 + _LIFT * max(levels.values())
    words = range(min(1, *map(min, arcs)), last + 1)
    parts = [svg_text(step * (word + 0.5), base + 12, str(word or "root")) for word in words]
    for (head, dependent), level in sorted(levels.items()):
        start_x, end_x = step * (head + 0.5) + (6 if head < dependent else -6), step * (dependent + 0.5)
        marginal, top = arcs[head, dependent], base - _LIFT * level
        turn = _RADIUS if head < dependent else -_RADIUS
        # With upright legs and a flat top, an arc is above the shorter ones all the way along.
        curve = f"M{start_x} {base}V{top + _RADIUS}q0 {-_RADIUS} {turn} {-_RADIUS}"
        curve += f"H{end_x - turn}q{turn} 0 {turn} {_RADIUS}V{base - 4}"
        parts.append(
            f"<g><title>{head} → {dependent}</title>"
            f'<path d="{curve}" fill="none" stroke="{_BLUE}" stroke-width="{1 + 1.5 * min(1, marginal):.1f}"/>'
            f'<path d="M{end_x} {base + 2}l-4 -8h8z" fill="{_BLUE}"/>'
            '<g stroke="white" stroke-width="4" paint-order="stroke">'
            f"{svg_text((start_x + end_x) / 2, top - 8, f'{marginal:.2f}'.removeprefix('0'))}</g></g>"
        )
    return svg_whole(step * (last + 1), base + 24, parts)
