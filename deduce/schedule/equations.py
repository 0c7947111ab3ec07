"""Rules as equations between tensors: the form in which the schedule and the sweep see a program.

A relation is a *tensor*. An axis is either *ordered*, as a position is, or a *label*: a number from 0 to below a size,
on which the rules do no arithmetic. An item's *cell* is its place along the ordered axes.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum

from attrs import evolve, frozen

from deduce.schedule.forms import Form, equal, equalities, variables_in
from deduce.support.graphs import reachable

# The length of each sequence. Where several inputs are swept together these are the greatest, and the others the least.
LENGTHS = ("n", "n2")
LEAST_LENGTHS = ("least_n", "least_n2")


class NoSweep(Exception):
    """The message says which rule is in the way of a sweep, and why."""


class Role(Enum):
    """Where a tensor's entries come from."""

    RELATION = "a relation that the user's rules define"
    PART = "a part of a rule, whose entries matter only where the rest of the rule needs them"
    CLOSURE = "a matrix of labels, which its equations fill with single steps and the sweep then extends to all paths"
    ARRAY = "one of the user's arrays"
    LIST = "facts or words, as a list of entries"
    POSITION = "the positions of an input"
    FINAL = "the end of an input"


@frozen(eq=False)
class Tensor:
    name: str
    sizes: tuple[str | None, ...]  # the size of each label, and None for each ordered axis
    role: Role
    is_boolean: bool = False  # only the presence of its entries matters
    relation: int | None = None  # in the plan
    # Of an input: for each axis, the length that hides what lies past it, and the size of the array itself.
    lengths: tuple[str | None, ...] = ()
    shape: tuple[str, ...] = ()
    row_axis: int | None = None  # if it is stored in rows that are made on first use, the axis that they run along
    # For printing: the arguments as written, with None for each axis; and the names of each axis's first labels.
    arguments: tuple[str | None, ...] | None = None
    constants: tuple[tuple[str, ...], ...] = ()

    @property
    def is_derived(self) -> bool:
        return self.role in (Role.RELATION, Role.PART, Role.CLOSURE)

    @property
    def is_index(self) -> bool:
        """Whether it is an array of integers. Its last axis stands for the entry, and so is not in its shape."""
        return self.role is Role.ARRAY and len(self.shape) < len(self.sizes)

    @property
    def ordered(self) -> list[int]:
        return [axis for axis, size in enumerate(self.sizes) if size is None]

    @property
    def labels(self) -> list[int]:
        return [axis for axis, size in enumerate(self.sizes) if size is not None]


def _telling(tests: Iterable[Form]) -> tuple[Form, ...]:
    """Drops the repeats, and the tests that cannot fail."""
    return tuple(test for test in dict.fromkeys(tests) if test.terms or test.constant < 0)


def axis_name(axis: int) -> str:
    """Names an axis in the tests that describe a tensor's domain."""
    return f"#{axis}"


def placed(form: Form, at: Sequence[Form]) -> Form:
    """Turns a form over a tensor's axes into one over an entry's indexes."""
    return form.replace({axis_name(axis): index for axis, index in enumerate(at)})


class Use(Enum):
    FACTOR = "its weight"
    PRESENT = "only that it is there"
    ABSENT = "only that it is not there"
    STAR = "the sum of all powers of its weight"


