"""Puts a rule file, its files of facts and a query together as one program."""

from collections.abc import Sequence

from attrs import evolve

from deduce.errors import Diagnostic, Place, SourceError, did_you_mean
from deduce.rules.arities import with_arities_apart
from deduce.rules.inputs import INPUTS, OWN_MARK, PRODUCTION
from deduce.rules.notation import written_out
from deduce.rules.reader import read_program, read_query
from deduce.rules.rule_file import Rules
from deduce.rules.syntax import ANSWER, GOAL, Atom, Constant, Excerpt, Program, Rule, Term, Variable


def own_program(rules: Rules) -> Program:
    """Gives what the rule files say, with no notation left in it."""
    return written_out(rules.program())


def assembled(rule_file: Rules, facts: Sequence[Excerpt], query: str | None) -> Program:
    program = own_program(rule_file)
    asked = None if query is None else read_query(query)
    known = {atom.relation for rule in program.rules for atom in (rule.head, *rule.body)}
    known |= {atom.relation for atom in (*program.declared, *([asked.head] if asked else []))}
    known |= {atom.relation for atom in program.arrays}
    rules, diagnostics = list(program.rules), []
    for supplied in map(read_excerpt, facts):
        rules += supplied.rules
        others = list(supplied.directives)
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
        rules.append(
            Rule("the query", answer, factors=(pattern,), comparisons=asked.comparisons, structures=asked.structures)
        )
        # With no goal of the program's own, the goal is the sum of the answers.
        if pattern.relation != GOAL and all(rule.head.relation != GOAL for rule in rules):
            anything = tuple(Variable(f"_@{column}", pattern.place) for column in range(len(pattern.arguments)))
            rules.append(Rule(GOAL, Atom(GOAL, (), pattern.place), factors=(evolve(answer, arguments=anything),)))
    own = {atom.relation for atom in (*program.declared, *program.arrays, *(rule.head for rule in program.rules))}
    # Facts of production need no declaration, since files had them before the input did.
    own |= {rule.head.relation for rule in rules} & {PRODUCTION}
    return with_arities_apart(_with_own_names(evolve(program, rules=tuple(rules)), own & INPUTS.keys()))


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
    computed = {comparison.defines for comparison in asked.comparisons}
    return tuple(path for variable, path in paths.items() if variable not in computed)


def read_excerpt(excerpt: Excerpt) -> Program:
    """Its rules are in the order of the file."""
    program = Program((), (), Place(excerpt.file, 1))
    if excerpt.masked:
        program = read_program(excerpt.text, excerpt.file, excerpt.masked)
    rules = sorted(program.rules + excerpt.facts, key=lambda rule: (rule.head.place.line, rule.head.place.column))
    return evolve(program, rules=tuple(rules))


def _with_own_names(program: Program, taken: set[str]) -> Program:
    """Sets a relation of the file's own, such as `start` or `end`, apart from the input of that name."""

    def marked(*atoms: Atom) -> tuple[Atom, ...]:
        return tuple(evolve(a, relation=a.relation + OWN_MARK) if a.relation in taken else a for a in atoms)

    if not taken:
        return program
    return evolve(
        program.with_patterns(marked),
        rules=tuple(rule.with_atoms(marked) for rule in program.rules),
        declared=marked(*program.declared),
        arrays=marked(*program.arrays),
        indexes=marked(*program.indexes),
    )
