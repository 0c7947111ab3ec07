"""The plan: all that a prover needs to know about a deduction system."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve, frozen

from deduce.errors import SourceError
from deduce.rules.clauses import Array, Binding, Clause, Mark, Relation, TreePattern, WrittenFact, slots_in
from deduce.rules.facts import Facts
from deduce.rules.folding import Fold, folded
from deduce.rules.joins import Join, backward_join, forward_join, searches
from deduce.rules.rule_file import Rules
from deduce.rules.spans import in_chain_order, oriented
from deduce.rules.syntax import Excerpt
from deduce.support.cache import digest, remembered
from deduce.support.files import PathName
from deduce.support.graphs import components
from deduce.support.lazy import lazy

if TYPE_CHECKING:
    from deduce.rules.tables import FactTable


@frozen(eq=False)
class Stratum:
    """Clauses that are proved together, with every join that they need."""

    clauses: tuple[Clause, ...]
    derived: frozenset[int]
    seeds: tuple[Join, ...]  # for clauses that need no derived item, or that wait for a stage
    triggers: dict[int, list[Join]]  # by the relation of a new item
    proofs: dict[int, list[Join]]  # by the relation of a weighted head
    # A clause that negates what is derived here waits until that is finished. The first stage is 0, and each begins
    # when the one before can prove no more.
    stages: dict[int, int]  # by the number of each clause that waits

    @staticmethod
    def of(clauses: Sequence[Clause], relations: Sequence[Relation]) -> "Stratum":
        derived = frozenset(clause.head.relation for clause in clauses)
        seeds, triggers, proofs = [], defaultdict(list), defaultdict(list)
        stages = _stages(clauses, derived)
        for clause in clauses:
            places = [atom for atom, pattern in enumerate(clause.body) if pattern.relation in derived]
            for atom in places:
                triggers[clause.body[atom].relation].append(forward_join(clause, atom, relations))
            if not places or clause.number in stages:
                seeds.append(forward_join(clause, None, relations))
            if not relations[clause.head.relation].boolean:
                proofs[clause.head.relation].append(backward_join(clause, relations))
        return Stratum(tuple(clauses), derived, tuple(seeds), dict(triggers), dict(proofs), stages)

    @property
    def last_stage(self) -> int:
        return max(self.stages.values(), default=0)

    def joins(self, stage: int, relation: int | None = None) -> Sequence[Join]:
        """Gives those that a new item of a relation sets off at some stage, or else those that open the stage."""
        if relation is None:
            return [join for join in self.seeds if self.stages.get(join.clause.number, 0) == stage]
        joins = self.triggers.get(relation, ())
        return [join for join in joins if self.stages.get(join.clause.number, 0) <= stage] if self.stages else joins

    def indexes(self, *, for_proofs: bool = True) -> list[tuple[int, tuple[int, ...]]]:
        """Each relation and key that some join searches by, other than the whole item."""
        groups = [self.seeds, *self.triggers.values(), *(self.proofs.values() if for_proofs else ())]
        joins = [join for group in groups for join in group]
        steps = searches([step for join in joins for step in join.steps])
        return sorted({(s.pattern.relation, s.key) for s in steps if len(s.key) < len(s.pattern.slots)})


def _stages(clauses: Sequence[Clause], derived: Collection[int]) -> dict[int, int]:
    own: dict[int, list[Clause]] = defaultdict(list)
    for clause in clauses:
        own[clause.head.relation].append(clause)
    if not any(pattern.relation in derived for clause in clauses for pattern in clause.negations):
        return {}

    def needs(relation: int) -> list[int]:
        return [p.relation for c in own[relation] for p in (*c.body, *c.negations) if p.relation in derived]

    stages, finished = {}, dict[int, int]()  # the second has the stage at whose end each relation is whole
    for group in components(list(own), needs):
        last = max((finished.get(needed, 0) for relation in group for needed in needs(relation)), default=0)
        for clause in (clause for relation in group for clause in own[relation]):
            if negated := [finished[p.relation] for p in clause.negations if p.relation in derived]:
                stages[clause.number] = 1 + max(negated)
                last = max(last, stages[clause.number])
        finished |= dict.fromkeys(group, last)
    return stages


@frozen(slots=False, eq=False)
class Plan:
    """`static` is proved once for a grammar, and `dynamic` once for each sentence."""

    relations: tuple[Relation, ...]
    goal: int
    static: Stratum
    dynamic: Stratum
    written_facts: tuple[WrittenFact, ...]  # those that are in no table
    trees: tuple[TreePattern, ...]
    query: int | None  # the relation of the items that match the query
    folds: tuple[Fold, ...]
    unused: tuple[str, ...]
    outline_digest: str  # of all that it was made from, but for the rows of its tables
    marks: tuple[Mark, ...] = ()  # the %arc and %tag lines
    asked: tuple[tuple[int, ...], ...] = ()  # for each variable of the query: its column, and its path into a term
    fact_tables: "tuple[FactTable, ...]" = ()

    @staticmethod
    def load(
        path: PathName | Rules,
        facts: Iterable[PathName | Facts] = (),
        query: str | None = None,
        params: Mapping[str, object] | None = None,
    ) -> "Plan":
        """Plan a .rules file, or the shipped system with this bare name."""
        files, rules = list(map(Facts.load, facts)), Rules.of(path, params)
        return _with_facts(rules, files, query) if files else _outline(rules, (), query).plan

    @staticmethod
    def from_string(text: str, file: str = "<rules>", facts: Sequence[Facts] = (), query: str | None = None) -> "Plan":
        return Plan.load(Rules.unchecked(text, file), facts, query)

    @lazy
    def digest(self) -> str:
        """Of all that it was made from."""
        return digest(self.outline_digest, *(table.digest for table in self.fact_tables))

    @lazy
    def facts(self) -> tuple[WrittenFact, ...]:
        """The written facts, and then the rows of each table. They take long to make if there are many rows."""
        return (*self.written_facts, *(fact for table in self.fact_tables for fact in table.facts()))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "facts"}

    @lazy
    def filled_relations(self) -> frozenset[int]:
        """Those that have facts, in a table or not."""
        return frozenset([fact.relation for fact in self.written_facts] + [t.relation for t in self.fact_tables])

    @lazy
    def arrays(self) -> dict[int, Array]:
        """By the number of its relation, each array that the rules declare."""
        return {number: relation.array for number, relation in enumerate(self.relations) if relation.array}

    @property
    def has_structure(self) -> bool:
        """Whether a proof has something to show: a tree, arcs or tags."""
        return bool(self.trees or self.marks)

    @property
    def has_only_marked_nodes(self) -> bool:
        """Whether the arcs and tags say all that there is to say of a proof, since every tree node is of their kind."""
        return bool(self.marks) and {tree.relation for tree in self.trees} <= {mark.relation for mark in self.marks}

    @lazy
    def relations_of_facts(self) -> frozenset[int]:
        """Those that have written facts and no rules."""
        return frozenset(n for n in self.filled_relations if self.relations[n].name[0] != "%")

    @lazy
    def width(self) -> int:
        """The integers in the longest item, which starts with its relation."""
        return 1 + max(relation.arity for relation in self.relations)

    @lazy
    def has_terms(self) -> bool:
        return any(relation.is_functor for relation in self.relations)

    @lazy
    def weighs_conditions(self) -> bool:
        """Whether a weighted item is in a side condition, or any is under `not`. A cheap proof may then wait."""
        if self.dynamic.stages:
            return True
        conditions = {pattern.relation for clause in self.dynamic.clauses for pattern in clause.conditions}
        return any(not self.relations[relation].boolean for relation in conditions & self.dynamic.derived)

    @lazy
    def may_count_for_ever(self) -> bool:
        """Whether a recursive rule works out a number in its head from those in its own recursion."""
        needs: dict[int, list[int]] = defaultdict(list)
        for clause in self.dynamic.clauses:
            needs[clause.head.relation] += [pattern.relation for pattern in clause.body]
        groups = {relation: group for group in components(list(needs), needs.__getitem__) for relation in group}
        return any(_has_new_number(clause, groups[clause.head.relation]) for clause in self.dynamic.clauses)


def _has_new_number(clause: Clause, recursive: Collection[int]) -> bool:
    """Whether the head has a number that is neither copied from the body nor fixed by items outside the recursion."""
    fixed = slots_in(*(pattern for pattern in clause.body if pattern.relation not in recursive))
    fixed.update(number for number, slot in enumerate(clause.slots) if slot.constant is not None)
    equations = [set(test.slots) for test in clause.tests if test.operator == "="]
    for _ in equations:
        fixed.update(*[slots for slots in equations if len(slots - fixed) == 1])
    computed = set[int]().union(*equations) - fixed - slots_in(*clause.body)
    return not computed.isdisjoint(clause.head.slots)


class _Outline(NamedTuple):
    """A plan that has no tables yet, and what it makes of each, by the table's number."""

    plan: Plan
    bindings: dict[int, Binding]
    tables_as_rules: set[int]


