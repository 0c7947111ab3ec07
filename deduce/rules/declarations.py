"""What the lines `%arc`, `%tag` and `%sum` mean, and their checks. The names of their variables carry the meaning."""

from collections.abc import Iterator
from itertools import combinations

from deduce.errors import Diagnostic
from deduce.rules.arities import written_name
from deduce.rules.clauses import WordColumn
from deduce.rules.inputs import INPUTS, SYMBOL_KINDS, Kind
from deduce.rules.kinds import Kinds
from deduce.rules.syntax import Atom, Constant, Program, Variable

_ARC_HINT = "write it as %arc link(Head, Dependent), where each is the position at a word's end, and 0 is the root"
_TAG_HINT = "write it as %tag tagged(Tag, Start, End), with Start, End or both"


def named_columns(pattern: Atom) -> list[int]:
    return [
        column for column, term in enumerate(pattern.arguments) if isinstance(term, Variable) and not term.anonymous
    ]


def given_names(pattern: Atom) -> dict[str, int]:
    """The column of each named variable."""
    terms = enumerate(pattern.arguments)
    return {term.name: column for column, term in terms if isinstance(term, Variable) and not term.anonymous}


def word_columns(pattern: Atom, is_arc: bool) -> tuple[WordColumn | None, WordColumn | None]:
    """Finds an arc's head and its dependent, or a tag's first word and its last."""
    names = given_names(pattern)

    def find(*choices: str) -> WordColumn | None:
        return next((WordColumn(names[name], name.endswith("Start")) for name in choices if name in names), None)

    if is_arc:
        return find("Head", "HeadStart"), find("Dependent", "DependentStart")
    return find("Start", "End"), find("End", "Start")


def check_marks(program: Program, kinds: Kinds) -> Iterator[Diagnostic]:
    factors = {atom.relation for rule in program.rules for atom in rule.factors}
    for is_arc, pattern in [*((True, arc) for arc in program.arcs), *((False, tag) for tag in program.tags)]:
        name, (first, last) = _shown(pattern), word_columns(pattern, is_arc)
        what, hint = ("an arc", _ARC_HINT) if is_arc else ("a tag", _TAG_HINT)
        if pattern.relation in INPUTS:
            yield Diagnostic(
                pattern.place, f"{name} is an input, so it cannot be {what}", "name a relation of your own"
            )
        elif pattern.relation not in factors:
            message = f"{name} is no rule's factor, so no proof would have {what}"
            yield Diagnostic(pattern.place, message, "name a relation that follows a +=")
        elif last is None:
            yield Diagnostic(pattern.place, f"{what} needs {'a Dependent' if is_arc else 'a Start or an End'}", hint)
        elif is_arc and first is None and _has_stray_position(pattern, last, kinds):
            yield Diagnostic(pattern.place, "an arc needs a Head, or else _ for its other positions", hint)
        else:
            for column in sorted({word.column for word in (first, last) if word}):
                term, held = pattern.arguments[column], kinds.of_column(pattern.relation, column)
                if kind := next((kind for kind in SYMBOL_KINDS if kind in held), None):
                    message = f"{what} needs a word's position here, but {name} has {kind.value}"
                    yield Diagnostic(term.place, message, "name an item that has the positions")


def _has_stray_position(pattern: Atom, dependent: WordColumn, kinds: Kinds) -> bool:
    """Whether what would pass for an arc from the root has a named position, which may be a misspelt Head."""
    others = (column for column in named_columns(pattern) if column != dependent.column)
    return any(Kind.POSITION in kinds.of_column(pattern.relation, column) for column in others)


def check_sums(program: Program) -> Iterator[Diagnostic]:
    derived = {rule.head.relation for rule in program.rules if not rule.is_fact}
    for line in program.sums:
        for pattern in line:
            if pattern.relation in derived or pattern.relation in INPUTS:
                cause = "rules define" if pattern.relation in derived else "the input gives"
                message = f"%sum is for facts and arrays, but {cause} {_shown(pattern)}"
                yield Diagnostic(pattern.place, message, "name a relation that has only facts")
            elif len(given_names(pattern)) < len(named_columns(pattern)):
                yield Diagnostic(pattern.place, "a variable is repeated in this pattern", "give each column its own")
            elif given_names(pattern).keys() != given_names(line[0]).keys():
                message = "the patterns of a %sum line must have the same variables"
                yield Diagnostic(pattern.place, message, "write _ for each argument that is summed over")
        if len(line) == 1 and not any(isinstance(t, Variable) and t.anonymous for t in line[0].arguments):
            message = "this sums over nothing, so each fact would weigh 1"
            yield Diagnostic(line[0].place, message, "write _ for each argument that is summed over")
    for one, other in combinations([pattern for line in program.sums for pattern in line], 2):
        if one.relation == other.relation and not _are_apart(one, other):
            message = f"a fact of {_shown(other)} could be in two sums"
            yield Diagnostic(other.place, message, f"line {one.place.line} has the other")


def _are_apart(one: Atom, other: Atom) -> bool:
    pairs = zip(one.arguments, other.arguments, strict=True)
    return any(isinstance(a, Constant) and isinstance(b, Constant) and a.value != b.value for a, b in pairs)


def _shown(pattern: Atom) -> str:
    return written_name(pattern.relation)
