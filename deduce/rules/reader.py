"""Reads .rules text into a Program. The notation itself is in rules.lark."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

from lark import Lark, Token, Transformer_NonRecursive, Tree, v_args
from lark.exceptions import VisitError

from deduce.errors import Diagnostic, Place, SourceError, did_you_mean
from deduce.model.symbols import LARGEST_NUMBER
from deduce.model.weights import Weight, read_signed_weight
from deduce.rules.syntax import CONS, NIL, Atom, Comparison, Constant, Program, Rule, Structure, Sum, Term, Variable
from deduce.support.lazy import lazy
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
    "_RIGHT_BRACKET": "']'",
    "_DOT": "'.'",
}
_DIRECTIVES = ("%tree", "%facts", "%array", "%arc", "%tag", "%sum", "%index", "%include", "%param")
_NO_IMPORTS = 'write %include "cky", with a shipped name or a path in quotes; give facts with --facts.'
_INSTEAD_OF_DIRECTIVE = {
    **dict.fromkeys(("%import", "%include", "%extends", "%use", "%load", "%require"), _NO_IMPORTS),
    **dict.fromkeys(("%const", "%constant", "%define", "%let", "%set"), "write %param width = 8."),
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
_LARGEST_COEFFICIENT = 1_000_000  # so that no sum in a test can overflow
_ONLY_A_NUMBER = "a weight is a number or a %param, and not an expression"
_INSTEAD_OF_EXPRESSION = "work it out, or give a fact for each case; only * joins weights"


class ParsedFile:
    """A file whose syntax is sound. Its rules can be built once the parameters of all the files are known."""

    def __init__(self, text: str, file: str, masked: str | None = None) -> None:
        """`masked` is read in place of the text, from which it has some statements blanked out."""
        self._source = source = _source(text, file)
        self._tree = _parsed(source, masked)
        self.end = source.place_at(source.text.rstrip().count("\n") + 1)
        self.includes: list[Place] = []
        self.params: dict[str, Weight] = {}  # their defaults
        self.indexes: set[str] = set()
        for statement in self._tree.children:
            if statement.data == "include":
                self.includes.append(source.place(statement.children[0]))
            elif statement.data == "index":
                self.indexes.add(str(statement.children[0].children[0]))
            elif statement.data == "param":
                name, default = statement.children
                if name in self.params:
                    raise source.error(name, f"the parameter {name} has a default already", "remove one of the two")
                self.params[str(name)] = Weight(_number(source, default), source.place(name))

    def program(self, params: Mapping[str, Weight], indexes: Collection[str]) -> Program:
        with _own_errors():
            statements = _Builder(self._source, params, indexes).transform(self._tree).children
        rules = tuple(s for s in statements if isinstance(s, Rule))
        trees, declared, arrays, arcs, tags, sums, own_indexes = (
            tuple(s[1] for s in statements if isinstance(s, tuple) and s[0] == name) for name in _DIRECTIVES[:-2]
        )
        return Program(rules, trees, self.end, declared, arrays, arcs, tags, sums, own_indexes, tuple(params))


def read_program(text: str, file: str, masked: str | None = None) -> Program:
    """Reads a file that can include no other and has no parameters, as a file of facts is."""
    parsed = ParsedFile(text, file, masked)
    for place in *parsed.includes, *(default.place for default in parsed.params.values()):
        raise SourceError(Diagnostic(place, "a file of facts holds only facts", "move this to the rules"))
    return parsed.program({}, ())


def read_query(text: str) -> Rule:
    """A pattern, as the head of a rule with no body."""
    source = _source(text, "<pattern>")
    with _own_errors():
        return cast(Rule, _Builder(source, {}, ()).transform(source.parse(_parser("query"), _explain_pattern)))


def _source(text: str, file: str) -> Source:
    return Source(text, file, "save the file as UTF-8")


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except VisitError as error:
        raise error.orig_exc from None


def _parsed(source: Source, masked: str | None) -> Any:
    try:
        return source.parse(_parser("start"), _explain, masked)
    except SourceError as error:
        # Such a line has other faults too, as constants with no quotes, but this one says most.
        place = error.diagnostics[0].place
        if "::=" in place.line_text or not (found := _AGGREGATOR.match(place.line_text)):
            raise
        place = source.place_at(place.line, found.start(1) + 1, len(found[1]))
        raise SourceError(Diagnostic(place, f"{found[1]} is not read", _INSTEAD_OF_AGGREGATOR[found[1]])) from None


def _number(source: Source, token: Token) -> Decimal:
    try:
        return read_signed_weight(token)
    except ValueError as error:
        raise source.error(token, str(error), "write a weight such as 0.25 or 1/4") from None


@cache
def _parser(start: str) -> Lark:
    return Lark.open_from_package("deduce.rules", "rules.lark", parser="lalr", start=start)


def _explain(expected: set[str], rest: str) -> tuple[str, str]:
    if (word := re.match(r"%\s*\w+:?", rest)) and (word[0] not in _DIRECTIVES or word[0] == "%include"):
        guess = _INSTEAD_OF_DIRECTIVE.get(word[0].rstrip(":")) or did_you_mean(word[0], _DIRECTIVES)
        guess = guess or "the directives are " + ", ".join(_DIRECTIVES) + "."
        message = "%include needs a name in quotes" if word[0] == "%include" else f"unknown directive {word[0]}"
        return message, f"{guess} If this is a comment, open it with # or %%"
    if expected == {"_EQUALS"} or expected == {"WEIGHT"}:
        return "a parameter needs a default, which is an integer or a weight", "write: %param width = 8"
    return _refusal(expected, rest) or _expectation(expected, rest)


def _refusal(expected: set[str], rest: str) -> tuple[str, str] | None:
    """Names what other languages have and this one lacks."""
    follows_factor = {"_STAR", "_IF"} <= expected
    if re.match(r"or\b|;\s*[^\s#%]|\|\|", rest) and ("_DOT" in expected or "COMPARATOR" in expected):
        return "a rule has no or", "write a rule for each alternative, and see that no case fits both"
    if follows_factor and re.match(r"\+(?!=)", rest):
        return "+ cannot join factors", "write a rule for each summand; rules with the same head are added"
    if (follows_factor and rest.startswith(("-", "/", "^"))) or ("WEIGHT" in expected and re.match(r"[(*A-Z]", rest)):
        return _ONLY_A_NUMBER, _INSTEAD_OF_EXPRESSION
    if "SIGN" in expected and rest.startswith(("/", "^")):
        return "arithmetic has only +, - and multiplication by a constant", "for K = I / 2, write 2 * K = I"
    return None


def _expectation(expected: set[str], rest: str) -> tuple[str, str]:
    if "SIGN" in expected:  # arithmetic could go on, which is seldom what was meant
        expected = expected - {"_STAR"}
    *others, last = [text for name, text in _TERMINALS.items() if name in expected] or ["a rule"]
    message = f"expected {', '.join(others)} or {last}" if others else f"expected {last}"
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


class _Arithmetic(NamedTuple):
    """A sum that is not just one term."""

    terms: Sum
    place: Place


_Operand = Term | _Arithmetic


def _terms_of(operand: _Operand, times: int = 1) -> Sum:
    terms = operand.terms if isinstance(operand, _Arithmetic) else ((1, operand),)
    return tuple((times * coefficient, term) for coefficient, term in terms)


def _value_of(operand: _Operand) -> int | None:
    """Works out a sum that has only integers."""
    terms = _terms_of(operand)
    values = [c * term.value for c, term in terms if isinstance(term, Constant) and isinstance(term.value, int)]
    return sum(values) if len(values) == len(terms) else None


def _spelling(operand: _Operand) -> tuple[object, ...]:
    return tuple((c, term.value if isinstance(term, Constant) else term) for c, term in _terms_of(operand))


def _constant(value: int | Decimal, place: Place) -> Constant:
    if not -LARGEST_NUMBER <= value <= LARGEST_NUMBER:
        raise SourceError(Diagnostic(place, "this integer is too large", f"the limit is {LARGEST_NUMBER:,}"))
    return Constant(int(value), place)


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, Any]):
    """A variable of its own stands for each term, and for arithmetic in an argument."""

    def __init__(self, source: Source, params: Mapping[str, Weight], indexes: Collection[str]) -> None:
        super().__init__()
        self.source = source
        self._params = params
        self._indexes = indexes
        self._depths: dict[Term, int] = {}
        # Of the statement that is being built:
        self._structures: list[Structure] = []
        self._definitions: list[Comparison] = []
        self._new_names: set[str] = set()
        self._entries: dict[tuple[object, ...], str] = {}

    def query(self, pattern: Atom) -> Rule:
        return self.rule(None, pattern, None, None)

    def tree(self, pattern: Atom) -> tuple[str, Atom]:
        return self._directive("%tree", pattern)

    def declaration(self, pattern: Atom) -> tuple[str, Atom]:
        return self._directive("%facts", pattern)

    def array(self, pattern: Atom) -> tuple[str, Atom]:
        return self._directive("%array", pattern)

    def index(self, pattern: Atom) -> tuple[str, Atom]:
        return self._directive("%index", pattern)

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
        if self._definitions:
            raise SourceError(Diagnostic(self._definitions[0].place, "this line takes no arithmetic", "use a variable"))
        return name, pattern

    def term(self, functor: Token, *arguments: _Operand) -> Variable:
        atom = self.atom(functor, *arguments)
        if functor in self._indexes:
            # One variable serves for all mentions of an entry, so that a test on one holds of the others.
            entry = atom.relation, *map(_spelling, arguments)
            if entry not in self._entries:
                self._entries[entry] = self._new_variable(functor[0].upper() + functor[1:], atom.place).name
            return self._standing_for(atom, Variable(self._entries[entry], atom.place))
        return self._standing_for(atom, Variable(f"_@{functor.start_pos}", atom.place))

    def sequence(self, bracket: Token, *parts: _Operand | Token) -> Term:
        place = self.source.place(bracket)

        def link(functor: str, *arguments: Term) -> Variable:
            variable = Variable(f"_@{bracket.start_pos}.{len(self._structures)}", place)
            return self._standing_for(Atom(functor, arguments, place), variable)

        elements = [self._argument(part) for part in parts if not isinstance(part, Token)]
        rest = elements.pop() if len(elements) < len(parts) else link(NIL)
        for element in reversed(elements):
            rest = link(CONS, element, rest)
        return rest

    def _standing_for(self, atom: Atom, variable: Variable) -> Variable:
        self._depths[variable] = 1 + max((self._depths.get(argument, 0) for argument in atom.arguments), default=-1)
        if self._depths[variable] > _DEEPEST_TERM:
            raise SourceError(Diagnostic(atom.place, f"a written term may be nested at most {_DEEPEST_TERM} deep"))
        self._structures.append(Structure(variable, atom))
        return variable

    def name(self, token: Token) -> Term:
        if token in self._indexes:
            return self.term(token)
        if token not in self._params:
            hint = did_you_mean(token, self._params)
            hint = hint or 'variables start with a capital, strings take "double quotes", and a parameter needs %param'
            raise self.source.error(token, f"there is no parameter {token}", hint)
        if (number := self._params[token].number) != number.to_integral_value():
            raise self.source.error(token, f"an integer is needed here, but {token} is {number}")
        return _constant(number, self.source.place(token))

    def rule(self, name: Token | None, head: Atom, product: Tree[Any] | None, side: Tree[Any] | None) -> Rule:
        factors = [self._as_factor(factor) for factor in product.children] if product else []
        conditions = side.children if side else []
        if head.relation in self._params and not head.arguments:
            message = f"{head.relation} is a parameter, so no rule or fact may define it"
            raise SourceError(Diagnostic(head.place, message, "choose another name"))
        structures, definitions = tuple(self._structures), self._definitions
        self._structures, self._definitions, self._new_names, self._entries = [], [], set(), {}
        return Rule(
            None if name is None else str(name),
            head,
            weights=tuple(f for f in factors if isinstance(f, Weight)),
            factors=tuple(f for f in factors if isinstance(f, Atom)),
            conditions=tuple(c for c in conditions if isinstance(c, Atom)),
            negations=tuple(cast(Atom, c.children[0]) for c in conditions if isinstance(c, Tree)),
            comparisons=(*definitions, *(c for c in conditions if isinstance(c, Comparison))),
            structures=structures,
        )

    def _as_factor(self, factor: Any) -> Any:
        if isinstance(factor, Atom) and factor.relation in self._params and not factor.arguments:
            return Weight(self._params[factor.relation].number, factor.place)
        return factor

    def atom(self, name: Token, *arguments: _Operand) -> Atom:
        return Atom(str(name), tuple(map(self._argument, arguments)), self.source.place(name))

    def _argument(self, operand: _Operand) -> Term:
        if not isinstance(operand, _Arithmetic):
            return operand
        if (value := _value_of(operand)) is not None:
            return _constant(value, operand.place)
        stems = (term.shown for _, term in operand.terms if isinstance(term, Variable) and not term.anonymous)
        variable = self._new_variable(next(stems, "X"), operand.place)
        self._definitions.append(Comparison("=", ((1, variable), *_terms_of(operand, -1)), operand.place, variable))
        return variable

    def _new_variable(self, name: str, place: Place) -> Variable:
        """Gives it a name that can be shown, as T' for T + 1. The schedule takes small letters for its own."""
        name = name if "A" <= name[0] <= "Z" else "X"
        while name in self._written_names or name in self._new_names:
            name += "'"
        self._new_names.add(name)
        return Variable(name, place)

    @lazy
    def _written_names(self) -> set[str]:
        return set(re.findall(r"\b[A-Z]\w*'*", re.sub(r"(?m)^\s*[#%].*", "", self.source.text)))

    def comparison(self, left: _Operand, operator: Token, right: _Operand) -> Comparison:
        return Comparison(str(operator), (*_terms_of(left), *_terms_of(right, -1)), self.source.place(operator))

    def sum(self, *parts: Token | _Operand) -> _Arithmetic:
        terms: Sum = ()
        for sign, part in zip((None, *parts), parts, strict=False):
            if not isinstance(part, Token):
                terms += _terms_of(part, -1 if sign == "-" else 1)
        return _Arithmetic(terms, self.source.place(parts[0]) if isinstance(parts[0], Token) else parts[0].place)

    def multiple(self, *parts: _Operand) -> _Operand:
        values = list(map(_value_of, parts))
        times = math.prod(value for value in values if value is not None)
        unknown = [part for part, value in zip(parts, values, strict=True) if value is None]
        if not unknown:
            return _constant(times, parts[0].place)
        if len(unknown) > 1:
            hint = "one side of * must be an integer or a parameter; for a table of products, use facts or %index"
            raise SourceError(Diagnostic(unknown[1].place, "two variables cannot be multiplied", hint))
        terms = _terms_of(unknown[0], times)
        if any(abs(coefficient) > _LARGEST_COEFFICIENT for coefficient, _ in terms):
            message = f"a variable may be multiplied by at most {_LARGEST_COEFFICIENT:,}"
            raise SourceError(Diagnostic(parts[0].place, message))
        return _Arithmetic(terms, parts[0].place)

    def weight(self, token: Token) -> Weight:
        return Weight(_number(self.source, token), self.source.place(token))

    def variable(self, token: Token) -> Variable:
        name = f"_@{token.start_pos}" if token == "_" else str(token)
        return Variable(name, self.source.place(token))

    def integer(self, token: Token) -> Constant:
        return _constant(Decimal(token), self.source.place(token))

    def string(self, token: Token) -> Constant:
        text = re.sub(r'\\(["\\])', r"\1", self.source.checked(token)[1:-1])
        return Constant(text, self.source.place(token))
