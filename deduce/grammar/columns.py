"""Recognises and parses the dialects that have columns and no arrow, and lexicons. columns.lark splits them."""

import re
from collections.abc import Callable, Sequence, Set
from functools import cache
from itertools import takewhile

from lark import Lark, Token

from deduce.errors import SourceError
from deduce.grammar.dialects import NOTATIONS
from deduce.grammar.draft import Alternative, Draft
from deduce.grammar.terminals import ARROW
from deduce.support.source import Source

Rows = list[list[Token]]

_ARROW = re.compile(ARROW)
_WORD_WITH_A_SPACE = re.compile(r"(?m)^(\S*+[^\S\t\n ][^\t\n ]*+)(\t.*)")
_NUMBER = re.compile(r"[-+−]?\.?[0-9]")


class Table:
    """A file's lines as fields, for the formats' tests. A file in which most lines have an arrow has no rows."""

    def __init__(self, source: Source) -> None:
        self.source = source
        lines = [line for line in source.lines if line.lstrip()[:1] not in ("", "#", "%")]
        others = [line for line in lines if not (_ARROW.search(line) or line.lstrip().startswith("|"))]
        self.rows = [line.split() for line in others] if 2 * len(others) > len(lines) else []

    def count(self, fits: Callable[[Sequence[str]], bool]) -> int:
        return sum(map(fits, self.rows))

    def most(self, fits: Callable[[Sequence[str]], bool]) -> bool:
        """Tells whether most rows fit. The reader then names the place of any that does not."""
        return 2 * self.count(fits) > len(self.rows)


def _is_number(field: str) -> bool:
    return bool(_NUMBER.match(field))


@cache
def _parser(start: str) -> Lark:
    return Lark.open_from_package("deduce.grammar", "columns.lark", parser="lalr", start=start)


def _rows(source: Source, start: str, message: str, hint: str, masked: str | None = None) -> Rows:
    return [row.children for row in source.parse(_parser(start), lambda *_: (message, hint), masked).children]


def is_tabs(table: Table) -> bool:
    return table.most(lambda row: len(row) > 1 and _is_number(row[0]))


def parse_tabs(source: Source, tags: Set[str]) -> Draft:
    rows = _rows(source, "tabs", "expected a weight, a category and its symbols", f"as in {NOTATIONS['tabs']}")
    heads = {row[1].value for row in rows} | tags
    return Draft(
        source, [Alternative(head, _before_comment(rest, heads), weight, head) for weight, head, *rest in rows]
    )


def is_weight_second(table: Table) -> bool:
    return table.most(_has_weight_second) and table.count(_has_weight_second) >= table.count(_has_weight_last)


def parse_weight_second(source: Source, tags: Set[str]) -> Draft:
    rows, heads = _named_rows(source, tags, _has_weight_second)
    draft = Draft(source)
    for head, *rest in rows:
        if len(rest := _before_comment(rest, heads)) < 2 or not _is_number(rest[0]):
            raise _not_a_rule(source, head, "a category, a weight and its symbols", "weight-second")
        draft.alternatives.append(Alternative(head, rest[1:], rest[0], head))
    return draft


def is_no_arrow(table: Table) -> bool:
    is_likeliest = table.count(_has_weight_last) >= table.count(_has_weight_second)
    return table.most(_has_weight_last) and is_likeliest and not is_disco_dop(table)


def parse_no_arrow(source: Source, tags: Set[str]) -> Draft:
    rows, heads = _named_rows(source, tags, _has_weight_last)
    draft = Draft(source)
    for row in rows:
        end = _end_of_weight(row, heads)
        if end < 3 or not _is_number(row[end - 1]):
            raise _not_a_rule(source, row[0], "a category, its symbols and a weight", "no-arrow")
        draft.alternatives.append(Alternative(row[0], row[1 : end - 1], row[end - 1], row[0]))
    return draft


def _has_weight_second(row: Sequence[str]) -> bool:
    return len(row) > 2 and not _is_number(row[0]) and _is_number(row[1])


def _has_weight_last(row: Sequence[str]) -> bool:
    end = _end_of_weight(row, set())
    return end > 2 and not _is_number(row[0]) and _is_number(row[end - 1])


