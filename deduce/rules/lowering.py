"""From a checked Program to clauses, written facts and tree patterns."""

from collections import defaultdict

from attrs import evolve

from deduce.rules import syntax
from deduce.rules.arities import written_name
from deduce.rules.checks import input_arities
from deduce.rules.clauses import (
    MOST_FACTS_AS_RULES,
    WEIGHTS,
    Array,
    Binding,
    Clause,
    Mark,
    Pattern,
    Relation,
    Slot,
    Structure,
    Test,
    Text,
    TreePattern,
    WrittenFact,
    WrittenTerm,
)
from deduce.rules.declarations import named_columns, word_columns
from deduce.rules.inputs import (
    INPUTS,
    OWN_MARK,
    PRODUCTION,
    SECOND_POSITION,
    SENTENCE_INPUTS,
    WEIGHTED_INPUTS,
    WORD_FUNCTOR,
    Kind,
)
from deduce.rules.kinds import Kinds
from deduce.rules.syntax import ANSWER, CONS, GOAL, NIL, Atom, Constant, Program, Rule, Term, Variable
from deduce.support.graphs import reachable


def _outline(structure: syntax.Structure) -> tuple[str, int]:
    return structure.atom.relation, len(structure.atom.arguments)


class Lowering:
    """Keeps only the relations that the goal needs, and numbers them."""

    def __init__(self, program: Program, kinds: Kinds) -> None:
        self._kinds, self._arrays = kinds, {atom.relation: atom for atom in program.arrays}
        self._indexes = {atom.relation for atom in program.indexes}
        self._rules: dict[str, list[tuple[int, Rule]]] = defaultdict(list)
        for number, rule in enumerate(program.rules, 1):
            self._rules[rule.head.relation].append((number, rule))
        self._rule_count = len(program.rules)
        self._derived = {rule.head.relation for rule in program.rules if not rule.is_fact} | {GOAL}
        marked = {pattern.relation for pattern in (*program.arcs, *program.tags)}
        # A proof lists its items and not its facts, so facts that are arcs or tags are copied into items.
        self._copied = marked - self._derived - self._arrays.keys()
        self._derived |= self._copied
        self._has_weights = {rule.head.relation for rule in program.rules if rule.weights} | WEIGHTED_INPUTS
        roots = [GOAL, *[ANSWER] * (ANSWER in self._rules)]
        self._weighted = reachable(roots, lambda r: [a.relation for _, x in self._rules[r] for a in x.factors])
        needed = reachable(roots, self._uses)
        self._per_sentence = self._sentence_relations(needed, marked | {tree.relation for tree in program.trees})

        self.relations: list[Relation] = []
        self.clauses: list[Clause] = []
        self.facts: list[WrittenFact] = []
        self.bindings: dict[int, Binding] = {}  # by the number of each table whose rows are facts of the plan
        self.tables_as_rules: set[int] = set()  # the numbers of those whose rows became clauses
        self._numbers: dict[str, int] = {}
        defined = (*program.arrays, *program.declared, *(rule.head for rule in program.rules))
        arities = input_arities(program) | {atom.relation: len(atom.arguments) for atom in defined}
        for name, arity in arities.items():
            if name in needed or name in SENTENCE_INPUTS or name in self._arrays:
                self._declare(self._relation(name, arity), name)
        for name, arity in ((CONS, 2), (NIL, 0), (WORD_FUNCTOR, 1)) if PRODUCTION in needed else ():
            self._functor(name, arity)
        for name in arities:
            if name in needed:
                self._define(name)
        self.clauses.sort(key=lambda clause: clause.number)
        self.goal, self.query = self._numbers[GOAL], self._numbers.get(ANSWER)
        self.unused = [name.replace(OWN_MARK, "") for name in arities if name not in needed and name not in INPUTS]
        self.trees = [self._tree(pattern) for pattern in program.trees if pattern.relation in needed]
        self.marks = [
            self._mark(pattern, is_arc)
            for is_arc, patterns in ((True, program.arcs), (False, program.tags))
            for pattern in patterns
            if pattern.relation in needed
        ]

    def _uses(self, relation: str) -> list[str]:
        return [atom.relation for _, rule in self._rules[relation] for atom in rule.body]

    def _sentence_relations(self, needed: set[str], trees: set[str]) -> set[str]:
        """What must be proved for each sentence. A program that reads no words or grammar has all its work there."""
        inputs = {*SENTENCE_INPUTS, *self._arrays}
        if needed.isdisjoint(inputs) or needed.isdisjoint(INPUTS.keys() - {"position", "final"}):
            return self._derived | inputs
        users = defaultdict(list)
        for relation in needed:
            for used in self._uses(relation):
                users[used].append(relation)
        return reachable({GOAL, ANSWER, *inputs} | (trees & self._derived), users.__getitem__)

    def _relation(self, name: str, arity: int) -> Relation:
        positions = tuple(c for c in range(arity) if Kind.POSITION in self._kinds.of_column(name, c))
        boolean = name in self._derived and name not in self._weighted
        return Relation(
            written_name(name),
            arity,
            positions,
            boolean,
            static=name not in self._per_sentence,
            word_columns=self._word_columns(name, arity),
            array=self._array(self._arrays[name]) if name in self._arrays else None,
            is_input=name in INPUTS,
        )

    def _array(self, atom: Atom) -> Array:
        is_index = atom.relation in self._indexes
        axes = atom.arguments[:-1] if is_index else atom.arguments
        kinds = [self._kinds.of_column(atom.relation, column) for column in range(len(axes))]
        return Array(
            written_name(atom.relation),
            tuple(term.shown for term in axes if isinstance(term, Variable)),
            tuple(int(Kind.SECOND in held) if Kind.POSITION in held else None for held in kinds),
            is_index,
        )

    def _word_columns(self, name: str, arity: int) -> tuple[int, ...]:
        return tuple(column for column in range(arity) if Kind.WORD in self._kinds.of_column(name, column))

    def _functor(self, name: str, arity: int) -> int:
        key = f"{name}/{arity}"
        columns = self._word_columns(key, arity)
        return self._declare(Relation(name, arity, static=True, is_functor=True, word_columns=columns), key)

    def _declare(self, relation: Relation, key: str | None = None) -> int:
        number = self._numbers.setdefault(key or relation.name, len(self.relations))
        if number == len(self.relations):
            self.relations.append(relation)
        return number

    def _define(self, name: str) -> None:
        number, rules = self._numbers[name], self._rules[name]
        facts = [(n, rule) for n, rule in rules if rule.is_fact]
        if name not in self._derived:
            self._add_facts(number, [rule for _, rule in facts])
            return
        if sum(rule.stands_for for _, rule in facts) > MOST_FACTS_AS_RULES or name in self._copied:
            relation, table = self.relations[number], self._table(name)
            self._add_facts(table, [rule for _, rule in facts])
            columns = tuple(range(relation.arity))
            slots = tuple(Slot(f"X{c}", is_position=c in relation.positions) for c in columns)
            head, fact = Pattern(number, columns), Pattern(table, columns)
            first = facts[0][0] if facts else self._rule_count + 1 + number
            self._add(Clause(first, f"facts of {name}", slots, head, (fact,)))
            rules = [(n, rule) for n, rule in rules if not rule.is_fact]
        for rule_number, rule in rules:
            self._add(self._clause(rule_number, rule))
        self.tables_as_rules |= {rule.table for _, rule in rules if rule.table is not None}

    def _add_facts(self, relation: int, facts: list[Rule]) -> None:
        for fact in facts:
            if fact.table is None:
                self.facts.append(self._fact(relation, fact))
            else:
                name, arity = fact.head.relation, len(fact.head.arguments)
                categories = tuple(c for c in range(arity) if Kind.CATEGORY in self._kinds.of_column(name, c))
                self.bindings[fact.table] = Binding(relation, self._word_columns(name, arity), categories)

    def _table(self, name: str) -> int:
        """The relation that holds the facts of a derived one."""
        relation = self.relations[self._numbers[name]]
        shown = relation.name if name in self._copied else f"%{relation.name}"
        return self._declare(evolve(relation, name=shown, boolean=False, static=True), f"%{name}")

    def _add(self, clause: Clause) -> None:
        if self.relations[clause.head.relation].boolean:
            clause = evolve(clause, factors=(), conditions=clause.body)
        self.clauses.append(clause)

    def _fact(self, relation: int, rule: Rule) -> WrittenFact:
        terms: dict[Term, WrittenTerm] = {}

        def arguments(atom: Atom) -> tuple[int | Text | WrittenTerm, ...]:
            return tuple(self._constant(t) if isinstance(t, Constant) else terms[t] for t in atom.arguments)

        for structure in rule.structures:
            terms[structure.variable] = WrittenTerm(self._functor(*_outline(structure)), arguments(structure.atom))
        return WrittenFact(relation, arguments(rule.head), rule.weights)

    def _constant(self, term: Constant) -> int | Text:
        if isinstance(term.value, int):
            return term.value
        kinds = self._kinds.of_term(None, term)
        return Text(term.value, Kind.WORD in kinds, Kind.CATEGORY in kinds, term.place)

    def _clause(self, number: int, rule: Rule) -> Clause:
        index = {term: slot for slot, term in enumerate(dict.fromkeys(rule.terms()))}
        slots = [self._slot(rule, term) for term in index]

        def pattern(atom: Atom) -> Pattern:
            relation = self._numbers[atom.relation]
            if atom.relation == "position" and Kind.SECOND in self._kinds.of_term(rule, atom.arguments[0]):
                relation = self._declare(Relation(SECOND_POSITION, 1, (0,)))
            return Pattern(relation, tuple(index[term] for term in atom.arguments))

        factors = [pattern(atom) for atom in rule.factors]
        if rule.weights:
            weights = self._declare(Relation(WEIGHTS, 1, static=True))
            self.facts.append(WrittenFact(weights, (number,), rule.weights))
            factors.append(Pattern(weights, (len(slots),)))
            slots.append(Slot(" * ".join(str(weight.number) for weight in rule.weights), number))
        tests = []
        for comparison in rule.comparisons:
            constants = [(sign, index[t]) for sign, t in comparison.terms if isinstance(t, Constant)]
            variables = [(total, index[v]) for v, total in comparison.coefficients().items()]
            tests.append(Test(comparison.operator, (*variables, *constants)))
        return Clause(
            number,
            rule.name or (GOAL if rule.head.relation == GOAL and len(self._rules[GOAL]) == 1 else f"rule {number}"),
            tuple(slots),
            pattern(rule.head),
            tuple(factors),
            tuple(map(pattern, rule.conditions)),
            tuple(self._negated(atom.relation, pattern(atom)) for atom in rule.negations),
            tuple(tests),
            tuple(
                Structure(
                    index[s.variable], Pattern(self._functor(*_outline(s)), tuple(index[t] for t in s.atom.arguments))
                )
                for s in rule.structures
            ),
            rule.case_of,
        )

    def _negated(self, name: str, pattern: Pattern) -> Pattern:
        """What `not` reads. A semiring may drop a weighted fact, but it is still written."""
        if name in self._copied:
            pattern = evolve(pattern, relation=self._table(name))
        relation = self.relations[pattern.relation]
        if name not in self._has_weights or name in self._derived - self._copied:
            return pattern
        written = evolve(relation, name=f"%written_{relation.name}", written_of=pattern.relation, is_input=False)
        return evolve(pattern, relation=self._declare(written, f"%written_{name}"))

    def _slot(self, rule: Rule, term: Term) -> Slot:
        is_position = Kind.POSITION in self._kinds.of_term(rule, term)
        if isinstance(term, Constant):
            name = f'"{term.value}"' if isinstance(term.value, str) else str(term.value)
            return Slot(name, self._constant(term), is_position)
        negated = any(term in atom.arguments for atom in rule.negations)
        return Slot(term.shown, None, is_position, is_wildcard=negated and list(rule.terms()).count(term) == 1)

    def _required(self, pattern: Atom) -> tuple[tuple[int, int | Text], ...]:
        return tuple((c, self._constant(t)) for c, t in enumerate(pattern.arguments) if isinstance(t, Constant))

    def _tree(self, pattern: Atom) -> TreePattern:
        number = self._numbers[pattern.relation]
        label = tuple(c for c in named_columns(pattern) if c in self.relations[number].labels)
        return TreePattern(number, self._required(pattern), label)

    def _mark(self, pattern: Atom, is_arc: bool) -> Mark:
        number, (first, last) = self._numbers[pattern.relation], word_columns(pattern, is_arc)
        assert last is not None
        # A position in a second sequence is no place among the words, so it may be a label.
        partners = [c for c in named_columns(pattern) if Kind.SECOND in self._kinds.of_column(pattern.relation, c)]
        others = {*self.relations[number].labels, *partners} - {word.column for word in (first, last) if word}
        label = tuple(column for column in named_columns(pattern) if column in others)
        return Mark(is_arc, number, self._required(pattern), label, first, last)
