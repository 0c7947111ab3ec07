"""Parses the dialects that write a rule with an arrow. The notation itself is in pcfg.lark."""

import re
from collections.abc import Iterator, Set
from itertools import pairwise
from typing import Any

from lark import Token, Tree

from deduce.grammar.dialects import Dialect
from deduce.grammar.draft import Alternative, Draft
from deduce.grammar.masking import masked
from deduce.grammar.terminals import WEIGHTS, parser_for, pattern
from deduce.support.source import Source

WEIGHT_HINT = "write a weight such as [0.25], [1/4] or [2.5e-1]"
UNMATCHED_QUOTES = "this word's quotes do not match"
NO_WEIGHT_IN_BRACKETS = "these brackets hold no weight"
NOT_A_RULE = "expected a rule: one category, then an arrow", "as in S -> NP VP [1]"
_ANGLED = re.compile(r"<[^<>]+>")
_LEADING_WEIGHT = re.compile(
    r"(?m)^[^\S\n]*+(\[[^\S\n]*+[-+−]?[\d.][^\[\]\n]*+\])(?=[^\S\n]++(?!-->|->|→|=>|::=)\S+?[^\S\n]*+(?:->|→|=>|::=))"
)


def parse_arrows(source: Source, dialect: Dialect, tags: Set[str]) -> Draft:
    """Parses a file with arrows. `tags` are the categories that a lexicon defines."""
    if dialect.notation == "pcfg" and _LEADING_WEIGHT.search(source.text):
        return _parse_with_leading_weights(source, dialect, tags)
    leading = rf"(?:{pattern('WEIGHT_FIRST').pattern}[^\S\n]*)?" if dialect.notation == "weight-first" else ""
    opening = rf"{leading}({pattern('HEAD').pattern}){pattern('_ARROW').pattern}"
    heads = set(re.findall(rf"(?m)^[^\S\n]*{opening}", source.text)) | tags
    statements = source.parse(parser_for(dialect), _explain, masked(source.text, opening, heads, dialect)).children
    widths = sorted({head.count("|") + 1 for head in heads}, reverse=True)
    draft = Draft(source)
    for statement in statements:
        first = statement.children[0]
        if statement.data == "rule" or statement.data == "continuation":
            draft.alternatives += _alternatives(statement, draft, heads, widths)
        elif statement.data == "recipe":
            draft.recipes.append(first.removeprefix("%induced").strip())
        else:
            if statement.data == "lone_start":
                _check_lone_start(statement.children, draft, heads)
            draft.starts.append(first)
    return draft


def _parse_with_leading_weights(source: Source, dialect: Dialect, tags: Set[str]) -> Draft:
    """Parses a .pcfg file in which some lines open with the weight of their first alternative."""
    matches = ((number, _LEADING_WEIGHT.match(line)) for number, line in enumerate(source.lines, 1))
    weights = {n: Token("PCFG", found[1], line=n, column=found.start(1) + 1) for n, found in matches if found}
    draft = parse_arrows(source.edited(_LEADING_WEIGHT.sub(lambda w: " " * len(w[0]), source.text)), dialect, tags)
    draft.source = source
    for index, alternative in enumerate(draft.alternatives):
        if weight := weights.pop(alternative.head.line or 0, None):
            if alternative.weight is not None:
                raise source.error(alternative.weight, "this rule has a weight on each side", "keep one")
            draft.alternatives[index] = alternative._replace(weight=weight)
    return draft


def _check_lone_start(tokens: list[Token], draft: Draft, heads: Set[str]) -> None:
    name, *weight = tokens
    if draft.alternatives or (name not in heads and not (weight and re.match(r";\s*[\d.]", weight[0]))):
        draft.source.checked(name)
        raise draft.source.error(name, *NOT_A_RULE)
    if weight and not re.fullmatch(r";\s*(?:1(?:[.,]0*)?|100\s?%)\s*", weight[0]):
        hint = f"for several, add a rule such as TOP -> {name} with that weight"
        raise draft.source.error(weight[0], "a grammar has one start symbol, of weight 1", hint)


def _explain(expected: set[str], rest: str) -> tuple[str, str]:
    if "HEAD" in expected:
        return NOT_A_RULE
    if rest.startswith(("->", "→")):
        return "a second arrow on one line", "put each rule on a line of its own"
    if "WORD" in expected and rest.startswith("["):
        if re.match(r"\[\s*[^\W\d][^\]]*\]", rest):
            return NO_WEIGHT_IN_BRACKETS, "put no brackets round symbols"
        if "]" in rest:
            return "a weight in brackets, in a file whose others are not", "write all the weights alike"
        return "this weight has no closing ]", WEIGHT_HINT
    if "WORD" in expected and rest.startswith("]"):
        return "this ] has no opening [", WEIGHT_HINT
    if "WORD" in expected:
        return UNMATCHED_QUOTES, "close it before a space; inside it, write a quote as \\'; or try --dialect bare"
    if "NAME" in expected:
        return "expected a category after %start", "as in %start S"
    if "BAR" in expected:
        return "text after a weight", "a weight ends its alternative; put | before the next"
    return "expected the end of the line", "%start takes one category"


def _alternatives(statement: Tree[Any], draft: Draft, heads: Set[str], widths: list[int]) -> Iterator[Alternative]:
    parts: list[Any] = statement.children
    leading = parts.pop(0) if parts[0].type == "WEIGHT_FIRST" else None
    opening = parts[0]
    if opening.type == "BAR" and not draft.alternatives:
        raise draft.source.error(opening, "this | continues no rule", "begin with a category and an arrow")
    head = draft.alternatives[-1].head if opening.type == "BAR" else opening
    for part in parts[1::2]:
        tokens = part.children
        weight = tokens.pop() if tokens and tokens[-1].type in WEIGHTS else None
        for symbols in (bodies := _split_at_bars(tokens, heads, widths)):
            own = leading or (weight if symbols is bodies[-1] else None)
            pieces = [piece for token in symbols for piece in _unglued(token, heads)]
            yield Alternative(head, pieces, own, pieces[0] if pieces else own or opening)
            leading = None


def _unglued(token: Token, heads: Set[str]) -> list[Token]:
    """Splits BNF's `<digit><number>` at the names in angle brackets that have rules."""
    if "<" not in token or not token.type.endswith("NAME") or token.value in heads:
        return [token]
    cuts = {0, len(token)}.union(*(name.span() for name in _ANGLED.finditer(token) if name[0] in heads))
    line, column = token.line, token.column or 1
    return [Token(token.type, token[i:j], line=line, column=column + i) for i, j in pairwise(sorted(cuts))]


def _split_at_bars(tokens: list[Token], heads: Set[str], widths: list[int]) -> list[list[Token]]:
    """Makes `A|B` two alternatives, except where a name with the bar in it has rules.

    `widths` are the numbers of pieces that such names have, greatest first.
    """
    alternatives: list[list[Token]] = [[]]
    for token in tokens:
        if "|" not in token or token.type.endswith("WORD") or token.value in heads:
            alternatives[-1].append(token)
            continue
        pieces, done = token.split("|"), 0
        while done < len(pieces):
            ends = (done + width for width in widths if done + width <= len(pieces))
            end = next((end for end in ends if "|".join(pieces[done:end]) in heads), done + 1)
            alternatives[-1].append(token.update(value="|".join(pieces[done:end])))
            done = end
            if done < len(pieces):
                alternatives.append([])
    return alternatives
