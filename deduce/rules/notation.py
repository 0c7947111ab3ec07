"""Writes out what is only notation, so that no prover need know of it.

An entry of an index array, `target(U)`, becomes a side condition on a relation with one more column. `abs`, `min` and
`max` become plain comparisons. `abs(I - J) <= 8` is two of those, which both hold. `abs(I - J) > 8` is a choice, so its
rule becomes one rule for each case, and no instance is in two cases.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from attrs import evolve

from deduce.errors import Diagnostic, SourceError
from deduce.rules.syntax import GOAL, Atom, Comparison, Program, Rule, Structure, Sum, Term, Variable
from deduce.support.graphs import reachable

_MOST_CASES = 64
_Tests = tuple[Comparison, ...]


def written_out(program: Program) -> Program:
    """Every rule keeps its number. Any new ones come last."""
    indexes = {atom.relation: atom for atom in program.indexes}
    for pattern in (pattern for pattern in program.patterns if pattern.relation in indexes):
        message = f"{pattern.relation} is an array of integers, so this line cannot name it"
        raise SourceError(Diagnostic(pattern.place, message, "name a relation that has weights"))
    rules = [_with_lookups(rule, indexes) for rule in program.rules]
    as_terms = {structure.functor for rule in rules for structure in _in_items(rule)}
    firsts, others = [], []
    for number, rule in enumerate(rules, 1):
        first, *rest = _Functions(rule, as_terms).rules(number) if rule.structures and rule.comparisons else [rule]
        firsts.append(first)
        others += [evolve(own, case_of=number) for own in rest]
    tables = [evolve(a, arguments=(*a.arguments, Variable("_@entry", a.place))) for a in program.indexes]
    return evolve(program, rules=(*firsts, *others), arrays=(*program.arrays, *tables))


def _with_lookups(rule: Rule, indexes: dict[str, Atom]) -> Rule:
    if not indexes:
        return rule
    for atom in rule.body:
        if atom.relation in indexes:
            message = f"{atom.relation} is an array of integers, so it is no factor or side condition"
            raise SourceError(
                Diagnostic(atom.place, message, "use its entry as a number: in an argument, or in a test")
            )
    lookups = [structure for structure in rule.structures if structure.atom.relation in indexes]
    for atom in (lookup.atom for lookup in lookups):
        if len(atom.arguments) != (axes := len(indexes[atom.relation].arguments)):
            message = f"{atom.relation} takes {axes} argument{'s' * (axes != 1)}, not {len(atom.arguments)}"
            raise SourceError(Diagnostic(atom.place, message, "give one for each axis of its %index line"))
    conditions = [evolve(own.atom, arguments=(*own.atom.arguments, own.variable)) for own in lookups]
    structures = tuple(structure for structure in rule.structures if structure not in lookups)
    return evolve(rule, conditions=(*rule.conditions, *conditions), structures=structures)


def _inside(rule: Rule, atoms: Sequence[Atom]) -> set[Term]:
    """Finds the arguments of some atoms, at any depth of their terms."""
    parts: dict[Term, tuple[Term, ...]] = {own.variable: own.atom.arguments for own in rule.structures}
    return reachable([term for atom in atoms for term in atom.arguments], lambda term: parts.get(term, ()))


def _in_items(rule: Rule) -> list[Structure]:
    inside = _inside(rule, (rule.head, *rule.body)) if rule.structures else set()
    return [structure for structure in rule.structures if structure.variable in inside]


def _is_function(atom: Atom) -> bool:
    return (
        len(atom.arguments) == 1
        if atom.relation == "abs"
        else atom.relation in ("min", "max") and len(atom.arguments) > 1
    )


def _scaled(times: int, terms: Sum) -> Sum:
    return tuple((times * coefficient, term) for coefficient, term in terms)


class _Functions:
    """The uses of abs, min and max in one rule. Where items have terms of such a name, `T = min(A, B)` is one too."""

    def __init__(self, rule: Rule, as_terms: Collection[str]) -> None:
        self._rule = rule
        self._sums = {own.defines: own.definition for own in rule.comparisons if own.defines}
        self._calls: dict[Term, Atom] = {}
        self._inlined: set[Term] = set()
        candidates = {own.variable: own for own in rule.structures if _is_function(own.atom)}
        pending: list[Term] = [
            term
            for comparison in rule.comparisons
            for _, term in comparison.terms
            if term in candidates and not (comparison.sides and candidates[term].functor in as_terms)
        ]
        for term in pending:
            if term in candidates:
                self._calls[term] = candidates[term].atom
                self._inlined.update(self._calls[term].arguments)
                pending += self._calls[term].arguments

    def rules(self, number: int) -> list[Rule]:
        rule = self._rule
        if not self._calls:
            return [rule]
        tests = tuple(test for test in rule.comparisons if test.defines not in self._inlined)
        cases = list(islice(self._cases(tests), _MOST_CASES + 1))
        if len(cases) > _MOST_CASES:
            raise self._too_many()
        structures = tuple(own for own in rule.structures if own.variable not in self._calls)
        if len(cases) == 1:
            return [evolve(rule, comparisons=cases[0], structures=structures)]
        name = rule.name or (GOAL if rule.head.relation == GOAL else f"rule {number}")
        rule = evolve(rule, name=name, structures=structures)
        if not self._has_witnesses():
            return [evolve(rule, comparisons=case) for case in cases]
        # Witnesses of a side condition may fall in different cases, and must still give only one proof.
        settled = _inside(rule, (rule.head, *rule.factors))
        shared = tuple(dict.fromkeys(t for t in rule.terms() if t in settled and isinstance(t, Variable)))
        holds = Atom(f"%{name.replace(' ', '_')}_holds{number}", shared, rule.head.place)
        own_terms = tuple(own for own in structures if own.variable in settled)
        return [
            Rule(name, rule.head, rule.weights, rule.factors, (holds,), structures=own_terms),
            *(Rule(name, holds, (), (), rule.factors + rule.conditions, rule.negations, c, structures) for c in cases),
        ]

    def _has_witnesses(self) -> bool:
        """Says whether some function's value depends on a variable that the head and the factors leave open."""
        rule = self._rule
        settled = _inside(rule, (rule.head, *rule.factors))
        depends: dict[Term, Sequence[Term]] = {own.variable: own.atom.arguments for own in rule.structures}
        depends |= {variable: [term for _, term in terms] for variable, terms in self._sums.items()}
        used = reachable(self._calls, lambda term: depends.get(term, ()))
        return any(isinstance(term, Variable) and term not in settled and term not in depends for term in used)

    def _cases(self, tests: _Tests) -> Iterator[_Tests]:
        """Takes out the first call, by all its choices at once or by a case for each, and then the others."""
        if len(tests) > _MOST_CASES:
            raise self._too_many()
        calls = ((place, term) for place, test in enumerate(tests) for _, term in test.terms if term in self._calls)
        if (found := next(calls, None)) is None:
            yield tests
            return
        (place, call), test = found, tests[found[0]]
        atom = self._calls[call]
        choices: list[Sum] = [self._sums.get(term, ((1, term),)) for term in atom.arguments]  # type: ignore[arg-type]
        if atom.relation == "abs":
            choices.append(_scaled(-1, choices[0]))
        sign = -1 if atom.relation == "min" else 1
        times = sum(coefficient for coefficient, term in test.terms if term == call)

        def choosing(choice: Sum, test: Comparison) -> Comparison:
            parts = (_scaled(c, choice) if term == call else ((c, term),) for c, term in test.terms)
            return evolve(test, terms=tuple(pair for part in parts for pair in part))

        if test.operator[0] == ("<" if sign * times > 0 else ">"):
            yield from self._cases((*tests[:place], *(choosing(c, test) for c in choices), *tests[place + 1 :]))
            return
        for k, choice in enumerate(choices):
            wins = (
                Comparison(">" if j < k else ">=", _scaled(sign, choice) + _scaled(-sign, other), atom.place)
                for j, other in enumerate(choices)
                if j != k
            )
            yield from self._cases((*(choosing(choice, test) for test in tests), *wins))

    def _too_many(self) -> SourceError:
        message = f"abs, min and max may divide a rule into at most {_MOST_CASES} cases"
        return SourceError(Diagnostic(self._rule.head.place, message, "split it through a new relation"))
