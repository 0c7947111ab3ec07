"""Why an item is in the chart, or why it is not. The Python prover's joins are run over a copy of any chart."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

from attrs import evolve

from deduce.errors import DeduceError, did_you_mean, printable, require_type
from deduce.forest.best import Best
from deduce.forest.reader import Reader
from deduce.model.symbols import FIRST_TERM, Symbol, Word, as_written
from deduce.provers.common.chart import Node
from deduce.provers.common.store import Store
from deduce.provers.common.terms import Terms
from deduce.provers.reference.matching import Matcher, instance
from deduce.rules.clauses import Clause, Item, span_of
from deduce.rules.joins import Join, Match, Unpack, bound_by, explaining_join
from deduce.rules.printing import clause_text, pattern_text, step_text
from deduce.rules.reader import read_query
from deduce.rules.syntax import Constant, Term
from deduce.search.priorities import NATS_IN_A_BIT
from deduce.semirings import Semiring
from deduce.semirings.tropical import Tropical
from deduce.support.graphs import components, reachable

_MOST_LINES, _DEEPEST_INDENT, _MOST_LACKS = 2000, 40, 3


def explain(reader: Reader, text: str, semiring: Semiring[Any]) -> str:
    require_type(text, str, "an item as text, such as 'goal'")
    doubt = [] if reader.is_whole else ["", "not exact: pruning or the agenda's order may have left out proofs"]
    return "\n".join(map(printable, [*_Explainer(reader, semiring).explain(text), *doubt]))


class _Explainer:
    def __init__(self, reader: Reader, semiring: Semiring[Any]) -> None:
        self._semiring = semiring
        self._reader, self._system, self._plan, chart = reader, reader.system, reader.system.plan, reader.chart
        self._terms = Terms(self._system.terms)
        self._codes: dict[int, int] = {}  # from the chart's terms to ours
        self._nodes = {self._copy(node): node for r in self._plan.dynamic.derived for node in chart.nodes(r)}
        proved = Store()
        for item in self._nodes:
            proved.add(item, 0.0)
        stores = [
            proved if r in self._plan.dynamic.derived else s for r, s in enumerate(self._system.stores(reader.sentence))
        ]
        self._matcher = Matcher(stores, self._system.constants, self._terms)
        self._clauses, self._best = self._plan.static.clauses + self._plan.dynamic.clauses, Best(reader)
        self._joins = [explaining_join(clause, self._plan.relations) for clause in self._clauses]

    def explain(self, text: str) -> list[str]:
        item = self._item(text)
        if item in self._matcher.stores[item[0]].scores:
            return self._proof(item)
        clauses = [clause for clause in self._clauses if clause.head.relation == item[0]]
        lines = [f"{self._text(item)} was not proved" if clauses else f"{self._text(item)} is not among the inputs"]
        for clause in clauses:
            lines += ["", f"{clause.name}: {clause_text(clause, self._plan.relations)}"]
            lines += [f"  {line}" for line in self._lacks(clause, item)]
        if self._reader.chart.has_only_needed_items(item[0]):
            name = self._plan.relations[item[0]].name
            lines += ["", f"only those items of {name} that the goal may need are proved; a --query asks for others"]
        return lines

    def _copy(self, node: Node) -> Item:
        chart, codes = self._reader.chart, self._codes

        def new_terms(item: Item) -> list[int]:
            return [code for code in item if code > FIRST_TERM and code not in codes]

        for (code,) in components(new_terms(chart.item(node)), lambda code: new_terms(chart.term(code))):
            codes[code] = self._terms.code(tuple(codes.get(part, part) for part in chart.term(code)))
        return tuple(codes.get(part, part) for part in chart.item(node))

    def _item(self, text: str) -> Item:
        rule, relations = read_query(text), self._plan.relations
        numbers = {(r.name, r.arity, r.is_functor): number for number, r in enumerate(relations)}
        structures = {structure.variable: structure.atom for structure in rule.structures}

        def number_of(name: str, arity: int, is_functor: bool) -> int:
            if (name, arity, is_functor) not in numbers:
                known = [f"{r.name}/{r.arity}" for r in relations if r.is_functor == is_functor and "%" not in r.name]
                hint = did_you_mean(f"{name}/{arity}", known) or "there are " + (", ".join(known) or "none")
                raise DeduceError(f"no rule that the goal needs has {name}/{arity}; {hint}")
            return numbers[name, arity, is_functor]

        def codes(name: str, arguments: tuple[Term, ...], is_functor: bool) -> Item:
            number = number_of(name, len(arguments), is_functor)
            for column in relations[number].positions:
                if isinstance(term := arguments[column], Constant) and not isinstance(term.value, int):
                    raise DeduceError(f"argument {column + 1} of {name} is a position, so it must be an integer")
            return number, *(
                code(term, column in relations[number].word_columns) for column, term in enumerate(arguments)
            )

        def code(term: Term, is_word: bool) -> int:
            if not isinstance(term, Constant):
                if term not in structures:
                    hint = "give its value" if term.anonymous else f'for a string, write "{term.shown}"'
                    raise DeduceError(f"the item to explain must have no variables, but it has {term.shown}; {hint}")
                return self._terms.code(codes(structures[term].relation, structures[term].arguments, True))
            if isinstance(term.value, int):
                return term.value
            symbols = self._reader.sentence.symbols
            readings: list[Symbol] = [Word(term.value), term.value] if is_word else [term.value]
            readings += [s for s in self._system.symbols.symbols if term.value[:1] == "<" and str(s) == term.value]
            for symbol in readings:
                if symbol in symbols:
                    return symbols.encode(symbol)
            hint = did_you_mean(term.value, [s for s in self._system.symbols.symbols if isinstance(s, str)])
            raise DeduceError(f"nothing here is called {as_written(term.value)}; {hint or 'check its spelling'}")

        return codes(rule.head.relation, rule.head.arguments, False)

    def _proof(self, root: Item) -> list[str]:
        """Each item is followed by the rule that proved it, and under it that rule's body. None is proved twice."""
        lines: list[str] = []
        shown = set()
        pending = [(root, 0, "")]
        while pending and len(lines) < _MOST_LINES:
            item, depth, role = pending.pop()
            found = None if item in shown or role else self._body(item)
            notes = [] if role or self._plan.relations[item[0]].boolean else [self._worth(item)]
            notes += [f"by {found[0].name}"] if found else ["as above"] * (item in shown and not role)
            lines.append(f"{'  ' * min(depth, _DEEPEST_INDENT)}{role}{self._text(item)}   {', '.join(notes)}".rstrip())
            if found:
                shown.add(item)
                clause, values = found
                roles = [""] * len(clause.factors) + ["if "] * len(clause.conditions)
                body = [
                    (instance(pattern, values), depth + 1, r) for pattern, r in zip(clause.body, roles, strict=True)
                ]
                pending += reversed(body)
        if not self._plan.relations[root[0]].boolean and self._cost(root) == -math.inf:
            lines.append("a cycle gains weight, so no proof is the best; this is one of them")
        return lines + [f"… the proof goes on past {_MOST_LINES:,} lines"] * bool(pending)

    def _worth(self, item: Item) -> str:
        if isinstance(self._semiring, Tropical):
            return f"{self._semiring.shown(self._score(item)):.15g}"
        return f"{self._cost(item):.2f} bits"

    def _cost(self, item: Item) -> float:
        return 0.0 - self._score(item) / NATS_IN_A_BIT

    def _score(self, item: Item) -> float:
        node = self._nodes.get(item)
        score = self._matcher.stores[item[0]].scores[item] if node is None else self._reader.chart.values([node])[0]
        return float(score)

    def _body(self, item: Item) -> tuple[Clause, list[int]] | None:
        """The clause of the item's best proof and its slots' values. None for an input."""
        wanted = None
        if item in self._nodes and not self._plan.relations[item[0]].boolean and self._cost(item) > -math.inf:
            proof = self._best.proof(self._nodes[item])
            wanted = proof and (proof.clause, {self._copy(child) for child in proof.children})
        found: list[tuple[float, int, Clause, list[int]]] = []
        for clause, values in self._ways(item) if wanted else self._ways_without_circles(item):
            factors = [instance(pattern, values) for pattern in clause.factors]
            if not wanted or (wanted[0] == clause.number and wanted[1].issubset(factors)):
                found.append((sum(map(self._cost, factors)), len(found), clause, values))
        return min(found)[2:] if found else None

    def _ways(self, item: Item) -> list[tuple[Clause, list[int]]]:
        joins = (join for join in self._joins if join.clause.head.relation == item[0])
        return [(join.clause, list(values)) for join in joins for values in self._matcher.solutions(join, item)]

    def _ways_without_circles(self, root: Item) -> list[tuple[Clause, list[int]]]:
        """Those that do not rest on the item itself, as a left-recursive prediction does. One span is searched."""
        relations, length = self._plan.relations, self._reader.sentence.length
        span, derived = span_of(root, relations, length), self._plan.static.derived | self._plan.dynamic.derived

        def needs(clause: Clause, values: list[int]) -> set[Item]:
            body = (instance(pattern, values) for pattern in clause.body if pattern.relation in derived)
            return {item for item in body if span_of(item, relations, length) == span}

        ways = cache(lambda item: [needs(*way) for way in self._ways(item)])
        doubtful = reachable([root], lambda item: set().union(*ways(item)))
        while cleared := {i for i in doubtful if i != root and any(map(doubtful.isdisjoint, ways(i)))}:
            doubtful -= cleared
        return [way for way in self._ways(root) if doubtful.isdisjoint(needs(*way))] or self._ways(root)

    def _lacks(self, clause: Clause, item: Item) -> Iterator[str]:
        """Finds the longest start of the clause's join that has a way through, and says what came next."""
        join = explaining_join(clause, self._plan.relations)
        for length in range(len(join.steps), -1, -1):
            ways = [list(values) for values in self._matcher.solutions(evolve(join, steps=join.steps[:length]), item)]
            if not ways:
                continue
            if length == len(join.steps):
                is_needless = self._reader.is_whole and self._reader.chart.has_only_needed_items(item[0])
                cause = "but the goal cannot use" if is_needless else "so a beam must have dropped"
                yield f"has all that it needs, {cause} the item"
                return
            ways = [values for values in ways if self._is_within(item, join, length, values)] or ways
            lines = list(dict.fromkeys(self._lack(join, length, values) for values in ways))
            yield from lines[:_MOST_LACKS]
            yield from [f"and {len(lines) - _MOST_LACKS:,} more such ways"] * (len(lines) > _MOST_LACKS)
            return
        yield "has a head that does not match"

    def _is_within(self, item: Item, join: Join, length: int, values: list[int]) -> bool:
        """A way that has already left the item's span is seldom the one that was meant."""
        start, end = span_of(item, self._plan.relations, self._reader.sentence.length)
        return all(start <= values[slot] <= end for slot in _known(join, length) if join.clause.slots[slot].is_position)

    def _lack(self, join: Join, length: int, values: list[int]) -> str:
        clause, relations, known = join.clause, self._plan.relations, _known(join, length)
        names = [
            self._written(values[number]) if number in known and slot.constant is None else slot.name
            for number, slot in enumerate(clause.slots)
        ]
        for structure in clause.structures:
            if structure.slot not in known:
                names[structure.slot] = pattern_text(structure.pattern, names, relations)
        step = join.steps[length]
        lack = f"{'lacks' if isinstance(step, Match) else 'fails'} {step_text(step, names, relations)}"
        if isinstance(step, Unpack):
            lack = f"cannot match {names[step.slot]} with {pattern_text(step.match.pattern, names, relations)}"
        had = [step_text(s, names, relations) for s in join.steps[:length] if isinstance(s, Match)]
        return lack + (f", given {', '.join(had)}" if had else "")

    def _text(self, item: Item) -> str:
        return self._reader.text(item, self._terms.__getitem__)

    def _written(self, code: int) -> str:
        return self._reader.written(code, self._terms.__getitem__)


def _known(join: Join, length: int) -> set[int]:
    """The slots that have values after this many steps."""
    return {*join.clause.head.slots, *(slot for step in join.steps[:length] for slot in bound_by(step))}
