"""Reads .rules text into a Program. The notation itself is in rules.lark."""

import re
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar, cast

from lark import Lark, Token, Transformer_NonRecursive, Tree, v_args
from lark.exceptions import VisitError

from deduce.errors import Diagnostic, SourceError, did_you_mean
from deduce.model.symbols import LARGEST_NUMBER
from deduce.model.weights import Weight, read_signed_weight
from deduce.rules.syntax import Atom, Comparison, Constant, Program, Rule, Structure, Term, Variable
from deduce.support.source import Source

T = TypeVar("T")

_TERMINALS = {
    "NAME": "a relation",
    "VARIABLE": "a variable",
    "STRING": 'a "string"',
    "INTEGER": "an integer",
    "WEIGHT": "a weight",
    "COMPARATOR": "a comparison",
    "_PLUS_EQUALS": "'+='",
    "_STAR": "'*'",
    "_IF": "'if'",
    "_COMMA": "','",
    "_CLOSE": "')'",
    "_DOT": "'.'",
}
_DIRECTIVES = ("%tree", "%facts", "%array", "%arc", "%tag", "%sum")
_NO_IMPORTS = "a rule file reads no other, so copy the rules into it; give facts with --facts."
_INSTEAD_OF_DIRECTIVE = {
    **dict.fromkeys(("%import", "%include", "%extends", "%use", "%load", "%require"), _NO_IMPORTS),
    "%semiring": "choose the semiring with --semiring.",
    "%start": "choose the start symbol with --start, or in the grammar.",
}
# Dyna's other ways to aggregate. Here the semiring decides that, for all the rules.
_INSTEAD_OF_AGGREGATOR = {
    "min=": "write +=, with --semiring min-plus; a * between factors then adds them",
    "max=": "write +=; the semiring viterbi takes the greatest product, and max-plus the greatest sum",
    "|=": "write +=, with --semiring boolean",
    "&=": "write one rule with +=, and join its factors with *",
    "*=": "write one rule with +=, and join its factors with *",
    ":=": "write +=, and give the item only one value",
}
_AGGREGATOR = re.compile(r'(?:[^"#%]|"(?:\\.|[^"\\])*+")*?(\b(?:min|max)=|[|&*:]=)')
_DEEPEST_TERM = 100


def read_program(text: str, file: str, masked: str | None = None) -> Program:
    """`masked` is read in place of the text, from which it has some statements blanked out."""
    return cast(Program, _read(text, file, "start", masked))


def read_query(text: str) -> Rule:
    """A pattern, as the head of a rule with no body."""
    return cast(Rule, _read(text, "<pattern>", "query"))


def _read(text: str, file: str, start: str, masked: str | None = None) -> object:
    source = Source(text, file, "save the file as UTF-8")
    try:
        return _Builder(source).transform(
            source.parse(_parser(start), _explain if start == "start" else _explain_pattern, masked)
        )
    except VisitError as error:
        raise error.orig_exc from None
    except SourceError as error:
        # Such a line has other faults too, as constants with no quotes, but this one says most.
        place = error.diagnostics[0].place
        if start != "start" or "::=" in place.line_text or not (found := _AGGREGATOR.match(place.line_text)):
            raise
        place = source.place_at(place.line, found.start(1) + 1, len(found[1]))
        raise SourceError(Diagnostic(place, f"{found[1]} is not read", _INSTEAD_OF_AGGREGATOR[found[1]])) from None


@cache
def _parser(start: str) -> Lark:
    return Lark.open_from_package("deduce.rules", "rules.lark", parser="lalr", start=start)


def _explain(expected: set[str], rest: str) -> tuple[str, str]:
    if (word := re.match(r"%\s*\w+:?", rest)) and word[0] not in _DIRECTIVES:
        guess = _INSTEAD_OF_DIRECTIVE.get(word[0].rstrip(":")) or did_you_mean(word[0], _DIRECTIVES)
        guess = guess or "the directives are " + ", ".join(_DIRECTIVES) + "."
        return f"unknown directive {word[0]}", f"{guess} If this is a comment, open it with # or %%"
    *others, last = [text for name, text in _TERMINALS.items() if name in expected] or ["a rule"]
    message = f"expected {', '.join(others)} or {last}" if others else f"expected {last}"
    if "_CLOSE" in expected and rest.startswith(("+", "-")):
        return message, "do arithmetic in a side condition: if J = I + 1"
    if expected == {"_OPEN"}:
        return "a name here must open a term", 'variables start with a capital, and strings take "double quotes"'
    if "STRING" in expected and "_NOT" not in expected:
        return message, 'variables start with a capital, and strings take "double quotes"'
    if "_STAR" in expected and rest.startswith(","):
        return message, "factors are joined by *, and side conditions follow if"
    if rest.startswith((":-", "<-", "= ")) and "_PLUS_EQUALS" in expected:
        return message, "a head is followed by +=, or by if"
    if "_DOT" in expected:
        return message, "each rule ends with a full stop"
    return message, "a rule reads: head(X) += factor(X, Y) * factor(Y) if condition(X)."


