"""A program's instances, laid out so that the rules for some children are found with one look.

Rules with the same children have the same *key*, and lie together, the heaviest first.
"""

import math
from collections import defaultdict
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from deduce.estimates.boundary import Boundary
from deduce.estimates.grounding import Array, Grounding, Instances, grounding_of
from deduce.estimates.outlooks import boundary_of
from deduce.estimates.skeleton import USUAL_TAGS
from deduce.estimates.tagging import TagModel
from deduce.machine.records import Int32, Struct, dtype_of
from deduce.model.symbols import FIRST_SYMBOL
from deduce.provers.common.system import System
from deduce.rules.chains import Chain, Chains, Head, NotAChain
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, WORD
from deduce.rules.plan import Plan
from deduce.support.graphs import components

GOAL_LABEL, NO_KEY = 0, -1
_MOST_PAIRS = 1 << 26
_WIDTH_FOR_SPLITTING = 1.4


class Form(IntEnum):
    """What a rule's children are. Rules lie in this order."""

    BINARY = 0
    UNARY = 1
    LEXICAL = 2
    GOAL = 3


class Label(Struct):
    """The key of a binary rule is the sum of its children's parts."""

    as_left: Int32
    as_right: Int32


class Rule(Struct):
    score: float
    head: Int32
    clause: Int32


class Tables(NamedTuple):
    """Labels are numbered from the goal on, those in most use first, so that they lie together in memory."""

    labels: Array
    cells: Array  # [label, place]: an item whose positions are 0, and then the places of its start and its end
    rules: Array
    facts: Array  # [rule, k]: their numbers from 1, padded with 0
    firsts: Array  # of the rules, by key
    has_rules: Array  # a bit for each key of two children. Most have none, and these stay in the processor's cache
    first_keys: list[int]  # by form. To that is added a child's label or a word's symbol
    tag_model: TagModel
    contexts: Array  # [context, label]: the boundary estimate's scores
    more_width: float  # nats


def tables_of(system: System) -> Tables:
    """Raises NotAChain unless each instance of a rule has one word, one item or two items, which fill its head."""
    if not (chains := Chains.of(system.plan)).ignores_unknown_words:
        raise NotAChain("the rules read words that the grammar does not have")
    for chain in chains.chains:
        clause = chain.clause
        if chain.is_boolean or clause.conditions or clause.structures or chain.guards:
            raise NotAChain(f"{clause.name} has a side condition or a nested term")
    grounding = grounding_of(system)
    if {_form(own.chain) for own in grounding.clauses}.isdisjoint([Form.GOAL]):
        raise NotAChain("the goal has no rule")
    boundary = boundary_of(system)
    order, numbers = _numbered(grounding, boundary)
    labels = [grounding.labels[label] for label in order]
    most_facts = max(own.facts.shape[1] for own in grounding.clauses)
    columns = zip(*(_columns(own, numbers, most_facts) for own in grounding.clauses), strict=True)
    forms, lefts, rights, rules, facts = map(np.concatenate, columns)
    _refuse_gaining_cycles(lefts[forms == Form.UNARY], rules[forms == Form.UNARY])

    parts = np.zeros(len(labels), dtype_of(Label))
    as_left, as_right = (_ranks(children[forms == Form.BINARY], len(labels)) for children in (lefts, rights))
    step = int(as_left.max()) + 1
    if (pairs := (int(as_right.max()) + 1) * step) > _MOST_PAIRS:
        raise NotAChain("its rules have too many pairs of children for a table")
    parts["as_left"], parts["as_right"] = as_left, np.where(as_right == NO_KEY, NO_KEY, as_right * step)
    first_keys = np.cumsum([0, pairs, len(labels), len(system.symbols.symbols), len(labels)])
    of_pairs = as_left.take(lefts, mode="clip") + as_right[rights] * step
    keys = np.where(forms == Form.BINARY, of_pairs, first_keys[forms] + lefts)
    by_key = np.lexsort((-rules["score"], keys))
    firsts = np.cumsum(np.bincount(keys + 1, minlength=first_keys[-1] + 1), dtype=np.int32)

    symbols, offsets = zip(*(boundary.table.columns.get(label, (0, 0.0)) for label in labels), strict=True)
    contexts = boundary.table.scores[list(symbols)].T + np.array(offsets) / 2  # an item has one on each side
    return Tables(
        labels=parts,
        cells=np.array([_cells(label, system.plan) for label in labels], np.int32),
        rules=rules[by_key],
        facts=facts[by_key].astype(np.int32),
        firsts=firsts,
        has_rules=np.packbits(np.pad(np.diff(firsts[: pairs + 1]) > 0, (0, -pairs % 64)), bitorder="little").view(
            "<i8"
        ),
        first_keys=first_keys.tolist(),
        tag_model=boundary.model,
        contexts=np.ascontiguousarray(contexts),
        # So many tags are subcategories, and the best parse's item is one of several that share its category's chance.
        more_width=_WIDTH_FOR_SPLITTING * math.log(max(1, boundary.tagged_labels / USUAL_TAGS)),
    )