def _with_facts(rules: Rules, facts: Sequence[Facts], query: str | None) -> Plan:
    """Plans with a blank fact for each table, and again with real ones if they must be blamed or become clauses."""
    from deduce.rules.samples import excerpts  # a job with no facts needs neither
    from deduce.rules.tables import FactTable

    readings = [supplied.reading() for supplied in facts]
    tables = [table for reading in readings for table in reading.tables]
    try:
        outline = _outline(rules, excerpts(readings, ()), query)
        sampled = outline.tables_as_rules
    except SourceError:
        if not tables:
            raise
        sampled = set(range(len(tables)))
    if sampled:
        outline = _outline(rules, excerpts(readings, sampled), query)
    bound = tuple(FactTable(tables[number], binding) for number, binding in outline.bindings.items())
    return evolve(outline.plan, fact_tables=bound)


@lru_cache(maxsize=32)
def _outline(rules: Rules, facts: tuple[Excerpt, ...], query: str | None) -> _Outline:
    lines = {fact.head.place.line_text: None for excerpt in facts for fact in excerpt.facts}  # no repr has them
    key = digest(*rules.content, *(own.file for own in (*rules.included, rules)), repr(facts), repr(query), *lines)
    return remembered(("plan", key), lambda: _plan(rules, facts, query, key), worth_keeping=0.02)


