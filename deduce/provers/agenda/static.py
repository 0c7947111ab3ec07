"""Proves what needs no sentence on the compiled agenda, where there is too much of it for Python."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from deduce.machine.encoding import Encoding
from deduce.provers.agenda.prover import AgendaProver
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.provers.compiled.chart import CompiledChart
from deduce.rules.clauses import Item
from deduce.semirings import Semiring


def static_chart(system: System, semiring: Semiring[Any]) -> CompiledChart:
    """Takes a built-in semiring, and a system whose rules make no terms."""
    encoding, alone = Encoding.built_in(semiring), system.with_static_rules_alone()
    assert encoding
    return AgendaProver(alone).prove(Sentence(alone, (), ""), encoding, system.static_limits, 0, looks_ahead=False)


def proved_items(chart: CompiledChart) -> Iterator[tuple[Item, Any]]:
    """Yields each with its value."""
    plan = chart.system.plan
    for number in sorted(plan.dynamic.derived):
        relation, nodes = plan.relations[number], chart.node_array(number)
        items = zip(*chart.cells[nodes, : 1 + relation.arity].T.tolist(), strict=True)
        values = repeat(chart.encoding.semiring.one) if relation.boolean else chart.values(nodes)
        yield from zip(items, values, strict=False)
