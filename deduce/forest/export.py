"""The packed forest as plain data, and as a Graphviz graph."""

import math
from typing import Any

from deduce.errors import LimitError, printable
from deduce.forest.reader import Reader
from deduce.provers.common.chart import Node
from deduce.semirings.inside import log_add
from deduce.support.clock import Deadline

MAX_PROOFS = 2_000_000


def as_data(reader: Reader, deadline: Deadline) -> dict[str, Any]:
    """Every item in a proof of the goal, which is node 0, and every such proof. Weights are inside, as logs."""
    chart, names = reader.chart, {clause.number: clause.name for clause in reader.system.plan.dynamic.clauses}
    order: list[Node] = [chart.goal]
    numbers = {chart.goal: 0}
    edges: list[dict[str, Any]] = []
    for node in order:
        deadline.check()
        logs, proof, _ = chart.proofs(node)
        if len(edges) + len(logs) > MAX_PROOFS:
            raise LimitError(f"the forest has more than the limit of {MAX_PROOFS:,} proofs; prune it with --span-beam")
        for found, log in sorted(((proof(k), log) for k, log in enumerate(logs)), key=lambda p: reader.content(p[0])):
            for child in found.children:
                if numbers.setdefault(child, len(order)) == len(order):
                    order.append(child)
            tails = [numbers[child] for child in found.children]
            edges.append({"head": numbers[node], "rule": names[found.clause], "tails": tails, "log_value": float(log)})
    insides = chart.values(order)
    nodes = [
        {
            "item": reader.text(chart.item(node)),
            "label": reader.name(chart.label(node)),
            "word": reader.word(node) if reader.is_word(node) else None,
            "span": list(reader.span(node)),
            "log_inside": inside,
            "log_outside": outside,
        }
        for node, inside, outside in zip(order, insides, _outsides(reader, order, insides, edges), strict=True)
    ]
    return {"exact": reader.is_whole, "nodes": nodes, "edges": edges}


def _outsides(reader: Reader, order: list[Node], insides: list[float], edges: list[dict[str, Any]]) -> list[float]:
    """A prover may keep only how often each of the input's facts is used, so theirs are found from the edges."""
    logs, heads = reader.outside.logs(order), {edge["head"] for edge in edges}
    logs = [log if number in heads else -math.inf for number, log in enumerate(logs)]
    for edge in edges:
        for tail in (tail for tail in edge["tails"] if tail not in heads):
            logs[tail] = log_add(logs[tail], logs[edge["head"]] + edge["log_value"] - insides[tail])
    return logs


def empty_data(*, is_exact: bool) -> dict[str, Any]:
    return {"exact": is_exact, "nodes": [], "edges": []}


def as_dot(data: dict[str, Any]) -> str:
    """Tree nodes are boxes, other items are grey, and a dot is a proof of the item above it."""
    lines = ["digraph forest {", "  ordering=out; node [shape=box]; edge [arrowhead=none];"]
    for number, node in enumerate(data["nodes"]):
        text, style = node["item"], ", color=gray, fontcolor=gray40"
        if node["word"] is not None:
            text, style = node["word"], ", shape=plaintext"
        elif node["label"] is not None:
            text, style = "{} {}:{}".format(node["label"], *node["span"]), ""
        lines.append(f"  n{number} [label={_quoted(text)}{style}];")
    for number, edge in enumerate(data["edges"]):
        lines.append(f"  e{number} [shape=point]; n{edge['head']} -> e{number};")
        lines += [f"  e{number} -> n{tail};" for tail in edge["tails"]]
    return "\n".join([*lines, "}"])


def _quoted(text: str) -> str:
    """Graphviz reads backslash escapes and HTML entities in a label."""
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
