"""Proves what needs no sentence on the compiled agenda, where there is too much of it for Python."""

from itertools import repeat
from typing import Any

from deduce.machine.encoding import Encoding
from deduce.provers.agenda.prover import AgendaProver
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.rules.clauses import Item
from deduce.semirings import Semiring


def static_values(system: System, semiring: Semiring[Any]) -> dict[Item, Any]:
    """Takes a built-in semiring, and a system whose rules make no terms."""
    encoding, alone, found = Encoding.built_in(semiring), system.with_static_rules_alone(), dict[Item, Any]()
    assert encoding
    chart = AgendaProver(alone).prove(Sentence(alone, (), ""), encoding, system.static_limits, 0, looks_ahead=False)
    for number in sorted(system.plan.static.derived):
        relation, nodes = system.plan.relations[number], chart.node_array(number)
        items = zip(*chart.cells[nodes, : 1 + relation.arity].T.tolist(), strict=True)
        found.update(zip(items, repeat(semiring.one) if relation.boolean else chart.values(nodes), strict=False))
    return found
