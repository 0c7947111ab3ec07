"""The static checks of a deduction system. All mistakes are gathered before any is reported."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from attrs import evolve

from deduce.errors import Diagnostic, SourceError, did_you_mean
from deduce.rules.arities import written_name
from deduce.rules.declarations import check_marks, check_sums
from deduce.rules.inputs import INPUTS, Kind, columns_of
from deduce.rules.kinds import Kinds
from deduce.rules.syntax import ANSWER, GOAL, Atom, Program, Rule, Variable
from deduce.support.graphs import components

# Generated code nests a loop for each item of a rule, and Python allows 20 levels.
MAX_RULE_ITEMS = 16
MAX_ARITY = 16
_ANOTHER_ARITY = "a relation of another arity must be defined and read, or be declared with %facts"


class _Arities(dict[str, int]):
    """Each relation's number of arguments."""

    @cached_property
    def of_shared_name(self) -> dict[str, list[int]]:
        """For each name that several relations have, their arities."""
        shared = defaultdict(list)
        for relation, arity in sorted(self.items(), key=lambda item: item[1]):
            if "(" in relation:
                shared[relation.partition("(")[0]].append(arity)
        return shared


def check(program: Program) -> Kinds:
    """The kinds of a sound program's arguments. Raises SourceError for any other."""
    arities = _arities(program)
    diagnostics = [*_check_goal(program), *_check_arrays(program), *_check_negations(program)]
    for pattern in program.patterns:
        diagnostics += _check_use(pattern, arities)
    for pattern in program.trees:
        if pattern.relation in INPUTS:
            message = f"{pattern.relation} is an input, so it cannot be a tree node"
            diagnostics.append(Diagnostic(pattern.place, message, "name a relation that a rule defines"))
    for rule in program.rules:
        diagnostics += _check_relations(rule, arities)
        diagnostics += _check_variables(rule)
    kinds = Kinds(_without_misfits(program, arities))
    later = _check_sequences(program, kinds, arities), check_marks(program, kinds), check_sums(program)
    if diagnostics := diagnostics + kinds.diagnostics or list(chain(*later)):
        raise SourceError(*diagnostics)
    return kinds


def _arities(program: Program) -> _Arities:
    """Each relation's number of arguments: for a defined one, the number that it most often has."""
    uses: dict[str, Counter[int]] = {rule.head.relation: Counter() for rule in program.rules}
    for rule in program.rules:
        for atom in rule.head, *rule.body:
            if atom.relation in uses:
                uses[atom.relation][len(atom.arguments)] += rule.stands_for
    usual = {relation: counts.most_common(1)[0][0] for relation, counts in uses.items()}
    usual |= {atom.relation: len(atom.arguments) for atom in (*program.declared, *program.arrays)}
    if GOAL in usual:
        usual[GOAL] = 0
    return _Arities(usual | input_arities(program))


def input_arities(program: Program) -> dict[str, int]:
    """Gives `final` two arguments if its first use has them, in rules that read no words."""
    atoms = [atom for rule in program.rules for atom in rule.body]
    ends = next((len(atom.arguments) for atom in atoms if atom.relation == "final"), 1)
    is_pair = ends == 2 and all(atom.relation != "word" for atom in atoms)
    return {relation: len(columns) for relation, columns in INPUTS.items()} | {"final": 1 + is_pair}


def _check_arrays(program: Program) -> Iterator[Diagnostic]:
    names = [array.relation for array in program.arrays]
    for number, array in enumerate(program.arrays):
        if array.relation in (*INPUTS, GOAL, *names[:number], *(atom.relation for atom in program.declared)):
            yield Diagnostic(
                array.place, f"the name {written_name(array.relation)} is taken", "choose another name for this array"
            )
        for term in array.arguments:
            if not isinstance(term, Variable):
                yield Diagnostic(term.place, "an axis takes a name, not a size", "the array itself gives its sizes")
    for rule in program.rules:
        if rule.head.relation in names:
            message = f"{written_name(rule.head.relation)} is an array, so no rule or fact may define it"
            yield Diagnostic(rule.head.place, message, "choose another name")


