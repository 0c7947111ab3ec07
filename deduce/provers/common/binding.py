"""Binds a plan to a grammar: gives every symbol a code, and weighs every written fact."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial, reduce
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import frozen

from deduce.errors import Diagnostic, SourceError
from deduce.grammar.model import Grammar
from deduce.grammar.views import GRAMMAR_RELATIONS, grammar_facts
from deduce.model.symbols import Argument, Symbol, SymbolTable, Word
from deduce.model.weights import ONE, WIDE
from deduce.provers.common.terms import Terms
from deduce.provers.common.weighing import Weigher
from deduce.rules.clauses import Item, Text, WrittenFact, WrittenTerm
from deduce.rules.inputs import WORD_FUNCTOR
from deduce.rules.plan import Plan
from deduce.rules.syntax import CONS, NIL
from deduce.semirings import Semiring
from deduce.semirings.base import Weighed

if TYPE_CHECKING:
    from deduce.provers.common.fact_tables import CodedTable
    from deduce.rules.tables import FactTable

_LARGE_TABLE = 1000  # rows. A job with fewer may never need NumPy


@frozen
class Lines:
    """The written facts that the semiring keeps. One that is written twice is here twice."""

    facts: list[Item]
    scores: list[float]
    values: list[Any]
    numbers: list[int | None]  # of the grammar's rule that each comes from; with no grammar, of the plan's fact
    decimals: str  # the weights as written. Text is far quicker to store and load than Decimals are


class _Line(NamedTuple):
    fact: Item
    weighed: Weighed[Any] | None
    number: int | None
    weight: Decimal


class Codes:
    """The integers that stand for symbols and terms."""

    def __init__(self, meanings: dict[Text, Argument], others: Iterable[Argument]) -> None:
        self._meanings = meanings
        self.symbols = SymbolTable(a for a in (*meanings.values(), *others) if not isinstance(a, int))
        self.terms = Terms()

    def of(self, constant: int | Text | WrittenTerm) -> int:
        if isinstance(constant, WrittenTerm):
            return self.terms.code((constant.functor, *map(self.of, constant.arguments)))
        return constant if isinstance(constant, int) else self.symbols.encode(self._meanings[constant])

    def of_body(self, body: Sequence[Symbol], functors: Mapping[tuple[str, int], int]) -> int:
        """Makes the list that `production` has for a rule's body."""
        rest = self.terms.code((functors[NIL, 0],))
        for symbol in reversed(body):
            first = self.symbols.encode(symbol)
            if isinstance(symbol, Word):
                first = self.terms.code((functors[WORD_FUNCTOR, 1], first))
            rest = self.terms.code((functors[CONS, 2], first, rest))
        return rest


@frozen
class Binding:
    codes: Codes
    lines: Lines
    tables: "tuple[CodedTable, ...]"  # whose facts are not among the lines
    rule_numbers: dict[Item, int]  # of the grammar's facts
    unscored_weight: Decimal | None  # one that a user's semiring kept, though it has no log


def reads_grammar(plan: Plan) -> bool:
    return not GRAMMAR_RELATIONS.isdisjoint(_inputs_by_name(plan))


def bound(plan: Plan, grammar: Grammar | None, start: str | None, semiring: Semiring[Any]) -> Binding:
    weigher, relations = Weigher(semiring, plan.relations), _inputs_by_name(plan)
    negated = {r.written_of: number for number, r in enumerate(plan.relations) if r.written_of is not None}
    read = grammar if reads_grammar(plan) else None
    rules = read.rules if read else ()
    of_rules = list(map(weigher.rule, rules))
    negates_grammar = any(relations.get(name) in negated for name in GRAMMAR_RELATIONS)
    kept = ((number, rule) for number, rule in enumerate(rules) if of_rules[number] or negates_grammar)
    given = list(grammar_facts(kept, set(relations)))
    if start is not None and "start" in relations:
        given.append(("start", (start,), None))

    written, large = _divided(plan)
    constants = _constants(plan, (fact for _, fact in written))
    in_tables = [table.symbols(partial(_meaning, grammar=grammar)) for _, table in large]
    mentioned = [part for _, arguments, _ in given for a in arguments for part in (a if isinstance(a, tuple) else [a])]
    mentioned += [*map(Word, read.words), *read.patterns] if read else ()
    mentioned += [symbol for columns in in_tables for own in columns for symbol in own or ()]
    codes = Codes({text: _meaning(text, grammar) for text in constants if isinstance(text, Text)}, mentioned)

    functors = {(r.name, r.arity): number for number, r in enumerate(plan.relations) if r.is_functor}
    lines = []
    for name, arguments, number in given:
        fact = (
            relations[name],
            *(codes.of_body(a, functors) if isinstance(a, tuple) else codes.symbols.encode(a) for a in arguments),
        )
        if number is None:
            lines.append(_Line(fact, weigher.one, None, ONE))
        else:
            lines.append(_Line(fact, of_rules[number], number, rules[number].weight))
    rule_numbers = {line.fact: line.number for line in lines if line.number is not None}
    for number, own in written:
        weight = reduce(WIDE.multiply, (part.number for part in own.weights), ONE)
        fact = own.relation, *map(codes.of, own.arguments)
        lines.append(_Line(fact, weigher.fact(own), None if grammar else number, weight))
    copies = {(negated[line.fact[0]], *line.fact[1:]): None for line in lines if line.fact[0] in negated}
    lines += [_Line(fact, weigher.one, None, ONE) for fact in copies]
    tables = _coded(large, in_tables, plan, codes, weigher, negated)
    return Binding(codes, _kept(lines), tables, rule_numbers, weigher.unscored)


