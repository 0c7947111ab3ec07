"""Passes from nest to nest that change only its speed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from deduce.machine.arithmetic import Arithmetic
from deduce.provers.sweep.loops.interiors import Typical, interior_of, with_typical_values
from deduce.provers.sweep.loops.nest import (
    Assign,
    Block,
    For,
    If,
    Interior,
    Let,
    Look,
    Nest,
    Scope,
    Statement,
    Table,
    Take,
    has_loop,
    parts_of,
)
from deduce.schedule.equations import Access, Role, Tensor, Use, axis_name
from deduce.schedule.forms import Form, variables_in


class _Spare(NamedTuple):
    """Where there are lanes to spare."""

    tensors: set[Tensor]  # these hold one input only
    in_sums: bool  # whether a sum may be spread over them itself, because its order does not matter
    in_all: bool  # whether the kernel takes one input at a time
    abreast: set[Tensor]  # these have none, but gain by taking neighbouring cells in one loop, a vector for each


def tuned(nest: Nest, lanes: int, arithmetic: type[Arithmetic]) -> Nest:
    narrow = {t for t, table in nest.tables.items() if (lanes == 1 or table.is_shared) and arithmetic.has_lanes}
    if lanes == 1 and arithmetic.has_lanes:
        targets = (part.target.tensor for part in _parts(nest) if isinstance(part, Assign))
        narrow.update(tensor for tensor in targets if tensor.role is Role.ARRAY)
    # The cost of a short loop is most of a maximum's, but little of a total's.
    abreast = set(nest.tables) - narrow if lanes > 1 and arithmetic.is_idempotent else set()
    spare = _Spare(narrow, arithmetic.is_idempotent, lanes == 1, abreast)
    nest = _with_memos(nest) if lanes > 1 else nest

    def each(statements: Sequence[Statement]) -> tuple[Statement, ...]:
        return tuple(_tuned(s, spare, {}) if isinstance(s, Block) else s for s in statements)

    return evolve(nest, shared=each(nest.shared), forward=each(nest.forward), backward=each(nest.backward))


def read_along_diagonals(statements: Sequence[Statement]) -> set[Tensor]:
    """Finds the tables whose lanes are a step apart on every axis."""
    interiors = (part for statement in statements for part in parts_of(statement) if isinstance(part, Interior))
    return {access.tensor for one in interiors if one.loop.is_spread for access in _on_diagonal(one)}


def _parts(nest: Nest) -> Iterator[Scope | Statement]:
    return (part for statement in (*nest.forward, *nest.backward) for part in parts_of(statement))


def _with_memos(nest: Nest) -> Nest:
    """Keeps the outcome of each lookup along a sequence, whose tests would otherwise be made for each lane and cell."""
    tables, memos = dict(nest.tables), dict[Look, Tensor]()
    counted = {part.name for part in _parts(nest) if isinstance(part, For)}
    for look in (part for part in _parts(nest) if isinstance(part, Look)):
        array, place = look.access.tensor, Form.of(axis_name(0))
        others = {*variables_in(look.tests), *counted.intersection(n for test in look.tests for n in test.names)}
        is_alone = not look.unequal and others <= {look.name}
        if is_alone and len(array.shape) == 1 and array.lengths[0] and look.general not in memos:
            memos[look.general] = memo = Tensor(f"%{array.name}", (None,), Role.PART)
            tables[memo] = Table((place, Form.of(array.shape[0]) - 1 - place), False, has_integers=True)
    return evolve(nest, tables=tables, memos=memos)


def _tuned(block: Block, spare: _Spare, typical: Typical) -> Statement:
    typical = with_typical_values(block.scopes, typical)
    loops = {
        place: (scope, Block(block.scopes[place + 1 :], block.body))
        for place, scope in enumerate(block.scopes)
        if isinstance(scope, For)
    }
    if loops:
        loop, rest = loops[last := max(loops)]
        if _can_spread(loop, rest, spare.tensors) and _gains_by_labels(loop, rest, spare):
            return evolve(block, scopes=(*block.scopes[:last], evolve(loop, is_spread=True), *rest.scopes))
        if cells := {k: one for k, pair in loops.items() if (one := _cells_at_once(*pair, spare, typical))}:
            chosen = max(cells, key=lambda k: (len(list(_on_diagonal(cells[k]))), k))
            return Block(block.scopes[:chosen], (cells[chosen],), block.rule)
        kinds = set(map(type, parts_of(rest)))
        if If in kinds and For not in kinds and not loop.is_reversed and (one := interior_of(loop, rest, typical)):
            return Block(block.scopes[:last], (one,), block.rule)
    return evolve(block, body=tuple(_tuned(s, spare, typical) if isinstance(s, Block) else s for s in block.body))


def _cells_at_once(loop: For, inside: Block, spare: _Spare, typical: Typical) -> Interior | None:
    """Spreads neighbouring cells over the lanes, where each has a sum over positions and no labels to spread."""
    parts = list(parts_of(inside))
    assigns = [part for part in parts if isinstance(part, Assign)]
    accesses = [part.access for part in parts if isinstance(part, Take)] + [assign.target for assign in assigns]
    has_sum = any(assign.adds or any(has_loop(term.scopes) for term in assign.terms) for assign in assigns)
    if not has_sum or For not in map(type, parts) or any(access.labels for access in accesses):
        return None
    tensors = {tensor for tensor in spare.tensors if tensor.is_derived} if spare.in_all else spare.abreast
    if not spare.in_all and (Look in map(type, parts) or any(access.tensor.is_index for access in accesses)):
        return None
    interior = interior_of(loop, inside, typical) if tensors and loop.name[0].isupper() else None
    if interior is None or not _can_spread(loop, interior.body, tensors):
        return None
    return evolve(interior, loop=evolve(loop, is_spread=True), carried={}, is_abreast=not spare.in_all)


def _on_diagonal(interior: Interior) -> Iterator[Access]:
    for part in parts_of(interior.body):
        if isinstance(part, Take) and all(index.coefficient(interior.loop.name) == 1 for index in part.access.at):
            yield part.access


def _can_spread(loop: For, inside: Block, tensors: set[Tensor]) -> bool:
    """Says whether several turns of a loop take the same path to different entries of these tensors."""
    varying = {loop.name}
    if loop.name[0].islower():  # each rank needs the ones before it
        return False
    for part in parts_of(inside):
        match part:
            case Let(name, value) if varying.intersection(value.names):
                varying.add(name)
            case For(_, firsts, lasts):
                if any(varying.intersection(form.names) for group in (*firsts, *lasts) for form in group):
                    return False
            case If(tests, unequal) if any(varying.intersection(form.names) for form in (*tests, *unequal)):
                return False
            case Look(_, access, tests, unequal):
                if any(varying.intersection(form.names) for form in (*access.at, *tests, *unequal)):
                    return False
            case Take(access) if access.use is Use.STAR:
                return False
            case Take(access) if access.use is Use.ABSENT and varying.intersection(access.variables):
                return False
            case Assign(target) if target.tensor not in tensors or loop.name not in target.variables:
                return False
            case Block() | Assign() | Let() | If() | Take():
                pass
            case _:
                return False
    return True


def _gains_by_labels(loop: For, inside: Block, spare: _Spare) -> bool:
    """Says whether the loop is over a label, or each of its turns reads a row of them, which pays for gathering."""
    parts = list(parts_of(inside))
    targets = [part.target for part in parts if isinstance(part, Assign)]
    if all(Form.of(loop.name) in target.labels for target in targets):
        return True
    summed = {part.name for part in parts if isinstance(part, For)}
    rows = (part.access.labels for part in parts if isinstance(part, Take))
    return (
        not spare.in_sums
        and not any(target.labels or not target.tensor.is_derived for target in targets)
        and any(Form.of(n) in labels for labels in rows for n in summed)
    )
