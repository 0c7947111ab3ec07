"""Puts a rule file, its files of facts and a query together as one program."""

from collections.abc import Sequence

from attrs import evolve

from deduce.errors import Diagnostic, Place, SourceError, did_you_mean
from deduce.rules.arities import with_arities_apart
from deduce.rules.inputs import ARRAY_MARK, INPUTS, SENTENCE_INPUTS
from deduce.rules.reader import read_program, read_query
from deduce.rules.syntax import ANSWER, GOAL, Atom, Constant, Excerpt, Program, Rule, Term, Variable


def assembled(text: str, file: str, facts: Sequence[Excerpt], query: str | None) -> Program:
    program = read_program(text, file)
    asked = None if query is None else read_query(query)
    known = {atom.relation for rule in program.rules for atom in (rule.head, *rule.body)}
    known |= {atom.relation for atom in (*program.declared, *([asked.head] if asked else []))}
    known |= {atom.relation for atom in program.arrays}
    rules, diagnostics = list(program.rules), []
    for supplied in map(read_excerpt, facts):
        rules += supplied.rules
        others = [*supplied.patterns, *supplied.declared, *supplied.arrays]
        others += [rule.head for rule in supplied.rules if not rule.is_fact]
        diagnostics += [
            Diagnostic(a.place, "a file of facts holds only facts", "move this to the rules") for a in others
        ]
        strangers = {
            rule.head.relation: rule.head for rule in reversed(supplied.rules) if rule.head.relation not in known
        }
        for name, head in strangers.items():
            diagnostics.append(Diagnostic(head.place, f"no rule reads {name}", did_you_mean(name, known)))
    if diagnostics:
        raise SourceError(*diagnostics)
    if asked:
        pattern = asked.head
        answer = evolve(pattern, relation=ANSWER)
        rules.append(Rule("the query", answer, factors=(pattern,), structures=asked.structures))
        # With no goal of the program's own, the goal is the sum of the answers.
        if pattern.relation != GOAL and all(rule.head.relation != GOAL for rule in rules):
            anything = tuple(Variable(f"_@{column}", pattern.place) for column in range(len(pattern.arguments)))
            rules.append(Rule(GOAL, Atom(GOAL, (), pattern.place), factors=(evolve(answer, arguments=anything),)))
    return with_arities_apart(_with_arrays_marked(evolve(program, rules=tuple(rules))))


def variable_paths(query: str) -> tuple[tuple[int, ...], ...]:
    """Says where each variable of a query first stands, from left to right, by the arguments that lead to it."""
    asked = read_query(query)
    terms = {structure.variable: structure.atom for structure in asked.structures}
    paths: dict[Variable, tuple[int, ...]] = {}
    pending: list[tuple[tuple[int, ...], Term | Atom]] = [((), asked.head)]
    while pending:
        path, part = pending.pop()
        if isinstance(part, Variable) and part not in terms:
            paths.setdefault(part, path)
        elif not isinstance(part, Constant):
            arguments = (terms[part] if isinstance(part, Variable) else part).arguments
            pending += reversed([((*path, column), argument) for column, argument in enumerate(arguments)])
    return tuple(paths.values())


def read_excerpt(excerpt: Excerpt) -> Program:
    """Its rules are in the order of the file."""
    program = Program((), (), Place(excerpt.file, 1))
    if excerpt.masked:
        program = read_program(excerpt.text, excerpt.file, excerpt.masked)
    rules = sorted(program.rules + excerpt.facts, key=lambda rule: (rule.head.place.line, rule.head.place.column))
    return evolve(program, rules=tuple(rules))


def _with_arrays_marked(program: Program) -> Program:
    """Sets an array such as `start` or `unary` apart from the grammar's relation of that name."""
    taken = {atom.relation for atom in program.arrays if atom.relation in INPUTS.keys() - SENTENCE_INPUTS}

    def marked(*atoms: Atom) -> tuple[Atom, ...]:
        return tuple(evolve(a, relation=a.relation + ARRAY_MARK) if a.relation in taken else a for a in atoms)

    if not taken:
        return program
    rules = tuple(rule.with_atoms(marked) for rule in program.rules)
    return evolve(program.with_patterns(marked), rules=rules, arrays=marked(*program.arrays))
