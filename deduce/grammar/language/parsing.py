"""Parses one file in the whole language, and gives its tokens their meanings. The syntax is in language.lark."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Tree
from lark.lexer import PatternRE, TerminalDef

from deduce.errors import DeduceError, Place, SourceError
from deduce.grammar.arrows import NOT_A_RULE, SECOND_ARROW, UNMATCHED_QUOTES
from deduce.grammar.dialects import Dialect
from deduce.grammar.draft import WEIGHT_HINT, weight_in
from deduce.grammar.escapes import unescape_name, unescape_word
from deduce.grammar.language.atoms import atom_of
from deduce.grammar.language.operators import total, weights_of
from deduce.grammar.language.syntax import (
    LENGTH,
    SLASH,
    TYPE,
    Bundle,
    Category,
    Formula,
    Group,
    Item,
    Joined,
    Option,
    Reference,
    Value,
    Variable,
)
from deduce.grammar.patterns import Pattern
from deduce.grammar.terminals import ARROW, WEIGHT_AFTER, WEIGHT_BEFORE
from deduce.model.symbols import Word
from deduce.support.source import Source

DEEPEST = 50  # of groups within groups, and of bundles within bundles
_ROUNDING = Decimal("1e-30")  # three thirds, as decimals, leave less than this
_MISPLACED_NAME = "a rule's name ends its alternative, outside any group", "as in E -> E '+' T {add} [0.4]"


class Alternative(NamedTuple):
    head: Category
    body: tuple[Item, ...]
    weight: Decimal | None
    place: Place
    name: str | None = None


class FileParser:
    """Holds one file's alternatives, start symbols and recipes. `masked` is its text with the odd names masked."""

    def __init__(self, source: Source, dialect: Dialect, masked: str, numbers: Iterator[int]) -> None:
        self.alternatives: list[Alternative] = []
        self.starts: list[tuple[Category, Place]] = []
        self.recipes: list[str] = []
        self.has_weights = False
        self._source, self._dialect, self._masked, self._numbers = source, dialect, masked, numbers
        self._tags: set[str] = set()

    def parse(self) -> None:
        for statement in self._source.parse(_parser(self._dialect.notation), _explain, self._masked).children:
            first = statement.children[0]
            if statement.data in ("rule", "continuation"):
                self._rule(statement.children)
            elif statement.data == "recipe":
                self.recipes.append(unescape_name(first.removeprefix("%induced").strip(), self._dialect.escapes))
            elif statement.data != "include":
                if statement.data == "lone_start" and self.alternatives:
                    raise self._source.error(first.children[0], *NOT_A_RULE)
                self.starts.append((self._category(first), self._source.place(first.children[0])))

    def _rule(self, parts: list[Any]) -> None:
        leading = parts.pop(0) if getattr(parts[0], "type", None) == "WEIGHT_FIRST" else None
        if isinstance(opening := parts[0], Tree):
            head, opening = self._category(opening), opening.children[0]
        elif self.alternatives:
            head = self.alternatives[-1].head
        else:
            raise self._source.error(opening, "this | continues no rule", "begin with a category and an arrow")
        for part in parts[1::2]:
            braces = next((c for c in part.children[-2:] if getattr(c, "type", None) == "RULE_NAME"), None)
            name = None if braces is None else self._source.checked(braces)[1:-1].strip()
            body, weight = self._sequence([child for child in part.children if child is not braces], 0)
            if leading:
                weight, leading = self._weight(leading), None
            mark = part
            while isinstance(mark, Tree):
                mark = mark.children[0] if mark.children else opening
            self.alternatives.append(Alternative(head, body, weight, self._source.place(mark), name))

    def _sequence(self, parts: list[Any], depth: int) -> tuple[tuple[Item, ...], Decimal | None]:
        weight = self._weight(parts.pop()) if parts and isinstance(parts[-1], Token) else None
        items = (self._item(depth, *part.children) for part in parts)
        return tuple(item for item in items if item is not None), weight

    def _item(self, depth: int, part: Any, operator: Token | None = None) -> Item | None:
        if _is_tree(part) and part.data == "group":
            opening = part.children[0]
            self._check_depth(opening, depth, "groups")
            options = tuple(Option(*self._sequence(option.children, depth + 1)) for option in part.children[1::2])
            return self._group(options, operator, opening)
        symbol = self._category(part) if _is_tree(part) else self._terminal(part)
        if symbol == Category("ε") and part.children[0] == "ε":
            symbol = None
        if operator is None:
            return symbol
        return self._group((Option(() if symbol is None else (symbol,), None),), operator, operator)

    def _group(self, options: tuple[Option, ...], operator: Token | None, mark: Token) -> Group:
        group = Group(options, str(operator or ""), next(self._numbers), self._source.place(mark))
        if len({option.weight is None for option in options}) > 1:
            raise self._source.error(mark, "only some of this group's alternatives have weights", "weigh all or none")
        weights, stop = weights_of(group, is_weighted=True)
        if operator and stop < _ROUNDING:
            message = f"these weights sum to {total(weights):.6g}, which leaves nothing for stopping"
            cure = "" if len(options) == 1 else f", or keep them in a group of their own: ((…) [0.5]){operator}"
            raise self._source.error(operator, message, f"lower them to sum to less than 1{cure}")
        if operator == "+" and not total(weights):
            raise self._source.error(mark, "under a +, the weights must not sum to 0", "one alternative is needed")
        return group

    def _terminal(self, token: Token) -> Word | None:
        text = self._source.checked(token)
        if token.type == "WORD":
            return Word(unescape_word(text[1:-1], self._dialect.escapes)) if len(text) > 2 else None
        try:
            return Pattern.of(text)
        except ValueError as error:
            hint = "patterns have RE2's syntax, with no backreferences or lookaround"
            raise self._source.error(token, f"this pattern is not valid: {error}", hint) from None

    def _weight(self, token: Token) -> Decimal:
        self.has_weights = True
        return weight_in(token, self._source, self._dialect)

    def _category(self, tree: Any) -> Category:
        token, *rest = tree.children
        self._tags.clear()
        category = Category(unescape_name(self._source.checked(token), self._dialect.escapes), self._structure(rest, 0))
        if LENGTH in dict(category.bundle.features):
            hint = "write features as in NP[NUM=sg, +WH], and a weight as in [0.5]"
            raise self._source.error(rest[0].children[0], "these brackets hold neither features nor a weight", hint)
        return category if self._dialect.features or not rest else Category(str(category))

    def _structure(self, parts: list[Any], depth: int) -> Bundle:
        """Reads any of a tag, a name, brackets and a slash, in that order."""
        features: dict[str, Value] = {}
        tag = None
        for part in parts:
            if _is_tree(part):
                mark = next(part.scan_values(lambda token: True))
                self._check_depth(mark, depth, "features")
                if part.data == "slash":
                    features[SLASH] = self._structure(part.children, depth + 1)
                else:
                    self._add_entries(features, part.children, depth)
            elif part.type == "TAG":
                if (tag := str(part)) in self._tags:
                    raise self._source.error(part, f"this category already has the tag {tag}")
                self._tags.add(tag)
            else:
                features[TYPE] = Variable(str(part)) if part.startswith("?") else self._source.checked(part)
        return Bundle(tuple(features.items()), tag)

    def _add_entries(self, features: dict[str, Value], parts: list[Any], depth: int) -> None:
        bracket, *entries = parts
        named = [e for e in entries if (e.data == "feature" if _is_tree(e) else e.type == "FLAG")]
        if len(named) < len(entries):
            if named:
                raise self._source.error(bracket, "one of these values has no feature", "write NUM=sg, +WH or -WH")
            features |= {str(index): self._value(entry, depth) for index, entry in enumerate(entries)}
            features[LENGTH] = str(len(entries))
        for entry in named:
            token = entry.children[0] if _is_tree(entry) else entry
            name = self._source.checked(token).lstrip("+-")
            if name in features:
                raise self._source.error(token, f"the feature {name} is given twice")
            if name[0] == "*" == name[-1]:
                raise self._source.error(token, f"special features such as {name} are not supported", "write A/B[…]")
            features[name] = self._value(entry.children[1], depth) if _is_tree(entry) else str(token[0] == "+")

    def _value(self, part: Any, depth: int) -> Value:
        if isinstance(part, Token):
            if part.type == "FORMULA":
                return self._formula(part)
            return Variable(str(part)) if part.type == "VARIABLE" else atom_of(self._source.checked(part))
        if part.data == "joined":
            opening, *rest = part.children
            self._check_depth(opening, depth, "tuples and sets")
            members = [member for member in rest if getattr(member, "type", None) != "JOIN"]
            parts = tuple(self._value(member, depth + 1) for member in members)
            return Joined(parts, is_set=opening == "{", has_plus=len(members) < len(rest))
        if part.data == "nested":
            return self._structure(part.children, depth + 1)
        if (tag := part.children[0]) not in self._tags:
            raise self._source.error(tag, f"no bundle before this one in the category has the tag {tag}")
        return Reference(str(tag))

    def _formula(self, token: Token) -> Formula:
        from deduce.grammar.language.meanings import expression_of

        text = self._source.checked(token)[1:-1].strip()
        try:
            if self._dialect.features:
                expression_of(text)
        except ValueError as error:
            hint = r"write NLTK's logic, as in <\x.hunt(x)>"
            raise self._source.error(token, f"this expression is not valid: {error}", hint) from None
        except DeduceError as error:
            raise self._source.error(token, str(error)) from None
        return Formula(text)

    def _check_depth(self, mark: Token, depth: int, what: str) -> None:
        if depth >= DEEPEST:
            raise self._source.error(mark, f"{what} are nested more than {DEEPEST} deep")