def _plan(rules: Rules, facts: Sequence[Excerpt], query: str | None, key: str) -> _Outline:
    from deduce.rules.assembly import assembled, variable_paths  # a plan that is on disk needs none of the front end
    from deduce.rules.checks import check
    from deduce.rules.lowering import Lowering
    from deduce.rules.queries import without_whole_copy

    program = assembled(rules, facts, query)
    lowered = Lowering(program, check(program))
    clauses, relations, folds = folded(lowered.clauses, lowered.relations)
    relations = oriented(relations, clauses)
    if (answers := lowered.query) is not None:
        asked = next(c for c in lowered.clauses if c.head.relation == answers).factors[0].relation
        relations[answers] = evolve(relations[answers], name=relations[asked].name + "?")
        clauses, answers = without_whole_copy(clauses, relations, answers)
    clauses = [in_chain_order(clause, relations) for clause in clauses]
    static, dynamic = (
        Stratum.of([clause for clause in clauses if relations[clause.head.relation].static is is_static], relations)
        for is_static in (True, False)
    )
    plan = Plan(
        tuple(relations),
        lowered.goal,
        static,
        dynamic,
        tuple(lowered.facts),
        tuple(lowered.trees),
        answers,
        tuple(folds),
        tuple(lowered.unused),
        key,
        tuple(lowered.marks),
        () if query is None else variable_paths(query),
    )
    return _Outline(plan, lowered.bindings, lowered.tables_as_rules)
