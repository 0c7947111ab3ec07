"""Why a sentence has no parse."""

import math
from collections import defaultdict
from collections.abc import Collection

from deduce.errors import Unanswerable, in_quotes
from deduce.forest.derivations import derivations_of
from deduce.forest.reader import Reader
from deduce.grammar.model import Grammar
from deduce.model.tree import Tree
from deduce.provers.common.chart import Node
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.support import clock

_MOST_SHOWN, _MOST_LABELS, _MOST_WORDS = 20, 3, 8
_MOST_SUGGESTED, _LONGEST_SLIP = 3, 40
_PUNCTUATION = frozenset('.,?!;:"')


def unknown_words(system: System, sentence: Sentence) -> str | None:
    """A lattice's unknown word spoils only its own paths, so it is blamed only if every path has one."""
    if not sentence.finals:
        return "the lattice is empty"
    reached = {0}
    for word, start, end, _ in sentence.arcs:
        if start in reached and system.symbols.is_symbol(word):
            reached.add(end)
    if not system.reads_grammar or any(position in reached for position, _ in sentence.finals):
        return None
    words, known = sentence.unknown_words, system.word_codes
    message, first = f"unknown word{'s' * (len(words) > 1)}: {_some(list(map(in_quotes, words)), ', ')}", words[0]
    stem = (first.rpartition("/")[0] or first) + "/"
    if sentence.tagged and (forms := sorted(word for word in known if word.rpartition("/")[0] + "/" == stem)):
        return f"{message} (the grammar has only {_some(forms, ', ')})"
    if len(first) > 1 and first[:-1] in known and not first[-1].isalnum():
        return f"{message} (put a space before the {first[-1]})"
    if first in _PUNCTUATION:
        return f"{message} (the grammar has no such mark; leave it out)"
    near = [found for word in words[:_MOST_SUGGESTED] if (found := _nearest(word, known))]
    return f"{message} (did you mean {' and '.join(near)}?)" if near else message


def guessed_words(grammar: Grammar, sentence: Sentence) -> dict[str, str | None]:
    """Gives the tokens that a pattern for unknown words matched. The first few have a known word that is near."""
    patterns = tuple(pattern.text for pattern in grammar.guesses)  # in tagged text, a tag follows
    if not (guesses := {word for word in sentence.columns.vocabulary if word.startswith(patterns)}):
        return {}
    tokens = dict.fromkeys(sentence.token(*arc[:3]) for arc in sentence.arcs if sentence.words[arc[0]] in guesses)
    return {token: _nearest(token, grammar.words) if k < _MOST_SHOWN else None for k, token in enumerate(tokens)}


def _nearest(word: str, known: Collection[str]) -> str | None:
    """The known word that this may be a slip for: of case, of two letters' order, or of one letter."""
    if len(word) > _LONGEST_SLIP:
        return None
    lower = word.lower()
    swapped = (lower[:k] + lower[k + 1] + lower[k] + lower[k + 2 :] for k in range(len(lower) - 1))
    if found := next((w for slip in (lower, *swapped) for w in (slip, slip.capitalize()) if w in known), None):
        return found
    if len(word) < 3 or not word.isalpha():
        return None
    near = sorted(other for other in known if abs(len(other) - len(word)) <= 1 and _differ_in_one_letter(word, other))
    return max(near, key=lambda other: _shared_start(word, other), default=None)  # people seldom mistype the start


def _differ_in_one_letter(word: str, other: str) -> bool:
    rest = max(len(word), len(other)) - _shared_start(word, other) - 1
    return not rest or word[-rest:] == other[-rest:]


def _shared_start(word: str, other: str) -> int:
    return next((k for k, (a, b) in enumerate(zip(word, other, strict=False)) if a != b), min(len(word), len(other)))


def no_proof(reader: Reader) -> str:
    """For a chart from which nothing was pruned."""
    system = reader.system
    cause = f"the grammar has no {system.start} over these words" if system.reads_grammar else "goal has no proof"
    pieces = _piece_texts(reader) if system.plan.trees and reader.sentence.arcs else []
    largest = f"the largest pieces are {_some(pieces, ' ')}" if pieces else None
    return "; ".join(filter(None, [cause, largest, system.start_advice if system.reads_grammar else None]))