def parse_category(text: str) -> Category | None:
    """Reads a category with its features, such as a start symbol or a tree's label. None if the text is not one."""
    name = re.match(r"[^\s\[/]*", text := text.strip())
    assert name is not None
    source = Source(text, "", "")
    parser = FileParser(source, Dialect(features="features"), "x" * name.end() + source.text[name.end() :], iter(()))
    try:
        parser.parse()
    except SourceError:
        return None
    return parser.starts[0][0] if len(parser.starts) == 1 and not parser.alternatives else None


def _is_tree(part: object) -> bool:
    return isinstance(part, Tree)


@cache
def _parser(notation: str | None) -> Lark:
    def edit(terminal: TerminalDef) -> None:
        if terminal.name == "WEIGHT_FIRST" and notation == "weight-first":
            terminal.pattern = PatternRE(WEIGHT_BEFORE[notation])
        elif terminal.name == "OTHER_WEIGHT" and notation in WEIGHT_AFTER and notation not in ("pcfg", "plain"):
            terminal.pattern = PatternRE(WEIGHT_AFTER[notation])

    return Lark.open_from_package("deduce.grammar.language", "language.lark", parser="lalr", edit_terminals=edit)


def _explain(expected: set[str], rest: str) -> tuple[str, str]:
    if "ATOM" in expected:
        if rest.startswith("<"):
            return "this semantic expression has no closing >", r"as in SEM=<\x.hunt(x)>"
        if "FEATURE" not in expected:
            return "expected the feature's value", "as in NUM=sg, NUM=?n or AGR=[NUM=sg]"
        return "expected a feature", "as in NP[NUM=sg, +WH]; a weight is a number, as in [0.5]"
    if "RSQB" in expected and ("WORD" not in expected or rest.count("]") > rest.count("[")):
        return "expected a comma or ] after this feature", "as in NP[NUM=sg, +WH]"
    if "_START" in expected and rest.startswith(("[", "?")):
        return "a category must open with its name", "a variable or a bare bundle is not supported as a category"
    if "_START" in expected or ("_ARROW" in expected and "WORD" not in expected):
        return NOT_A_RULE
    if expected == {"WORD"}:
        return "expected a file's name in quotes", 'as in %include "lexicon.pcfg"'
    if "NAME" in expected and "WORD" not in expected:
        return "expected a category", "as in %start S, or S/NP"
    if "BAR" not in expected:
        return "expected the end of the line", "put each statement on a line of its own"
    if not rest.strip() or rest.startswith("#"):
        return "a ( on this line has no closing )", "to go on with the next line, end this one in \\"
    if "WORD" not in expected and "WEIGHT" in expected:
        return _MISPLACED_NAME
    if "WORD" not in expected:
        return "text after a weight", "a weight ends its alternative; to weigh a symbol, write (Adj [0.3])*"
    return _explain_sign(rest)


def _explain_sign(rest: str) -> tuple[str, str]:
    if rest.startswith("{"):
        return _MISPLACED_NAME
    if re.match(ARROW, rest):
        return SECOND_ARROW
    if re.match(r"\?\w", rest):
        return "a variable is not supported as a category", "it may be a feature's value, or follow a slash"
    if rest[0] in "?*+":
        return f"this {rest[0]} follows no symbol or group", "an operator touches its symbol, as in Adj*; quote a word"
    if rest[0] in "'\"‘’“”„":
        return UNMATCHED_QUOTES, "inside it, write a quote as \\'"
    return {
        "/": ("this pattern has no closing /", "a pattern holds no space, and a slash in it is \\/"),
        ")": ("this ) has no opening (", "if it is a word, quote it"),
        "[": ("this weight has no closing ]", WEIGHT_HINT),
        "]": ("this ] has no opening [", WEIGHT_HINT),
    }.get(rest[0], (f"a rule cannot hold {rest[0]!r} here", "put only spaces between symbols; quote a word"))