@frozen
class Access:
    """One entry of a tensor. Each index is a constant, or a variable plus a constant."""

    tensor: Tensor
    at: tuple[Form, ...]
    use: Use = Use.FACTOR

    @property
    def variables(self) -> list[str]:
        return variables_in(self.at)

    @property
    def cell(self) -> tuple[Form, ...]:
        return tuple(self.at[axis] for axis in self.tensor.ordered)

    @property
    def labels(self) -> tuple[Form, ...]:
        return tuple(self.at[axis] for axis in self.tensor.labels)

    def placed(self, form: Form) -> Form:
        return placed(form, self.at)

    def replace(self, forms: Mapping[str, Form]) -> "Access":
        return Access(self.tensor, tuple(index.replace(forms) for index in self.at), self.use)

    def __str__(self) -> str:
        tensor, indexes = self.tensor, list(map(str, self.at))
        for axis, (index, names) in enumerate(zip(self.at, tensor.constants, strict=False)):
            if not index.terms and 0 <= index.constant < len(names):
                indexes[axis] = names[index.constant]
        arguments = [given or indexes.pop(0) for given in tensor.arguments] if tensor.arguments else indexes
        entry = f"{tensor.name}({', '.join(arguments)})" if arguments else tensor.name
        return {Use.ABSENT: f"not {entry}", Use.STAR: f"star({entry})"}.get(self.use, entry)


@frozen
class Equation:
    """The head gains the product of the body, once for each value of the variables that passes the tests."""

    name: str  # of the rule that it comes from
    head: Access
    body: tuple[Access, ...]
    tests: tuple[Form, ...] = ()  # each is zero or more
    unequal: tuple[Form, ...] = ()  # none is zero
    clause: int = 0  # its number in the plan

    @property
    def variables(self) -> list[str]:
        indexes = [index for access in (self.head, *self.body) for index in access.at]
        return variables_in([*indexes, *self.tests, *self.unequal])

    @property
    def sizes(self) -> dict[str, str]:
        """The size of each variable that is a label."""
        return {
            name: size
            for access in (self.head, *self.body)
            for index, size in zip(access.at, access.tensor.sizes, strict=True)
            for name in index.names
            if size
        }

    @property
    def lists(self) -> list[Access]:
        return [access for access in self.body if access.tensor.role is Role.LIST]

    @property
    def lookups(self) -> dict[str, Access]:
        """The variables that are entries of index arrays, each after those that give its place."""
        found: dict[str, Access] = {}
        for access in (access for access in self.body if access.tensor.is_index):
            places = variables_in(index for one in (*found.values(), access) for index in one.at[:-1])
            found |= {name: access for name in access.at[-1].names if name not in (*places, *found)}
        return found

    @property
    def ranges(self) -> dict[str, list[str]]:
        """The variables that lie between two entries, as in first(N) <= Row <= last(N), each with those entries."""
        lookups, found = self.lookups, {}
        for name in (name for name in self.variables if lookups and name not in lookups):
            ends = {
                test.coefficient(name): entry
                for test in self.tests
                for entry in test.names
                if entry in lookups and test.coefficient(name) and name not in self.sources([entry])
            }
            if 1 in ends and -1 in ends:
                found[name] = [ends[1], ends[-1]]
        return found

    @property
    def found(self) -> set[str]:
        """The variables that are found from others by index arrays, and need not be searched for."""
        return {*self.lookups, *self.ranges}

    def sources(self, names: Iterable[str]) -> set[str]:
        """Gives some variables, with all that must be known before they can be looked up."""
        lookups = self.lookups
        return reachable(names, lambda name: variables_in(lookups[name].at[:-1]) if name in lookups else ())

    def having(self, *tests: Form) -> "Equation":
        return evolve(self, tests=_telling((*self.tests, *tests)))

    def replace(self, forms: Mapping[str, Form]) -> "Equation":
        return evolve(
            self,
            head=self.head.replace(forms),
            body=tuple(access.replace(forms) for access in self.body),
            tests=_telling(test.replace(forms) for test in self.tests),
            unequal=tuple(form.replace(forms) for form in self.unequal),
        )

    def simplified(self) -> "Equation":
        """Removes each variable that an equality ties to one other, to a constant, or only to other tests."""
        in_head = self.head.variables
        indexes = {name for access in (self.head, *self.body) for name in access.variables}
        for zero in equalities(self.tests):
            for name in sorted(variables_in([zero]), key=in_head.__contains__):
                is_tied = zero.is_difference and len(variables_in([zero])) == len(zero.terms)
                if abs(zero.coefficient(name)) == 1 and (is_tied or name not in indexes):
                    return self.replace({name: zero.solve(name)}).simplified()
        return self

    def apart_from(self, taken: Iterable[str]) -> "Equation":
        """Renames the variables that clash with these."""
        clashing, renamed = set(taken), {}
        used = clashing | set(self.variables)
        for name in self.variables:
            if name in clashing:
                renamed[name] = Form.of(fresh := unused(name, used))
                used.add(fresh)
        return self.replace(renamed)

    def with_head_at(self, at: Sequence[Form], taken: Iterable[str] = ()) -> "Equation":
        """Restricts the equation to one entry of its head, whose indexes belong to an enclosing scope."""
        outer = {*taken, *variables_in(at)}
        equation = self.apart_from(outer)
        for axis, wanted in enumerate(at):
            index = equation.head.at[axis]
            if own := [name for name in index.names if name not in outer]:
                equation = equation.replace({own[0]: (index - wanted).solve(own[0])})
            elif index != wanted:
                equation = equation.having(*equal(index, wanted))
        return evolve(equation, head=evolve(equation.head, at=tuple(at)))

    def unfolded(self, place: int, definition: "Equation") -> "Equation":
        """Puts the body of one of its equations in the place of an item."""
        inner = definition.with_head_at(self.body[place].at, self.variables)
        body = (*self.body[:place], *inner.body, *self.body[place + 1 :])
        return evolve(self, body=body, unequal=self.unequal + inner.unequal).having(*inner.tests).simplified()

    def __str__(self) -> str:
        factors = [str(access) for access in self.body if access.use in (Use.FACTOR, Use.STAR)]
        conditions = [str(access) for access in self.body if access.use in (Use.PRESENT, Use.ABSENT)]
        conditions += tests_text(self.tests, self.unequal)
        product = f" += {' * '.join(factors)}" if factors else ""
        return f"{self.head}{product}{' if ' if conditions else ''}{', '.join(conditions)}."


