"""Sets apart the relations that share a name and differ in their number of arguments, as Dyna and Prolog do.

Each is renamed to its outline, such as `rule(_, _)`, so that later stages can go on telling relations by name.
"""

from collections import defaultdict

from attrs import evolve

from deduce.rules.inputs import INPUTS, OWN_MARK
from deduce.rules.syntax import GOAL, Atom, Program


def with_arities_apart(program: Program) -> Program:
    """Renames the atoms of each name that has several arities. A slip keeps its name, for the checks."""
    arities: dict[str, set[int]] = defaultdict(set)
    for name, arity in _meant(program):
        arities[name].add(arity)
    fixed = {*INPUTS, GOAL, *(array.relation for array in program.arrays)}
    shared = {name: each for name, each in arities.items() if len(each) > 1 and name not in fixed}
    if not shared:
        return program

    def renamed(*atoms: Atom) -> tuple[Atom, ...]:
        return tuple(
            evolve(atom, relation=_outline(*_key(atom)))
            if len(atom.arguments) in shared.get(atom.relation, ())
            else atom
            for atom in atoms
        )

    rules = tuple(rule.with_atoms(renamed) for rule in program.rules)
    return evolve(program.with_patterns(renamed), rules=rules, declared=renamed(*program.declared))


def _outline(name: str, arity: int) -> str:
    return f"{name}({', '.join('_' * arity)})"


def written_name(relation: str) -> str:
    return relation.partition("(")[0].removesuffix(OWN_MARK) or relation


def _meant(program: Program) -> set[tuple[str, int]]:
    """Finds each name and arity that is declared, or is defined and also read by a rule for something else.

    A slip in a head is not read, and one in a body is not defined.
    """
    defined = {_key(rule.head) for rule in program.rules}
    read = {_key(atom) for rule in program.rules for atom in rule.body if _key(atom) != _key(rule.head)}
    return (defined & read) | set(map(_key, program.declared))


def _key(atom: Atom) -> tuple[str, int]:
    return atom.relation, len(atom.arguments)
