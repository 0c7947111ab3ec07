"""A result as text and as JSON."""

import json
import math
import shutil
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import asdict

from deduce.errors import in_quotes, printable
from deduce.forest.result import Derivation, Result, marginal_text
from deduce.model.symbols import rule_text
from deduce.model.tree import Tree
from deduce.pictures.arcs import draw_annotation
from deduce.pictures.text import draw
from deduce.semirings import SEMIRINGS

if TYPE_CHECKING:
    from deduce.api.parser import Parser

K = TypeVar("K")

_NAMES = {"viterbi": "probability", "inside": "inside probability"}
_SUMS = {"min-plus": "negative", "max-plus": "positive"}  # with the sign of a cycle that leaves no best parse
_MOST_EXPECTED = 10
_LEAST_SHOWN = 0.001  # of the expected counts that the text format lists


def strict_json(value: Any) -> str:
    """JSON with no Infinity in it, and with numbers past a float's range written out. Other objects become text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{strict_json(str(key))}: {strict_json(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(strict_json, value)) + "]"
    if isinstance(value, set | frozenset):
        return "[" + ", ".join(sorted(map(strict_json, value))) + "]"
    if isinstance(value, Decimal) and value.is_finite():
        return f"{value:e}"
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f'"{value}"'
    return json.dumps(value if value is None or isinstance(value, int) else str(value), ensure_ascii=False)


def as_record(result: Result) -> dict[str, Any]:
    record = {
        "input": result.input,
        "parsed": result.parsed,
        "value": result.value,
        "log_value": result.log_value if result.parsed else None,
        "tree": result.tree,
        "exact": result.exact,
        "reason": result.reason,
        "engine": result.engine,
        "schedule": result.schedule,
        "stats": asdict(result.stats) | {"seconds": round(result.stats.seconds, 6)},
    }
    extras = {
        "words": result.words,
        "features": (result.tree and result.tree.features) or None,
        "guessed": _records(result.guessed, lambda word, near: {"word": word, "near": near}),
        "stuck_at": result.stuck_at,
        "expected": result.expected,
        "pieces": result.pieces,
        **_annotation_record(result.tree),
        "kbest": None if result.kbest is None else [_derivation_record(d, result) for d in result.kbest],
        "marginals": None if result.marginals is None else _marginal_records(result.marginals),
        "arc_marginals": _records(result.arc_marginals, lambda arc, n: arc._asdict() | {"posterior": n}),
        "tag_marginals": _records(result.tag_marginals, lambda tag, n: tag._asdict() | {"posterior": n}),
        "fact_counts": _records(result.fact_counts, lambda fact, n: {"fact": fact, "count": n}),
        "rule_counts": None if result.rule_counts is None else _rule_records(result),
        "entropy": result.entropy,
        "samples": result.samples,
        "sample_annotations": [_annotation_record(t) for t in result.samples or () if t.annotation] or None,
        "answers": _records(result.answers, lambda item, value: {"item": item, "value": value}),
    }
    return record | {key: value for key, value in extras.items() if value is not None}


def _records(table: Mapping[K, Any] | None, record: Callable[[K, Any], dict[str, Any]]) -> list[dict[str, Any]] | None:
    return None if table is None else [record(key, value) for key, value in table.items()]


def _annotation_record(tree: Tree | None) -> dict[str, Any]:
    if not tree or not (annotation := tree.annotation):
        return {}
    record: dict[str, Any] = {"heads": annotation.heads, "arc_labels": annotation.arc_labels, "tags": annotation.tags}
    if any(len(arcs) > 1 for arcs in annotation.arcs_by_word()):
        record["arcs"] = [arc._asdict() for arc in annotation.arcs or ()]
    return {key: value for key, value in record.items() if value is not None}


def _derivation_record(derivation: Derivation, result: Result) -> dict[str, Any]:
    value = {"value": SEMIRINGS[result.semiring].shown(derivation.log_value)} if result.semiring in _SUMS else {}
    return value | derivation._asdict() | _annotation_record(derivation.tree)


def _in_order(marginals: Mapping[tuple[Any, ...], float]) -> list[tuple[tuple[Any, ...], float]]:
    return sorted(marginals.items(), key=lambda pair: (pair[0][1], -pair[0][-1], pair[0]))


def _marginal_records(marginals: Mapping[tuple[Any, ...], float]) -> list[dict[str, Any]]:
    return [
        {"label": label, "start": places[0], "end": places[-1], "posterior": posterior}
        | ({"positions": places} if len(places) > 2 else {})
        for (label, *places), posterior in _in_order(marginals)
    ]


def _rule_records(result: Result) -> list[dict[str, Any]]:
    counts = (result.rule_counts or {}).items()
    return [{"rule": rule_text(rule.category, rule.body), "count": n} for rule, n in counts]


def as_json(result: Result) -> str:
    return strict_json(as_record(result))


def as_text(result: Result, parser: "Parser") -> str:
    lines = [printable(result.input)] if result.input else []
    if result.words:
        lines.append(printable(" ".join(result.words)))
    if result.tree:
        width = shutil.get_terminal_size().columns
        lines += [""] * bool(lines)
        if not parser.plan.has_only_marked_nodes:
            lines += [draw(result.tree, width), ""]
        if result.annotation and result.annotation.words:
            lines += [draw_annotation(result.annotation, width), ""]
        if parser.options.decode != "best" and result.parsed:
            lines.append(f"{parser.options.decode} tree; the value below is the semiring's, not this tree's")
    extras = _extras(result, has_trees=not parser.plan.has_only_marked_nodes)
    value, *notes = verdict(result, parser.semiring.name)
    return "\n".join([*lines, *map(printable, (value, *_where_stuck(result), *notes, *extras))])


def _where_stuck(result: Result) -> Iterator[str]:
    if result.diagnosis is None or (stuck := result.diagnosis.stuck) is None:
        return
    at, word, expected, may_end = stuck
    choices = [in_quotes(one) if isinstance(one, str) else str(one) for one in expected[:_MOST_EXPECTED]]
    if len(expected) > _MOST_EXPECTED:
        choices.append(f"one of {len(expected) - _MOST_EXPECTED:,} more")
    if may_end:
        choices.append("the end")
    place = "the sentence is unfinished" if word is None else f"word {at + 1}, {in_quotes(word)}, cannot stand there"
    if choices:
        yield f"{place}; expected " + " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def verdict(result: Result, semiring: str) -> Iterator[str]:
    yield _value(result, semiring) if result.parsed else f"no parse: {result.reason}"
    if result.parsed and result.reason:
        yield "not exact: " * result.cut_short + result.reason
    if not result.exact and not result.cut_short and (result.parsed or result.answers is not None):
        yield "not exact: pruning or the agenda's order may have changed this answer"
    if result.guessed:
        words = (
            in_quotes(word) + (f" (did you mean {near}?)" if near else "") for word, near in result.guessed.items()
        )
        yield f"guessed: {', '.join(words)}"


def _value(result: Result, semiring: str) -> str:
    if semiring == "boolean":
        return "accepted"
    if semiring == "counting":
        count = "infinitely many" if result.value == math.inf else result.value
        return f"{count} parse{'s' * (result.value > 1)}"
    if semiring in _SUMS:
        gains = f": a cycle in the parses has a {_SUMS[semiring]} sum" * math.isinf(result.value)
        return f"value {result.value:.15g}{gains}"
    if semiring not in _NAMES or result.log_value is None:
        return f"value {result.value}"
    if result.value == math.inf:
        return "infinite weight: a cycle in the parses " + ("gains weight" if semiring == "viterbi" else "diverges")
    name = _NAMES[semiring] if result.value <= 1 else _NAMES[semiring].replace("probability", "weight")
    return f"{name} {result.value:.6g}, cost {bits(result.log_value)} bits"


def bits(log_value: float) -> str:
    return f"{round(log_value / -math.log(2), 2) + 0.0:.2f}"


def _extras(result: Result, *, has_trees: bool) -> Iterator[str]:
    def line(tree: Tree | None) -> str:
        return "  ".join(str(part) for part in (has_trees and tree, tree and tree.annotation) if part)

    if result.entropy is not None:
        yield f"entropy {result.entropy:.4g} bits"
    marginals = _in_order(result.marginals or {}) if has_trees else []
    counts = {
        "marginals": [(marginal_text(key), count) for key, count in marginals],
        "arcs' marginals": [(str(arc), count) for arc, count in (result.arc_marginals or {}).items()],
        "tags' marginals": [(marginal_text(tag), count) for tag, count in (result.tag_marginals or {}).items()],
        "expected rule counts": [(rule["rule"], rule["count"]) for rule in _rule_records(result)],
        "expected fact counts": list((result.fact_counts or {}).items()),
    }
    is_sum = result.semiring in _SUMS
    sections = {
        f"best derivations, with their {'values' if is_sum else 'costs in bits'}": [
            f"{_worth(d, result)}  {line(d.tree)}" for d in result.kbest or ()
        ],
        **{
            f"{title} of at least {_LEAST_SHOWN}": [f"{n:.3f}  {text}" for text, n in rows if n >= _LEAST_SHOWN]
            for title, rows in counts.items()
        },
        "samples": [line(tree) for tree in result.samples or ()],
        "answers": [f"{item} = {_short(value)}" for item, value in (result.answers or {}).items()],
    }
    for title, lines in sections.items():
        if lines:
            yield from ("", f"{title}:", *(f"  {line}".rstrip() for line in lines))
    if result.answers is not None and not result.answers:
        yield "no item matches the query"


def _worth(derivation: Derivation, result: Result) -> str:
    record = _derivation_record(derivation, result)
    return f"{record['value']:.15g}" if "value" in record else bits(derivation.log_value)


def _short(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float | Decimal) else str(value)
