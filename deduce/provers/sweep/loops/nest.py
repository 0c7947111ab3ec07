"""The nest: a small language of loops, between a schedule and machine code.

*Scopes* enclose one another. They bind variables, and gather a running product of the entries that they take.
*Statements* stand inside scopes and do something with that product. A nest says nothing of the arithmetic.
"""

from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from deduce.schedule.equations import Access, Equation, Tensor, Use, tests_text
from deduce.schedule.forms import Form

Bounds = tuple[tuple[Form, ...], ...]


@frozen
class For:
    """Runs through a range. Each group of bounds gives its tightest, and the widest of the groups counts."""

    name: str
    firsts: Bounds
    lasts: Bounds
    is_reversed: bool = False
    is_spread: bool = False  # several turns run at once, one in each lane
    along: tuple[Access, ...] = ()  # entries whose rows it runs along, and outside which it has nothing to do


@frozen
class Each:
    """Runs through the entries of a list that agree with the known indexes, and takes their weights."""

    access: Access
    key: int | None  # the axis by which they are looked up
    binds: tuple[int, ...]  # the axes that give a variable its value


@frozen
class Let:
    name: str
    value: Form


@frozen
class Look:
    """Gives a variable the entry of an index array, and goes on if that passes the tests."""

    name: str
    access: Access
    tests: tuple[Form, ...]
    unequal: tuple[Form, ...]

    @property
    def general(self) -> "Look":
        """The same lookup at any one place, whatever its variable is called."""
        renamed = {self.name: Form.of("%entry")}
        access = Access(self.access.tensor, (Form.of("%place"), self.access.at[-1].replace(renamed)))
        return Look("%entry", access, tuple(test.replace(renamed) for test in self.tests), self.unequal)


@frozen
class If:
    tests: tuple[Form, ...]
    unequal: tuple[Form, ...] = ()


@frozen
class Take:
    """Multiplies the running product by an entry."""

    access: Access
    within: tuple[Form, ...] = ()  # under `not`: the tests without which there is no such entry
    skips: bool = False  # what it encloses, if the product is absent


Scope = For | Each | Let | Look | If | Take


@frozen
class Term:
    """The sum of the running product over some scopes."""

    rule: str
    scopes: tuple[Scope, ...]


@frozen
class Assign:
    """Sets an entry to the sum of the terms, or adds that to it. To an input's entry it adds expected uses."""

    target: Access
    terms: tuple[Term, ...]
    adds: bool


@frozen
class Packed:
    """An entry of an operand as a product reads it, and the exponent of its cell if it has one."""

    value: Access
    exponent: Access


@frozen
class Pack:
    """Fills one cell of a packed copy."""

    source: Access
    target: Packed
    labels: tuple[For, ...]
    has_panels: bool
    finds_exponent: bool  # or else an earlier copy of the cell has


@frozen
class Product:
    """An assignment to all the labels of one cell, from two dense operands, done in blocks as a matrix product is."""

    assign: Assign  # the same for a single entry, which serves where a shared exponent would lose digits
    labels: tuple[For, ...]  # of the target
    blocked: int  # which of those a block runs along
    cells: tuple[Scope, ...]  # the sum over positions
    summed: tuple[For, ...]  # the sum over labels, inside that
    operands: tuple[Packed, Packed]


@frozen
class Yield:
    """Offers one instance of an equation, with the running product as its weight."""

    equation: Equation


@frozen
class Block:
    scopes: tuple[Scope, ...]
    body: tuple["Statement", ...]
    rule: str = ""


@frozen
class Interior:
    """A loop with a second body, for the turns at which some tests hold. Only that body's turns can be spread."""

    loop: For
    tests: tuple[Form, ...]
    body: Block
    otherwise: Block
    carried: Mapping[Access, Access]  # by an entry that each of those turns stores, the name that the next reads it by
    is_abreast: bool = False  # the turns that are spread have a vector each, with a lane for every input


Statement = Block | Interior | Assign | Pack | Product | Yield


@frozen
class Table:
    """How a derived tensor is stored."""

    cell: tuple[Form, ...]
    is_shared: bool  # by all the inputs of a batch
    ranks: tuple[Form, ...] = ()  # if only the entries with one value of each are kept at a time
    is_packed: bool = False  # its entries are plain floats
    has_panels: bool = False  # its last label is cut into blocks, and all that is in one block lies together
    window: tuple[int, int] | None = None  # an axis, and the power of two modulo which its indexes are stored
    has_integers: bool = False  # an entry has one for each input, after its value


@frozen
class Question:
    """Statements that yield what is asked about a finished chart, given the values of some variables."""

    given: tuple[str, ...]
    body: tuple[Statement, ...]


