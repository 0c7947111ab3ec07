"""Linear forms over named integers. They serve as indexes, as loop bounds and, compared with zero, as tests."""

from collections.abc import Iterable, Mapping

from attrs import frozen


@frozen(cache_hash=True)
class Form:
    """A sum of names, each times a coefficient that is not zero, and a constant."""

    terms: tuple[tuple[str, int], ...] = ()
    constant: int = 0

    @staticmethod
    def of(value: "Form | str | int") -> "Form":
        if isinstance(value, Form):
            return value
        return Form(((value, 1),)) if isinstance(value, str) else Form((), value)

    @staticmethod
    def sum(parts: Iterable[tuple[int, "Form"]], constant: int = 0) -> "Form":
        """Adds up forms, each times its coefficient."""
        totals: dict[str, int] = {}
        for times, form in parts:
            constant += times * form.constant
            for name, coefficient in form.terms:
                totals[name] = totals.get(name, 0) + times * coefficient
        return Form(tuple(sorted(term for term in totals.items() if term[1])), constant)

    def __add__(self, other: "Form | str | int") -> "Form":
        return Form.sum([(1, self), (1, Form.of(other))])

    def __sub__(self, other: "Form | str | int") -> "Form":
        return Form.sum([(1, self), (-1, Form.of(other))])

    def __neg__(self) -> "Form":
        return Form.sum([(-1, self)])

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.terms]

    @property
    def is_difference(self) -> bool:
        """Whether it adds at most one name and subtracts at most one."""
        return sorted(coefficient for _, coefficient in self.terms) in ([], [1], [-1], [-1, 1])

    def coefficient(self, name: str) -> int:
        return next((coefficient for other, coefficient in self.terms if other == name), 0)

    def replace(self, forms: Mapping[str, "Form"]) -> "Form":
        """Puts forms in the place of names, all at once."""
        if not any(name in forms for name, _ in self.terms):
            return self
        return Form.sum(((c, forms[name] if name in forms else Form.of(name)) for name, c in self.terms), self.constant)

    def solve(self, name: str) -> "Form":
        """Gives the value of the name at which the form is zero. Its coefficient must be 1 or -1."""
        return Form.sum([(1, Form.of(name)), (-self.coefficient(name), self)])

    def value(self, values: Mapping[str, int]) -> int:
        return self.constant + sum(coefficient * values[name] for name, coefficient in self.terms)

    def __str__(self) -> str:
        parts = [(c, name if abs(c) == 1 else f"{abs(c)}·{name}") for name, c in self.terms]
        if self.constant or not parts:
            parts.append((self.constant, str(abs(self.constant))))
        parts.sort(key=lambda part: part[0] < 0)
        text = " ".join(f"{'-' if sign < 0 else '+'} {shown}" for sign, shown in parts)
        return text[2:] if text[0] == "+" else "-" + text[2:]


def variables_in(forms: Iterable[Form]) -> list[str]:
    """Lists the rule's own names, in order. Sizes and ranks, which are set from outside, start with a small letter."""
    return list(dict.fromkeys(name for form in forms for name, _ in form.terms if not name[0].islower()))


def equal(left: Form, right: Form) -> tuple[Form, Form]:
    """Gives the two tests that together say that the forms are equal."""
    return left - right, right - left


def equalities(tests: Iterable[Form]) -> list[Form]:
    """Finds the forms that must be zero, since both they and their negations are among the tests."""
    seen: set[Form] = set()
    found = []
    for test in dict.fromkeys(tests):
        if -test in seen:
            found.append(test)
        seen.add(test)
    return found