def tests_text(tests: Sequence[Form], unequal: Sequence[Form] = ()) -> list[str]:
    """Writes tests as a rule file would."""

    def compared(form: Form, operator: str) -> str:
        less = Form(tuple((name, -c) for name, c in form.terms if c < 0), max(0, -form.constant))
        return f"{less} {operator} {form + less}"

    zeros = equalities(tests)
    texts = [compared(test, "=" if test in zeros else "<=") for test in tests if -test not in zeros]
    return texts + [compared(form, "!=") for form in unequal]


def unused(name: str, taken: Iterable[str]) -> str:
    """Adds primes to a name until it is none of these."""
    taken = set(taken)
    while name in taken:
        name += "'"
    return name


def by_head(equations: Iterable[Equation]) -> dict[Tensor, list[Equation]]:
    grouped: dict[Tensor, list[Equation]] = {}
    for equation in equations:
        grouped.setdefault(equation.head.tensor, []).append(equation)
    return grouped


def tensors_in(equations: Iterable[Equation]) -> list[Tensor]:
    return list(dict.fromkeys(access.tensor for equation in equations for access in (equation.head, *equation.body)))


def part_of(equation: Equation, name: str, variables: Sequence[str], *, is_boolean: bool) -> Access:
    """Makes a new tensor over some of an equation's variables, and gives its entry at them."""
    sizes = equation.sizes
    variables = sorted(variables, key=sizes.__contains__)
    tensor = Tensor(name, tuple(map(sizes.get, variables)), Role.PART, is_boolean)
    return Access(tensor, tuple(map(Form.of, variables)))


def whole(like: Access | Tensor) -> Access:
    """Gives a tensor's entry at a variable for each axis, by the names that another entry has there if it can."""
    tensor, at = (like, (Form(),) * len(like.sizes)) if isinstance(like, Tensor) else (like.tensor, like.at)
    names: list[str] = []
    for index, size in zip(at, tensor.sizes, strict=True):
        names.append(unused(index.names[0] if index.terms else "X" if size else "P", names))
    return Access(tensor, tuple(map(Form.of, names)))