def _form(chain: Chain) -> Form:
    clause = chain.clause
    spans = ["word" if clause.body[atom].relation == WORD else "item" for atom in chain.spans]
    pins = [clause.body[atom].relation for atom, _ in chain.pins]
    constants = [clause.slots[point].constant is not None for point in chain.points]
    if chain.head is Head.NOWHERE:
        if (spans, pins, constants) == (["item"], [FINAL], [True, False]):
            return Form.GOAL
    elif not pins and not any(constants):
        match spans:
            case ["item", "item"]:
                return Form.BINARY
            case ["item"]:
                return Form.UNARY
            case ["word"]:
                return Form.LEXICAL
    raise NotAChain(f"{clause.name} does not make its head of one word, one item or two items")


def _refuse_gaining_cycles(children: Array, rules: Array) -> None:
    """A span's unary rules are followed until nothing improves."""
    if not (gains := rules["score"] > 0).any():
        return
    below = defaultdict(list)
    for head, child in zip(rules["head"].tolist(), children.tolist(), strict=True):
        below[head].append(child)
    groups = {label: number for number, own in enumerate(components(list(below), below.__getitem__)) for label in own}
    if any(groups[head] == groups[child] for head, child in zip(rules["head"][gains], children[gains], strict=True)):
        raise NotAChain("a unary rule in a cycle weighs more than 1")


def _numbered(grounding: Grounding, boundary: Boundary) -> tuple[list[int], Array]:
    """Puts the items' labels in order. Gives each of the grounding's labels its number there, or a word its symbol."""
    symbols = [boundary.table.columns.get(label, (0, 0.0))[0] for label in grounding.labels]
    uses = boundary.uses[symbols]
    uses[grounding.goal] = math.inf
    order = np.argsort(-uses, kind="stable")
    order = order[grounding.relations[order] != WORD]
    numbers = np.array([label[1] - FIRST_SYMBOL if label[0] == WORD else 0 for label in grounding.labels])
    numbers[order] = np.arange(len(order))
    return order.tolist(), numbers


def _columns(own: Instances, numbers: Array, most_facts: int) -> tuple[Array, ...]:
    form, children = _form(own.chain), numbers[own.children]
    rules = np.zeros(len(children), dtype_of(Rule))
    rules["score"], rules["head"], rules["clause"] = own.scores, numbers[own.heads], own.chain.clause.number
    facts = np.pad(own.facts, ((0, 0), (0, most_facts - own.facts.shape[1])))
    return np.full(len(rules), form), children[:, 0], children[:, -1] * (form is Form.BINARY), rules, facts


def _ranks(children: Array, labels: int) -> Array:
    """Numbers the labels that are among some children."""
    is_child = np.bincount(children, minlength=labels) > 0
    return np.where(is_child, np.cumsum(is_child) - 1, NO_KEY)


def _cells(label: Item, plan: Plan) -> list[int]:
    relation, cells = plan.relations[label[0]], [label[0]] + [0] * (plan.width - 1)
    for column, code in zip(relation.labels, label[1:], strict=True):
        cells[1 + column] = code
    return cells + [1 + column for column in (*relation.positions, 0, 0)[:2]]