def fewest_pieces(reader: Reader) -> dict[tuple[int, int], list[str]]:
    """Gives the labels of each of the largest pieces, and none for a bare word."""
    label = reader.chart.label
    return {
        span: sorted({reader.name(label(n)) or "" for n in nodes}) for span, nodes in _shortest_path(reader).items()
    }


def joined_pieces(reader: Reader, root: str) -> Tree:
    """Puts the best tree of each of the largest pieces, and the words between, under a root. The chart is Viterbi's."""
    chart, derivations, words = reader.chart, derivations_of(reader), _best_words(reader.sentence)
    path = _shortest_path(reader)
    candidates = [node for nodes in path.values() for node in nodes]
    logs = dict(zip(candidates, chart.values(candidates), strict=True))
    if math.inf in logs.values():
        raise Unanswerable("a cycle in the pieces gains weight")
    children: list[Tree | str] = []
    for span, nodes in path.items():
        clock.check()
        node = min(nodes, key=lambda node: (-round(logs[node], 10), chart.item(node)), default=None)
        children.append(words[span] if node is None else derivations.best(node).tree)
    return Tree(root, tuple(children))


def _shortest_path(reader: Reader) -> dict[tuple[int, int], list[Node]]:
    """Leads from the start to an end, over constituents and words. It prefers constituents.

    Each span on it has its constituents, or none if it is a bare word.
    """
    sentence, chart = reader.sentence, reader.chart
    nodes: dict[tuple[int, int], list[Node]] = defaultdict(list)
    plan = reader.system.plan
    gapless = {pattern.relation for pattern in plan.trees if len(plan.relations[pattern.relation].positions) <= 2}
    for relation in gapless & plan.dynamic.derived:
        for node in chart.nodes(relation, reader.name):
            nodes[reader.span(node)].append(node)
    best: dict[int, tuple[int, int, int]] = {0: (0, 0, 0)}  # to each position: pieces, bare words, last start
    for start, end in sorted(nodes.keys() | {arc[1:3] for arc in sentence.arcs}):
        if start in best and start < end:
            path = best[start][0] + 1, best[start][1] + ((start, end) not in nodes), start
            best[end] = min(path, best.get(end, path))
    spans, end = [], min((position for position, _ in sentence.finals), key=best.__getitem__)
    while end:
        spans.append((best[end][2], end))
        end = best[end][2]
    return {span: nodes[span] for span in reversed(spans)}


def _best_words(sentence: Sentence) -> dict[tuple[int, int], str]:
    arcs = sorted(sentence.arcs, key=lambda arc: arc[3])
    return {(start, end): sentence.token(code, start, end) for code, start, end, _ in arcs}


def _piece_texts(reader: Reader) -> list[str]:
    sentence, words, pieces = reader.sentence, _best_words(reader.sentence), []
    for (start, end), names in fewest_pieces(reader).items():
        if sentence.lattice is None:
            text = [words[position, position + 1] for position in range(start, end)]
        elif not names:
            text = [words[start, end]]
        else:
            text = [_only_word(reader, start, end) or f"{start}:{end}"]
        if len(text) > _MOST_WORDS:
            text[_MOST_WORDS // 2 : -_MOST_WORDS // 2] = ["…"]
        names[_MOST_LABELS:] = ["…"] * (len(names) > _MOST_LABELS)
        pieces.append(f"[{'/'.join(names)} {' '.join(text)}]" if names else text[0])
    return pieces


def _only_word(reader: Reader, start: int, end: int) -> str | None:
    """The word under a lattice's constituent, if no other arc could begin it."""
    sentence, is_known = reader.sentence, reader.system.symbols.is_symbol
    arcs = [(code, j) for code, i, j, _ in sentence.arcs if i == start and j <= end and is_known(code)]
    if len(arcs) != 1 or arcs[0][1] != end:
        return None
    return sentence.token(arcs[0][0], start, end)


def _some(parts: list[str], separator: str) -> str:
    more = f" and {len(parts) - _MOST_SHOWN:,} more" if len(parts) > _MOST_SHOWN else ""
    return separator.join(parts[:_MOST_SHOWN]) + more