@frozen
class Nest:
    tables: Mapping[Tensor, Table]
    goal: Tensor
    shared: tuple[Statement, ...]  # these come first, and give the same for every input
    forward: tuple[Statement, ...]
    # The backward pass starts from the goal's outside weight, which is one over the total.
    backward: tuple[Statement, ...] = ()
    outside: Mapping[Tensor, Tensor] = {}
    proofs: Mapping[Tensor, Question] = {}  # of one item
    items: Mapping[Tensor, Question] = {}
    memos: Mapping[Look, Tensor] = {}  # by place: one or absent for the tests, and the entry. They are filled first


def parts_of(statement: Statement) -> Iterator[Scope | Statement]:
    """Yields a statement and all the scopes and statements inside it."""
    yield statement
    if isinstance(statement, Block):
        yield from statement.scopes
        yield from (part for inner in statement.body for part in parts_of(inner))
    elif isinstance(statement, Assign):
        yield from (scope for term in statement.terms for scope in term.scopes)


def has_loop(scopes: Sequence[Scope]) -> bool:
    return any(isinstance(scope, For | Each) for scope in scopes)


def text_of(statements: Sequence[Statement]) -> str:
    return "\n".join("  " * depth + line for depth, line in _lines(statements, 0, ()))


_Lines = Iterator[tuple[int, str]]


def _lines(statements: Sequence[Statement], depth: int, taken: tuple[Access, ...]) -> _Lines:
    for statement in statements:
        match statement:
            case Block(scopes, body, rule):
                yield from [(depth, f"# {rule}")] * bool(rule)
                lines, inner, more = _scope_lines(scopes, depth)
                yield from lines
                yield from _lines(body, inner, (*taken, *more))
            case Assign(target, terms, adds):
                is_plain = len(terms) == 1 and all(isinstance(scope, Take) for scope in terms[0].scopes)
                yield from [(depth, f"{target} = 0")] * (not adds and not is_plain)
                for term in terms:
                    lines, inner, more = _scope_lines(term.scopes, depth)
                    operator = "=" if is_plain and not adds else "+="
                    line = f"{target} {operator} {_product_text([*taken, *more])}"
                    yield from [(depth, f"# {term.rule}")] * bool(term.rule)
                    yield from [*lines, (inner, line)]
            case Pack(source, _, labels, has_panels):
                order = ", ".join(loop.name for loop in labels)
                yield depth, f"pack {source} over {order}" + ", in blocks" * has_panels
            case Product(assign, labels, blocked):
                lines, inner, _ = _scope_lines(labels, depth)
                lines[blocked] = lines[blocked][0], lines[blocked][1].replace(":", ", in blocks:")
                yield from lines
                yield from _lines([assign], inner, taken)
            case Yield(equation):
                yield depth, f"yield {equation.head} from {_product_text(taken)}"


def _scope_lines(scopes: Sequence[Scope], depth: int) -> tuple[list[tuple[int, str]], int, list[Access]]:
    lines, taken = [], []
    for scope in scopes:
        match scope:
            case For(name, firsts, lasts, is_reversed):
                ends = [_bound_text(firsts, "min", "max"), _bound_text(lasts, "max", "min")]
                line = f"for {name} from " + (" down to ".join(ends[::-1]) if is_reversed else " to ".join(ends))
            case Each(access):
                line = f"for each {access}"
                taken += [access] * (access.use is Use.FACTOR)
            case Let(name, value):
                lines.append((depth, f"{name} = {value}"))
                continue
            case Look(name, access, tests, unequal):
                entry = f"{access.tensor.name}({', '.join(map(str, access.at[:-1]))})"
                lines.append((depth, f"{name} = {Form.of(entry) - access.at[-1].constant}"))
                line = "if " + ", ".join(tests_text(tests, unequal))
            case If(tests, unequal):
                line = "if " + ", ".join(tests_text(tests, unequal))
            case Take(access) if access.use in (Use.PRESENT, Use.ABSENT):
                line = f"if {access}"
            case Take(access):
                taken.append(access)
                continue
        lines.append((depth, line + ":"))
        depth += 1
    return lines, depth, taken


def _bound_text(bounds: Bounds, widest: str, tightest: str) -> str:
    def of(function: str, parts: list[str]) -> str:
        return parts[0] if len(parts) == 1 else f"{function}({', '.join(parts)})"

    return of(widest, [of(tightest, list(map(str, group))) for group in bounds])


def _product_text(taken: Sequence[Access]) -> str:
    return " * ".join(map(str, taken)) or "1"
