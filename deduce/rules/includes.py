"""Joins a rule file and those that it includes as one program, with a value for each parameter."""

from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve

from deduce.errors import DeduceError, Diagnostic, SourceError, did_you_mean, printable
from deduce.model.weights import Weight, read_signed_weight
from deduce.rules.inputs import INPUTS
from deduce.rules.reader import ParsedFile
from deduce.rules.rule_file import Rules
from deduce.rules.syntax import GOAL, Atom, Constant, Program, Rule
from deduce.support.graphs import reachable


def merged_program(rules: Rules) -> Program:
    files = [*rules.included, rules]
    parsed = [ParsedFile(own.text, own.file) for own in files]
    for own, one in zip(files, parsed, strict=True):
        if len(one.includes) != len(own.links):
            place = next((p for p in one.includes if not p.line_text.lstrip().startswith("%include")), one.end)
            raise SourceError(Diagnostic(place, "%include must start a line", "give it a line of its own"))
    params = _with_values({name: default for one in parsed for name, default in one.params.items()}, rules)
    indexes = {name for one in parsed for name in one.indexes}
    programs = [one.program(params, indexes) for one in parsed]
    if not rules.included:
        return programs[0]

    links = {own.file: own.links for own in files}
    kept: list[Rule] = []
    for own, program in zip(files, programs, strict=True):
        kept = _with_replacements(kept, program.rules, reachable(own.links, links.__getitem__))
    _refuse_captures(programs, kept)
    return evolve(
        programs[-1],
        rules=tuple(kept),
        trees=_once(own.trees for own in programs),
        declared=_once(own.declared for own in programs),
        arrays=_once(own.arrays for own in programs),
        indexes=_once(own.indexes for own in programs),
        arcs=_once(own.arcs for own in programs),
        tags=_once(own.tags for own in programs),
        sums=tuple({tuple(map(_spelling, line)): line for own in programs for line in own.sums}.values()),
    )


def _with_values(defaults: Mapping[str, Weight], rules: Rules) -> dict[str, Weight]:
    params = dict(defaults)
    for name, text in rules.params:
        if name not in params:
            known = f"it has {', '.join(params)}" if params else "it has no %param line"
            hint = did_you_mean(name, params) or known
            raise DeduceError(printable(f"{rules.file} has no parameter {name}; {hint}"))
        try:
            params[name] = params[name]._replace(number=read_signed_weight(text))
        except ValueError:
            raise DeduceError(f"the parameter {name} must be an integer or a weight, not {text!r}") from None
    return params


def _with_replacements(earlier: Sequence[Rule], own: Sequence[Rule], included: set[str]) -> list[Rule]:
    """A file's named rules take the place of those of that name in the files that it includes."""
    names = {rule.name for rule in own if rule.name}
    waiting, joined = list(own), []
    for rule in earlier:
        name = rule.name or (GOAL if rule.head.relation == GOAL else None)
        if name in names and rule.head.place.file in included:
            joined += [new for new in waiting if new.name == name]
            waiting = [new for new in waiting if new.name != name]
        else:
            joined.append(rule)
    return joined + waiting


def _refuse_captures(programs: Sequence[Program], rules: Sequence[Rule]) -> None:
    """One file's own `lexical` must not hide the grammar's from an included file, unless it is declared."""
    declared = {atom.relation for own in programs for atom in (*own.declared, *own.arrays, *own.indexes)}
    heads: dict[str, Atom] = {}
    for rule in rules:
        if rule.head.relation in INPUTS.keys() - declared:
            heads.setdefault(rule.head.relation, rule.head)
    order = {own.end.file: number for number, own in enumerate(programs)}
    for atom in (atom for rule in rules for atom in rule.body if atom.relation in heads):
        head = heads[atom.relation]
        if order[atom.place.file] < order[head.place.file]:
            message = f"{atom.place.file} reads the input {atom.relation}, which this would hide"
            raise SourceError(Diagnostic(head.place, message, "choose another name, or declare it with %facts"))


def _once(lines_of_files: Iterable[Sequence[Atom]]) -> tuple[Atom, ...]:
    """Leaves out a directive that an earlier file has too."""
    kept: list[Atom] = []
    for lines in lines_of_files:
        earlier = set(map(_spelling, kept))
        kept += [atom for atom in lines if _spelling(atom) not in earlier]
    return tuple(kept)


def _spelling(atom: Atom) -> tuple[object, ...]:
    return atom.relation, *((term.value,) if isinstance(term, Constant) else term.shown for term in atom.arguments)