def _check_sequences(program: Program, kinds: Kinds, arities: dict[str, int]) -> Iterator[Diagnostic]:
    """With two sequences, whatever an input's length cuts short must belong to just one of them."""
    names = {"position", *(array.relation for array in program.arrays)}
    for rule in program.rules if arities["final"] == 2 else ():
        for term in (term for atom in rule.body if atom.relation in names for term in atom.arguments):
            held = kinds.of_term(rule, term)
            if Kind.POSITION in held and (Kind.FIRST in held) == (Kind.SECOND in held):
                message = f"this position reaches {'both ends' if Kind.FIRST in held else 'neither end'} of final(N, M)"
                yield Diagnostic(term.place, message, "each position must belong to one sequence")


def _without_misfits(program: Program, arities: dict[str, int]) -> Program:
    """Drops atoms that have been reported already, so that they cause no second message."""

    def fitting(atoms: tuple[Atom, ...]) -> tuple[Atom, ...]:
        return tuple(atom for atom in atoms if arities.get(atom.relation) == len(atom.arguments))

    def mended(rule: Rule) -> Rule:
        if len(fitting((rule.head, *rule.body))) == len(rule.body) + 1:
            return rule
        head = rule.head if fitting((rule.head,)) else evolve(rule.head, arguments=())
        return Rule(
            rule.name, head, factors=fitting(rule.body), comparisons=rule.comparisons, structures=rule.structures
        )

    return evolve(program.with_patterns(lambda *atoms: fitting(atoms)), rules=tuple(map(mended, program.rules)))


def _check_goal(program: Program) -> Iterator[Diagnostic]:
    heads = {rule.head.relation: rule.head for rule in program.rules}
    if GOAL not in heads:
        for name, head in heads.items():
            if hint := did_you_mean(name, [GOAL]):
                yield Diagnostic(head.place, "no rule defines goal", hint)
                return
        hint = "add one such as: goal += start(S) * phrase(S, 0, N) * final(N)."
        if program.arrays:
            hint = "add one such as: goal += span(0, N) * final(N)."
        elif heads and all(atom.relation not in INPUTS for rule in program.rules for atom in rule.body):
            hint = "add a rule for goal, or ask for other items with --query"
        yield Diagnostic(program.end, "no rule defines goal", hint)


def _check_negations(program: Program) -> Iterator[Diagnostic]:
    """What `not` reads must be finished before its rule can apply."""
    needs: dict[str, list[str]] = defaultdict(list)
    for rule in program.rules:
        needs[rule.head.relation] += [atom.relation for atom in rule.body]
    groups = {name: number for number, group in enumerate(components(list(needs), needs.__getitem__)) for name in group}
    for rule in program.rules:
        for atom in rule.negations:
            if groups[atom.relation] == groups[rule.head.relation]:
                negated, head = written_name(atom.relation), written_name(rule.head.relation)
                cause = "is this rule's own head" if negated == head else f"depends on {head}, this rule's head"
                message = f"a cycle goes through not: {negated} {cause}"
                yield Diagnostic(atom.place, message, "negate a relation that can be finished first")


def _check_relations(rule: Rule, arities: _Arities) -> Iterator[Diagnostic]:
    if rule.head.relation in INPUTS:
        message = f"{rule.head.relation} is an input, so a file of facts cannot add to it"
        yield Diagnostic(rule.head.place, message, "for a relation of your own, declare it with %facts in the rules")
    else:
        yield from _check_use(rule.head, arities)
    for atom in rule.body:
        yield from _check_use(atom, arities)
    for structure in rule.structures:
        if len(structure.atom.arguments) > MAX_ARITY:
            yield Diagnostic(structure.atom.place, f"a term may have at most {MAX_ARITY} arguments", "use fewer")
    if not rule.is_fact and len(rule.structures) + len(rule.comparisons) > 2 * MAX_RULE_ITEMS:
        message = f"a rule may have at most {2 * MAX_RULE_ITEMS} terms and comparisons"
        yield Diagnostic(rule.head.place, message, "split it through a new relation")
    if len(rule.body) > MAX_RULE_ITEMS:
        message = f"a rule may have at most {MAX_RULE_ITEMS} factors and side conditions"
        yield Diagnostic(rule.body[MAX_RULE_ITEMS].place, message, "split it through a new relation")


