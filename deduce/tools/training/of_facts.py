"""What training changes where there is no grammar: the facts, and entries of arrays, that `%sum` lines name."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import reduce
from typing import Any, cast

from attrs import define, evolve

from deduce.api.arrays import WithArrays
from deduce.api.intake import Input
from deduce.api.options import Options
from deduce.api.parser import Parser
from deduce.errors import DeduceError, Diagnostic, SourceError
from deduce.model.symbols import as_written
from deduce.model.weights import WIDE, log_of, negative_weight
from deduce.rules.arities import written_name
from deduce.rules.assembly import assembled, own_program
from deduce.rules.checks import check
from deduce.rules.declarations import given_names
from deduce.rules.facts import (
    Facts,
    argument_texts,
    fact_line,
    fact_text,
    item_text,
    product_of,
    quoted,
    refuse_repeats,
)
from deduce.rules.inputs import Kind
from deduce.rules.kinds import Kinds
from deduce.rules.rule_file import Rules
from deduce.rules.syntax import Atom, Constant, Program, Rule
from deduce.support.files import composed
from deduce.tools.training.filling import filled
from deduce.tools.training.fitting import fitted
from deduce.tools.training.symmetry import Entry, alike, note_alike

_FILE = "<trained facts>"
_NEARLY_ONE = Decimal("1e-6")  # what rounding a file's weights may leave of a sum
_log = logging.getLogger("deduce")


@define
class _Parameter:
    key: str  # among the expected counts
    weight: Decimal


class FactModel:
    """Its weights are scaled to sum to one from the start, so that no iteration can lower the likelihood."""

    def __init__(self, options: Mapping[str, Any], corpus: list[Input], *, fill: bool, seed: int) -> None:
        chosen = Options.of(dict(options))
        self._options = {**options, "normalize": False, "semiring": "inside", "fact_counts": True}
        self._name, self._corpus = chosen.rules_name, corpus
        self._parser: Parser | None = None  # the last, while the same facts weigh 0
        rules, files = Rules.of(chosen.rules, chosen.params), list(map(Facts.load, chosen.facts))
        refuse_repeats(chosen.facts)
        self._program = program = assembled(rules, [file.whole() for file in files], None)
        kinds, own = check(program), len(own_program(rules).rules)
        if not program.sums:
            Parser(None, **{**options, "facts": files})  # rules that need a grammar are told so first
            raise DeduceError(
                f"{self._name} has no %sum line, so nothing says what to train; {_advice(program, kinds)}"
            )
        for fact in program.rules[:own]:
            if self._sum_of(fact.head.relation, argument_texts(fact)):
                message = "training writes this fact to a file, so it cannot stay among the rules"
                raise SourceError(Diagnostic(fact.head.place, message, "move it to a file, and give that to --facts"))
        self._sums: dict[object, list[_Parameter]] = {}
        self._fixed: list[str] = []  # the lines of the facts that are in no sum
        self._facts: dict[str, _Parameter] = {}  # by their text in a file
        self._entries: dict[str, tuple[Any, dict[tuple[int, ...], _Parameter]]] = {}  # each array, and those it trains
        for fact in program.rules[own:]:
            self._add_fact(fact)
        self._add_arrays()
        off = sum(abs(_total(parameters) - 1) > _NEARLY_ONE for parameters in self._sums.values())
        made_up = list(filled(program, kinds, _vocabulary(corpus), seed)) if fill else []
        for fact in made_up:
            self._add_fact(fact)
        if not self._sums:
            raise DeduceError(f"{self._name} has no facts to train; give them with --facts, or start with --fill")
        if off and not fill and not chosen.normalize:
            _log.warning("note: %s of the sums did not come to 1, so training starts by scaling them", f"{off:,}")
        self.fit({}, None)
        if not program.arrays:  # whose entries may tell the labels apart
            cure = "make their weights differ a little, or leave a relation's facts out and add --fill"
            note_alike(self._alike(program.rules[:own], [*program.rules[own:], *made_up], kinds), cure)

    def _alike(self, rules: Sequence[Rule], facts: Sequence[Rule], kinds: Kinds) -> list[str]:
        """Names some labels that nothing tells apart: not the rules, nor the input, nor the facts' weights."""
        if any(fact.structures for fact in facts):
            return []
        seen = {term.value for rule in rules for term in rule.terms() if isinstance(term, Constant)}
        labels: set[int | str] = set()
        weights: dict[Entry, Decimal] = {}
        compares = any(comparison.sides is None for rule in rules for comparison in rule.comparisons)
        for fact in facts:
            relation, values = fact.head.relation, [t.value for t in fact.head.arguments if isinstance(t, Constant)]
            for column, value in enumerate(values):
                is_seen = kinds.of_column(relation, column) & {Kind.WORD, Kind.POSITION}
                (seen if is_seen or (compares and isinstance(value, int)) else labels).add(value)
            entry, trained = ((relation,), *values), self._facts.get(fact_text(fact, quoted))
            weights[entry] = trained.weight if trained else WIDE.add(weights.get(entry, 0), product_of(fact.weights))
        return [as_written(cast(int | str, label)) for label in alike(weights, labels - seen)]

    def _sum_of(self, relation: str, arguments: Sequence[str]) -> object:
        """Names the sum that a fact is in by its line and its given arguments, or gives None."""
        for number, line in enumerate(self._program.sums):
            for pattern in (pattern for pattern in line if pattern.relation == relation):
                pairs = zip(pattern.arguments, arguments, strict=True)
                if all(as_written(term.value) == text for term, text in pairs if isinstance(term, Constant)):
                    return number, *(arguments[column] for _, column in sorted(given_names(pattern).items()))
        return None

    def _add_fact(self, fact: Rule) -> None:
        text = fact_text(fact, quoted)
        if not (name := self._sum_of(fact.head.relation, argument_texts(fact))):
            product = " * ".join(str(weight.number) for weight in fact.weights)
            self._fixed.append(fact_line(text, product) + "\n")
            return
        if negative := next((weight for weight in fact.weights if weight.number < 0), None):
            raise SourceError(Diagnostic(negative.place, negative_weight(negative.number)))
        if text not in self._facts:
            self._facts[text] = _Parameter(fact_text(fact), Decimal(0))
            self._sums.setdefault(name, []).append(self._facts[text])
        self._facts[text].weight = WIDE.add(self._facts[text].weight, product_of(fact.weights))

    def _add_arrays(self) -> None:
        summed = {pattern.relation for line in self._program.sums for pattern in line}
        for declared in (array for array in self._program.arrays if array.relation in summed):
            import numpy as np  # facts alone need none

            name = written_name(declared.relation)
            array, entries = _shared_array(name, len(declared.arguments), self._corpus), {}
            for index in np.ndindex(array.shape):
                if sum_name := self._sum_of(declared.relation, arguments := list(map(str, index))):
                    entries[index] = _Parameter(item_text(name, arguments), WIDE.exp(Decimal(array[index])))
                    self._sums.setdefault(sum_name, []).append(entries[index])
            self._entries[name] = array, entries

    def parser(self, *, is_shipped: bool) -> Parser:
        """Only its weights are new, unless some have fallen to 0 or it must be made again on a cluster's workers."""
        if self._parser is None or is_shipped:
            self._parser = Parser(None, **self._options | {"facts": [self._written()]})
        elif self._facts:
            by_line = dict(enumerate(self._facts.values(), 1))
            logs = []
            for weights in (fact.weights for fact in self._parser.plan.facts):
                place = weights[0].place if weights else None
                trained = by_line.get(place.line) if place and place.file == _FILE else None
                logs.append(_log_of(trained.weight if trained else product_of(weights)))
            self._parser = self._parser.reweighted(logs)
        return self._parser

    def inputs(self) -> list[Input]:
        if not (arrays := self._arrays()):
            return self._corpus
        return [evolve(one, arrays={**one.arrays, **arrays}) for one in self._corpus if isinstance(one, WithArrays)]

    def fit(self, counts: Mapping[Any, float], smoothing: float | None) -> None:
        for parameters in self._sums.values():
            weights = fitted([p.weight for p in parameters], [counts.get(p.key, 0.0) for p in parameters], smoothing)
            for parameter, weight in zip(parameters, weights, strict=True):
                if parameter.weight and not weight:
                    self._parser = None
                parameter.weight = weight

    def state(self) -> dict[str, Any]:
        return {"facts": self._written() if self._facts else None, "arrays": self._arrays() or None}

    def _written(self) -> Facts:
        """Each trained fact has a line, in order from the first, which is how `parser` finds it in the plan."""
        lines = [f"{text} += {parameter.weight:g}.\n" for text, parameter in self._facts.items()]
        return Facts("".join(lines + self._fixed), _FILE)

    def _arrays(self) -> dict[str, Any]:
        arrays = {name: array.copy() for name, (array, _) in self._entries.items()}
        for name, (_, entries) in self._entries.items():
            for index, parameter in entries.items():
                arrays[name][index] = _log_of(parameter.weight)
        return arrays


