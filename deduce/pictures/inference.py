"""A deduction system as inference rules: factors above the line, the head below, side conditions beside it."""

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from deduce.errors import Place
from deduce.model.symbols import as_written
from deduce.pictures.latex import escaped
from deduce.pictures.notebook import html_text
from deduce.rules.syntax import CONS, NIL, Atom, Comparison, Constant, Program, Rule, Term, term_text

_MOST_DIGITS = 15


class _Notation(NamedTuple):
    """`rule` takes the name, the factors, the head and the side conditions."""

    name: Callable[[str], str]
    variable: Callable[[str], str]
    literal: Callable[[str], str]
    signs: Mapping[str, str]
    rule: Callable[[str, list[str], str, str], str]


def _latex_rule(name: str, factors: list[str], head: str, conditions: str) -> str:
    above = r" \quad ".join(factors)
    label, side = name and rf"\textsc{{{escaped(name)}}}\quad ", conditions and rf" \quad {conditions}"
    return rf"\[ {label}\frac{{{above}}}{{{head}}}{side} \]"


def _latex_variable(name: str) -> str:
    stem = name.rstrip("'")
    return (stem if len(stem) == 1 and "A" <= stem <= "Z" else rf"\textit{{{escaped(stem)}}}") + name[len(stem) :]


def _html_rule(name: str, factors: list[str], head: str, conditions: str) -> str:
    return (
        '<div style="display: flex; align-items: center; gap: 1em; margin: 0.8em 0; font: 1.15em serif">'
        f'<span style="font-variant: small-caps; min-width: 6em; text-align: right">{html_text(name)}</span>'
        f'<div style="text-align: center"><div>{"&emsp;".join(factors) or "&nbsp;"}</div>'
        f'<div style="border-top: 1px solid">{head}</div></div><span>{conditions}</span></div>'
    )


_LATEX = _Notation(
    lambda name: rf"\textrm{{{escaped(name)}}}",
    _latex_variable,
    lambda text: rf"\texttt{{{escaped(text)}}}" if text.startswith('"') else rf"\textrm{{{text}}}".replace("-", "$-$"),
    {"*": r"\cdot", "!=": r"\neq", "<=": r"\leq", ">=": r"\geq", "not": r"\neg ", ",": r",\; "},
    _latex_rule,
)
_HTML = _Notation(
    html_text,
    lambda name: f"<i>{html_text(name)}</i>",
    html_text,
    {"*": "·", "!=": "≠", "<=": "≤", ">=": "≥", "<": "&lt;", ">": "&gt;", "-": "−", "not": "¬", ",": ", "},
    _html_rule,
)


def rules_latex(program: Program) -> str:
    return "\n".join(_Typesetter(rule, _LATEX).text() for rule in program.rules)


def rules_html(program: Program) -> str:
    return f"<div>{''.join(_Typesetter(rule, _HTML).text() for rule in program.rules)}</div>"


class _Typesetter:
    def __init__(self, rule: Rule, notation: _Notation) -> None:
        self._rule, self._notation = rule, notation
        self._structures = {structure.variable: structure.atom for structure in rule.structures}
        self._sums = {own.defines: own.definition for own in rule.comparisons if own.defines}

    def text(self) -> str:
        rule, notation = self._rule, self._notation
        factors = [*(notation.literal(_weight_text(w.number)) for w in rule.weights), *map(self._atom, rule.factors)]
        side = [
            *((_order(atom.place), self._atom(atom)) for atom in rule.conditions),
            *((_order(atom.place), notation.signs["not"] + self._atom(atom)) for atom in rule.negations),
            *(
                (_order(comparison.place), self._comparison(comparison))
                for comparison in rule.comparisons
                if not comparison.defines
            ),
        ]
        conditions = notation.signs[","].join(text for _, text in sorted(side))
        return notation.rule(rule.name or "", factors, self._atom(rule.head), conditions)

    def _atom(self, atom: Atom) -> str:
        arguments = ", ".join(map(self._term, atom.arguments))
        return self._notation.name(atom.relation) + (arguments and f"({arguments})")

    def _term(self, term: Term) -> str:
        if isinstance(term, Constant):
            return self._notation.literal(as_written(term.value))
        if term in self._sums:
            return self._sum(self._sums[term])
        if (atom := self._structures.get(term)) is None:
            return self._notation.variable(term.shown)
        if atom.relation in (CONS, NIL):
            return term_text(atom.relation, list(map(self._term, atom.arguments)))
        return self._atom(atom)

    def _comparison(self, comparison: Comparison) -> str:
        """The reader moves every term to the left. Their places tell which were on the right."""
        left = [(sign, term) for sign, term in comparison.terms if _order(term.place) < _order(comparison.place)]
        right = [(-sign, term) for sign, term in comparison.terms[len(left) :]]
        return f"{self._sum(left)} {self._sign(comparison.operator)} {self._sum(right)}"

    def _sum(self, terms: Iterable[tuple[int, Term]]) -> str:
        parts = []
        for times, term in terms:
            multiplier = "" if abs(times) == 1 else f"{abs(times)} {self._sign('*')} "
            parts.append(f"{self._sign('+' if times >= 0 else '-')} {multiplier}{self._term(term)}")
        return " ".join(parts).removeprefix("+ ")

    def _sign(self, sign: str) -> str:
        return self._notation.signs.get(sign, sign)


def _order(place: Place) -> tuple[int, int]:
    return place.line, place.column


def _weight_text(weight: Decimal) -> str:
    """A weight with endless digits was written as a fraction."""
    if len(weight.as_tuple().digits) > _MOST_DIGITS and abs(weight.adjusted()) < _MOST_DIGITS:
        fraction = Fraction(weight).limit_denominator()
        if float(fraction) == float(weight):
            return str(fraction)
    return f"{weight:.{_MOST_DIGITS}g}"