def _check_use(atom: Atom, arities: _Arities) -> Iterator[Diagnostic]:
    given, name = len(atom.arguments), written_name(atom.relation)
    if several := arities.of_shared_name.get(atom.relation):
        message = f"{name} takes {' or '.join(map(str, several))} arguments, not {given}"
        yield Diagnostic(atom.place, message, _ANOTHER_ARITY)
    elif atom.relation not in arities:
        others = "define it, declare it with %facts, or use one of " + ", ".join(INPUTS)
        if name in ("exp", "log", "pow", "sqrt"):
            others = "a weight is a number or a %param, and not an expression; give a fact for each case"
        elif not given:
            others = "define it, or declare it with %param or %facts"
        hint = did_you_mean(atom.relation, map(written_name, arities)) or others
        yield Diagnostic(atom.place, f"no rule or input defines {atom.relation}/{given}", hint)
    elif (usual := arities[atom.relation]) != given:
        message = f"{name} takes {usual} argument{'s' * (usual != 1)}, not {given}"
        columns = (
            [kind.value for kind in columns_of(atom.relation, usual)] if atom.relation in INPUTS else ["_"] * usual
        )
        hint = f"write {name}({', '.join(columns)})".replace("()", "")
        if name in INPUTS and name != atom.relation:
            hint = f"the rules have a relation {name} of their own, which hides the input"
        yield Diagnostic(atom.place, message, hint if name in (*INPUTS, GOAL) else f"{hint}; {_ANOTHER_ARITY}")
    elif given > MAX_ARITY:
        yield Diagnostic(atom.place, f"a relation may have at most {MAX_ARITY} arguments", "use fewer")


def _check_variables(rule: Rule) -> Iterator[Diagnostic]:
    uses = Counter(term for term in rule.terms() if isinstance(term, Variable))
    bound = _bound_variables(rule)
    lonely = [variable for variable, count in uses.items() if count == 1 and not variable.anonymous]
    wildcards = {t for atom in rule.negations for t in atom.arguments if isinstance(t, Variable) and t.anonymous}
    terms = {own.variable for own in rule.structures} | {own.defines for own in rule.comparisons}
    for variable in (variable for variable in uses if variable not in terms):
        others = [other.name for other in (lonely if len(lonely) > 1 else uses) if not other.anonymous]
        guess = did_you_mean(variable.name, others)
        if variable in bound or (variable in wildcards and uses[variable] == 1):
            if variable in lonely and rule.head.relation != ANSWER:
                message = f"the variable {variable.name} is used only once"
                yield Diagnostic(variable.place, message, guess or "write _ if any value will do")
            continue
        where = "head variable" if variable in rule.head.arguments else "variable"
        hint = guess or "use it in a factor or a side condition, or set it with ="
        if variable in rule.head.arguments and not guess:
            hint = "an item holds no open variables; bind it by a factor or side condition, such as position(J)"
        if variable.anonymous and any(variable in structure.atom.arguments for structure in rule.structures):
            hint = "a term in a head, under not or after != must be known in full"
        elif rule.is_fact:
            hint = 'a fact has no variables; strings take "double quotes"; for every position, add: if position(I)'
        yield Diagnostic(variable.place, f"the {where} {variable.shown} is not bound", hint)


def _bound_variables(rule: Rule) -> set[Variable]:
    bound = {t for atom in rule.factors + rule.conditions for t in atom.arguments if isinstance(t, Variable)}
    equations = [c.coefficients() for c in rule.comparisons if c.operator == "="]
    for _ in range(len(equations) + 2 * len(rule.structures)):
        for structure in rule.structures:
            parts = {term for term in structure.atom.arguments if isinstance(term, Variable)}
            if structure.variable in bound or parts <= bound:
                bound |= {structure.variable, *parts}
        for coefficients in equations:
            unknown = [variable for variable in coefficients if variable not in bound]
            if len(unknown) == 1 and abs(coefficients[unknown[0]]) == 1:
                bound.add(unknown[0])
    return bound
