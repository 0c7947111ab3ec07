"""Infers which arguments are positions, words and categories. Nothing is declared: it spreads from the inputs."""

from collections.abc import Hashable
from itertools import permutations

from attrs import evolve

from deduce.errors import Diagnostic
from deduce.rules.inputs import INPUTS, OWN_MARK, PRODUCTION, SYMBOL_KINDS, WORD_FUNCTOR, Kind, columns_of
from deduce.rules.syntax import CONS, Atom, Comparison, Constant, Program, Rule, Term, Variable

_NUMERIC = (Kind.POSITION, Kind.NUMBER)
_SEQUENCES = {Kind.FIRST, Kind.SECOND}


def _user(relation: str) -> str:
    return "a list" if relation.startswith("[") else relation.replace(OWN_MARK, "")


class Kinds:
    """A union-find over columns and terms. Words and categories may share a column; numbers and symbols not."""

    def __init__(self, program: Program) -> None:
        self._parent: dict[Hashable, Hashable] = {}
        self._kinds: dict[Hashable, set[Kind]] = {}
        self.diagnostics: list[Diagnostic] = []
        for array in program.arrays:
            for column in range(len(array.arguments)):
                self._kinds[self._find((array.relation, column))].add(Kind.NUMBER)
        if any(atom.relation == PRODUCTION for rule in program.rules for atom in rule.body):
            self._kinds[self._find((f"{CONS}/2", 0))].add(Kind.CATEGORY)
            self._kinds[self._find((f"{CONS}/2", 1))].add(Kind.TERM)
            self._kinds[self._find((f"{WORD_FUNCTOR}/1", 0))].add(Kind.WORD)
        # Inputs go first and heads last, so that a clash is blamed on the use and not on the definition.
        for rule in program.rules:
            for atom in rule.body:
                if atom.relation in INPUTS:
                    self._meet_input(rule, atom)
        for rule in sorted(program.rules, key=lambda r: sum(a.relation not in INPUTS for a in r.body)):
            for atom in *rule.body, rule.head:
                if atom.relation not in INPUTS:
                    self._meet_columns(rule, atom)
        for rule in program.rules:
            for structure in rule.structures:
                self._require(rule, structure.variable, Kind.TERM, _user(structure.atom.relation))
                self._meet_columns(rule, evolve(structure.atom, relation=structure.functor))
            for comparison in rule.comparisons:
                self._compare(rule, comparison)
        for pattern in program.patterns:
            self._meet_columns(None, pattern)
        while program.arrays and self._spread_positions(program):
            pass

    def of_term(self, rule: Rule | None, term: Term) -> set[Kind]:
        return self._kinds[self._node(rule, term)]

    def of_column(self, relation: str, column: int) -> set[Kind]:
        if relation in INPUTS:
            return {Kind.POSITION if relation == "final" else INPUTS[relation][column]}
        return self._kinds[self._find((relation, column))]

    def constants_of(self, relation: str, column: int) -> set[int | str]:
        """The constants of the program that can reach a column."""
        root, nodes = self._find((relation, column)), list(self._parent)
        return {node.value for node in nodes if isinstance(node, Constant) and self._find(node) == root}

    def _meet_input(self, rule: Rule, atom: Atom) -> None:
        if atom.relation == "final" and len(atom.arguments) == 2:
            for term, sequence in zip(atom.arguments, (Kind.FIRST, Kind.SECOND), strict=True):
                self.of_term(rule, term).add(sequence)
        for term, kind in zip(atom.arguments, columns_of(atom.relation, len(atom.arguments)), strict=True):
            if isinstance(term, Constant) and isinstance(term.value, int) and kind is not Kind.POSITION:
                self._clash(term, {Kind.NUMBER}, {kind}, atom.relation)
            else:
                self._require(rule, term, kind, atom.relation)

    def _meet_columns(self, rule: Rule | None, atom: Atom) -> None:
        for column, term in enumerate(atom.arguments):
            if rule is not None or isinstance(term, Constant):
                self._unite(term, self._node(rule, term), self._find((atom.relation, column)), _user(atom.relation))

    def _compare(self, rule: Rule, comparison: Comparison) -> None:
        if sides := comparison.sides:
            left, right = sides
            self._unite(left, self._node(rule, left), self._node(rule, right), "this comparison")
            return
        for _, term in comparison.terms:
            self._require(rule, term, Kind.NUMBER, "arithmetic")
        coefficients = comparison.coefficients()
        if comparison.operator == "=" and sorted(coefficients.values()) == [-1, 1]:
            # A position plus a constant is a position.
            one, other = coefficients
            self._unite(one, self._node(rule, one), self._node(rule, other), "this comparison")

    def _spread_positions(self, program: Program) -> bool:
        """Makes H a position of I's sequence in `I < H`, unless H has a sequence. Says whether anything was news.

        All comparisons take one step together, so the nearest end of `final(N, M)` wins whatever the rules' order.
        """
        news: list[tuple[set[Kind], set[Kind]]] = []
        for rule in program.rules:
            for coefficients in (comparison.coefficients() for comparison in rule.comparisons):
                if sorted(coefficients.values()) == [-1, 1]:
                    for one, other in permutations(self.of_term(rule, variable) for variable in coefficients):
                        if Kind.POSITION in one and not other & _SEQUENCES:
                            news.append((other, (one & {Kind.POSITION, *_SEQUENCES}) - other))
        for kinds, added in news:
            kinds |= added
        return any(added for _, added in news)

    def _require(self, rule: Rule, term: Term, kind: Kind, user: str) -> None:
        kinds = self.of_term(rule, term)
        if not self._clash(term, kinds, {kind}, user):
            kinds.add(kind)

    def _unite(self, term: Term, node: Hashable, other: Hashable, user: str) -> None:
        if node != other and not self._clash(term, self._kinds[node], self._kinds[other], user):
            self._parent[node] = other
            self._kinds[other] |= self._kinds.pop(node)

    def _clash(self, term: Term, held: set[Kind], needed: set[Kind], user: str) -> bool:
        for ours, theirs in (_NUMERIC, SYMBOL_KINDS), (SYMBOL_KINDS, _NUMERIC):
            have = next((kind for kind in ours if kind in held), None)
            need = next((kind for kind in theirs if kind in needed), None)
            if have and need:
                name = term.shown if isinstance(term, Variable) else "this constant"
                message = f"{name} is {have.value}, but {user} needs {need.value} here"
                hint = "check the order of the arguments"
                if user in ("abs", "min", "max") and need is Kind.TERM:
                    message, hint = (
                        f"{user} is arithmetic only in a comparison",
                        f"write K here, and add: if K = {user}(…)",
                    )
                self.diagnostics.append(Diagnostic(term.place, message, hint))
                return True
        return False

    def _node(self, rule: Rule | None, term: Term) -> Hashable:
        if isinstance(term, Variable):
            return self._find((id(rule), term))
        node = self._find(term)
        if isinstance(term.value, str):
            self._kinds[node].add(Kind.STRING)
        return node

    def _find(self, node: Hashable) -> Hashable:
        if node not in self._parent:
            self._parent[node], self._kinds[node] = node, set()
        while (parent := self._parent[node]) != node:
            self._parent[node] = self._parent[parent]
            node = parent
        return node