def _end_of_weight(row: Sequence[str], heads: Set[str]) -> int:
    """Finds where a comment starts, which can only be after a number. Anywhere else # is a symbol."""
    marks = (at for at in range(2, len(row)) if row[at].startswith("#") and _is_number(row[at - 1]))
    return next((at for at in marks if str(row[at]) not in heads or not _is_number(row[-1])), len(row))


def _before_comment(tokens: list[Token], heads: Set[str]) -> list[Token]:
    return list(takewhile(lambda token: token.value in heads or not token.startswith("#"), tokens))


def _named_rows(source: Source, tags: Set[str], fits: Callable[[Sequence[str]], bool]) -> tuple[Rows, set[str]]:
    """Splits lines that open with a category. One that opens with # is a comment, unless a rule uses that name."""
    rows = _rows(source, "fields", "expected a rule", "")
    used = {token.value for row in rows if not row[0].startswith("#") for token in row[1 : _end_of_weight(row, {"#"})]}
    used.update(row[0].value for row in rows if len(row) == 3 and row[0] in row[1:])
    rows = [row for row in rows if not row[0].startswith("#") or (row[0].value in used and fits(row))]
    return rows, {row[0].value for row in rows}.union(tags)


def _not_a_rule(source: Source, head: Token, expected: str, notation: str) -> SourceError:
    source.checked(head)
    return source.error(head, f"expected {expected}", f"as in {NOTATIONS[notation]}; the empty string is ε")


def is_disco_dop(table: Table) -> bool:
    return table.most(
        lambda row: len(row) in (4, 5) and not row[-2].strip("01,") and _is_number(row[-1]) and not _is_number(row[0])
    )


def parse_disco_dop(source: Source) -> Draft:
    message = "expected a category, one or two children, their order and a weight"
    draft = Draft(source)
    for head, *children, order, weight in _rows(source, "disco_dop", message, f"as in {NOTATIONS['disco-dop']}"):
        if sorted(order) != list("01"[: len(children)]):
            raise source.error(order, "this rule is not context-free", "the order of the children is 0, 01 or 10")
        draft.alternatives.append(Alternative(head, [children[int(child)] for child in order], weight, head))
    return draft


def is_entry(row: Sequence[str]) -> bool:
    """Tells whether a line is a name and then pairs of a name and a weight."""
    return len(row) > 2 and len(row) % 2 == 1 and all(map(_is_number, row[2::2]))


def is_phrase_entry(row: Sequence[str]) -> bool:
    """Tells whether a line is a tag, several words and a weight."""
    return len(row) > 3 and _is_number(row[-1]) and not any(map(_is_number, row[:-1]))


def with_whole_words(lexicon: Source) -> str:
    """Masks the no-break and wide spaces of a word that opens an entry and ends at a tab, as in disco-dop's files."""

    def masked(line: re.Match[str]) -> str:
        return re.sub(r"\s", "x", line[1]) + line[2] if is_entry([line[1], *line[2].split()]) else line[0]

    return _WORD_WITH_A_SPACE.sub(masked, lexicon.text)


def lexicon_rows(source: Source) -> Rows:
    hint = "a lexicon's line is TAG word 0.5, or word TAG 0.5 with any further tags and weights"
    return _rows(source, "lexicon", "expected two names and a weight", hint, with_whole_words(source))


def lexicon_order(rows: Rows, source: Source) -> str:
    """Whether the tags come first. They are the column that the rules use."""
    if any(len(row) > 3 for row in rows):
        return "word-first"
    used = set(source.text.replace("->", " ").split())
    first, second = (sum(row[column].value in used for row in rows) for column in (0, 1))
    return "tag-first" if first > second else "word-first" if second > first else ""


def parse_lexicon(rows: Rows, source: Source, order: str) -> Draft:
    draft = Draft(source)
    for first, *rest in rows:
        if order == "tag-first" and len(rest) > 2:
            raise source.error(rest[2], "text after a weight", "with the tag first, a line holds one word")
        for second, weight in zip(rest[::2], rest[1::2], strict=True):
            tag, word = (first, second) if order == "tag-first" else (second, first)
            word.type = "LEXEME"
            draft.alternatives.append(Alternative(tag, [word], weight, tag))
    return draft