def _log_of(weight: Decimal) -> float:
    return log_of(weight) if weight else -math.inf


def _total(parameters: list[_Parameter]) -> Decimal:
    return reduce(WIDE.add, (parameter.weight for parameter in parameters))


def _advice(program: Program, kinds: Kinds) -> str:
    """Suggests a line for a relation that could be trained. One with no position is likelier to be a parameter."""

    def has_position(atom: Atom) -> bool:
        return any(Kind.POSITION in kinds.of_column(atom.relation, column) for column in range(len(atom.arguments)))

    indexes = {atom.relation for atom in program.indexes}
    atoms = [atom for atom in (*program.declared, *program.arrays) if atom.arguments and atom.relation not in indexes]
    if not atoms:
        return "add one such as: %sum emission(Tag, _) = 1"
    atom = min(atoms, key=has_position)
    given = [quoted(term.value) if isinstance(term, Constant) else term.shown for term in atom.arguments[:-1]]
    return f"add one such as: %sum {item_text(atom.relation, [*given, '_'])} = 1"


def _vocabulary(corpus: list[Input]) -> set[str]:
    def words(given: Any) -> Iterator[Any]:
        if isinstance(given, WithArrays):
            yield from words(given.words)
        elif isinstance(given, str | list | tuple):
            yield from given.split() if isinstance(given, str) else given
        else:
            from deduce.lattice import Lattice

            yield from (arc.word for arc in given.arcs) if isinstance(given, Lattice) else ()

    return {composed(word) for given in corpus for word in words(given) if isinstance(word, str)}


def _shared_array(name: str, axes: int, corpus: list[Input]) -> Any:
    """Gives, as doubles, an array that is to be trained. It is a parameter, so every input must have the same."""
    import numpy as np

    from deduce.api.arrays.libraries import plain

    if not all(isinstance(one, WithArrays) and name in one.arrays for one in corpus):
        raise DeduceError(f"the array {name} is in a %sum line, so every input needs it; give it with --arrays")
    first, *others = (plain(name, one.arrays[name]) for one in corpus if isinstance(one, WithArrays))
    if first.dtype.kind != "f" or first.ndim != axes or not (first < math.inf).all():
        raise DeduceError(f"to be trained, {name} must have {axes} axes and hold natural logs, with no NaN or +inf")
    if not all(np.array_equal(first, other) for other in others):
        raise DeduceError(f"the array {name} is in a %sum line, so it must be the same for every input")
    return first.astype(float)