def _explain_pattern(expected: set[str], rest: str) -> tuple[str, str]:
    return _explain(expected, rest)[0], 'write one item, such as phrase("NP", 0, 2); strings take "double quotes"'


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, object]):
    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self._structures: list[Structure] = []  # of the statement that is being built
        self._depths: dict[Term, int] = {}

    def start(self, *statements: Rule | tuple[str, Any]) -> Program:
        rules = tuple(s for s in statements if isinstance(s, Rule))
        trees, declared, arrays, arcs, tags, sums = (
            tuple(s[1] for s in statements if isinstance(s, tuple) and s[0] == directive) for directive in _DIRECTIVES
        )
        end = self.source.place_at(self.source.text.rstrip().count("\n") + 1)
        return Program(rules, trees, end, declared, arrays, arcs, tags, sums)

    def query(self, pattern: Atom) -> Rule:
        return self.rule(None, pattern, None, None)

    def tree(self, pattern: Atom) -> tuple[str, Atom]:
        return self._directive("%tree", pattern)

    def declaration(self, pattern: Atom) -> tuple[str, Atom]:
        return self._directive("%facts", pattern)

    def array(self, pattern: Atom) -> tuple[str, Atom]:
        return self._directive("%array", pattern)

    def arc(self, pattern: Atom) -> tuple[str, Atom]:
        return self._directive("%arc", pattern)

    def tag(self, pattern: Atom) -> tuple[str, Atom]:
        return self._directive("%tag", pattern)

    def total(self, *parts: Atom | Token | None) -> tuple[str, tuple[Atom, ...]]:
        for part in parts:
            if isinstance(part, Token) and not re.fullmatch(r"[+=]|1(\.0+)?", part):
                raise self.source.error(part, "a %sum line adds facts up to 1", "write: %sum move(T, _) + stop(T) = 1")
        return self._directive("%sum", tuple(part for part in parts if isinstance(part, Atom)))

    def _directive(self, name: str, pattern: T) -> tuple[str, T]:
        if self._structures:
            raise SourceError(Diagnostic(self._structures[0].atom.place, "this line takes no terms", "use a variable"))
        return name, pattern

    def term(self, functor: Token, *arguments: Term) -> Variable:
        variable = Variable(f"_@{functor.start_pos}", self.source.place(functor))
        self._depths[variable] = 1 + max(self._depths.get(argument, 0) for argument in arguments)
        if self._depths[variable] > _DEEPEST_TERM:
            raise self.source.error(functor, f"a written term may be nested at most {_DEEPEST_TERM} deep")
        self._structures.append(Structure(variable, self.atom(functor, *arguments)))
        return variable

    def rule(self, name: Token | None, head: Atom, product: Tree[Any] | None, side: Tree[Any] | None) -> Rule:
        factors = product.children if product else []
        conditions = side.children if side else []
        structures, self._structures = tuple(self._structures), []
        return Rule(
            None if name is None else str(name),
            head,
            weights=tuple(f for f in factors if isinstance(f, Weight)),
            factors=tuple(f for f in factors if isinstance(f, Atom)),
            conditions=tuple(c for c in conditions if isinstance(c, Atom)),
            negations=tuple(cast(Atom, c.children[0]) for c in conditions if isinstance(c, Tree)),
            comparisons=tuple(c for c in conditions if isinstance(c, Comparison)),
            structures=structures,
        )

    def atom(self, name: Token, *arguments: Term) -> Atom:
        return Atom(str(name), arguments, self.source.place(name))

    def comparison(self, left: list[Any] | Variable, operator: Token, right: list[Any] | Variable) -> Comparison:
        left, right = ([(1, side)] if isinstance(side, Variable) else side for side in (left, right))
        terms = (*left, *((-sign, term) for sign, term in right))
        return Comparison(str(operator), terms, self.source.place(operator))

    def sum(self, *parts: Token | Term) -> list[tuple[int, Term]]:
        before = zip((None, *parts), parts, strict=False)
        return [(-1 if sign == "-" else 1, term) for sign, term in before if not isinstance(term, Token)]

    def weight(self, token: Token) -> Weight:
        try:
            return Weight(read_signed_weight(token), self.source.place(token))
        except ValueError as error:
            raise self.source.error(token, str(error), "write a weight such as 0.25 or 1/4") from None

    def variable(self, token: Token) -> Variable:
        name = f"_@{token.start_pos}" if token == "_" else str(token)
        return Variable(name, self.source.place(token))

    def integer(self, token: Token) -> Constant:
        if Decimal(token) > LARGEST_NUMBER:
            raise self.source.error(token, "this integer is too large", f"the limit is {LARGEST_NUMBER:,}")
        return Constant(int(Decimal(token)), self.source.place(token))

    def negative(self, minus: Token, token: Token) -> Constant:
        return Constant(-int(self.integer(token).value), self.source.place(minus))

    def string(self, token: Token) -> Constant:
        text = re.sub(r'\\(["\\])', r"\1", self.source.checked(token)[1:-1])
        return Constant(text, self.source.place(token))