def _inputs_by_name(plan: Plan) -> dict[str, int]:
    return {relation.name: number for number, relation in enumerate(plan.relations) if relation.is_input}


def _divided(plan: Plan) -> "tuple[list[tuple[int, WrittenFact]], list[tuple[int, FactTable]]]":
    """Gives the facts that are weighed one by one, and the tables that stay whole, with their numbers in the plan."""
    written, large = list(enumerate(plan.written_facts)), []
    for first, table in zip(
        accumulate(map(len, plan.fact_tables), initial=len(written)), plan.fact_tables, strict=False
    ):
        if len(table) >= _LARGE_TABLE:
            large.append((first, table))
        else:
            written += enumerate(table.facts(), first)
    return written, large


def _coded(
    tables: "Sequence[tuple[int, FactTable]]",
    symbols: Sequence[Sequence[Sequence[Argument] | None]],
    plan: Plan,
    codes: Codes,
    weigher: Weigher,
    negated: Mapping[int, int],
) -> "tuple[CodedTable, ...]":
    if not tables:
        return ()
    from deduce.provers.common.fact_tables import coded, unweighted, weighed

    keys = {relation: key[0] for relation, key in reversed(plan.dynamic.indexes(for_proofs=False)) if key}
    found = []
    for (first, table), columns in zip(tables, symbols, strict=True):
        encoded = [None if own is None else list(map(codes.symbols.encode, own)) for own in columns]
        found.append(coded(table, table.relation, first, encoded, weighed(table, weigher), keys.get(table.relation)))
        if (copy := negated.get(table.relation)) is not None:
            found.append(coded(table, copy, first, encoded, unweighted(table, weigher.semiring), keys.get(copy)))
    return tuple(found)


def _kept(lines: Sequence[_Line]) -> Lines:
    kept = [(line, line.weighed) for line in lines if line.weighed]
    return Lines(
        facts=[line.fact for line, _ in kept],
        scores=[weighed.score for _, weighed in kept],
        values=[weighed.value for _, weighed in kept],
        numbers=[line.number for line, _ in kept],
        decimals=" ".join([str(line.weight) for line, _ in kept]),
    )


def _constants(plan: Plan, facts: Iterable[WrittenFact]) -> Iterator[int | Text]:
    for clause in plan.static.clauses + plan.dynamic.clauses:
        yield from (slot.constant for slot in clause.slots if slot.constant is not None)
    for required in *(tree.required for tree in plan.trees), *(mark.required for mark in plan.marks):
        yield from (constant for _, constant in required)
    pending = [argument for fact in facts for argument in fact.arguments]
    while pending:
        if isinstance(argument := pending.pop(), WrittenTerm):
            pending += argument.arguments
        else:
            yield argument


def _meaning(constant: Text, grammar: Grammar | None) -> Argument:
    """Gives the word or the category that a string of the rule file stands for."""
    text = constant.text
    if grammar and constant.meets_words and constant.meets_categories and text in grammar.categories:
        if text in grammar.words:
            message = f'"{text}" is both a word and a category, and this column holds both kinds'
            raise SourceError(Diagnostic(constant.place, message, "keep words in a relation of their own"))
        return text
    return Word(text) if constant.meets_words else text
