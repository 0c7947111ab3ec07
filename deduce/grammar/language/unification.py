"""Feature structures: built from a rule's text, unified in place, and frozen so that equal ones compare equal."""

from typing import Any, NamedTuple, cast

from deduce.grammar.language.atoms import value_of
from deduce.grammar.language.syntax import (
    LENGTH,
    SLASH,
    TYPE,
    Bundle,
    Formula,
    Joined,
    Reference,
    Value,
    Variable,
    features_text,
)

# As in NLTK, whose atoms are Python's, +F is also F=1.
NUMBERED = {"True": "1", "False": "0"}
_DEEPEST_SHOWN, _MOST_SHOWN = 50, 1000


class Cell:
    """A bundle, or with no features an unbound variable. Once it is unified with another node, `to` leads there."""

    __slots__ = "features", "to"

    def __init__(self, features: "dict[str, Node] | None" = None) -> None:
        self.features = features
        self.to: Node | None = None


class Deferred(str):
    """A meaning, which is worked out only once a whole tree is unified.

    Until then all meanings look alike, so they add no kinds. One unifies with nothing but an unbound variable.
    """

    written: Formula | Joined
    bindings: "Bindings"  # of its rule
    value: Any
    text: str | None = None  # the value's spelling, once it is known

    @staticmethod
    def of(written: Formula | Joined, bindings: "Bindings") -> "Deferred":
        meaning = Deferred("<…>")
        meaning.written, meaning.bindings = written, bindings
        return meaning


Node = str | Cell
Bindings = dict[str, Node]
# The cells in the order of a search from the root. A value is an atom or a cell's number, and None is a variable.
Frozen = tuple[tuple[tuple[str, str | int], ...] | None, ...]
NO_FEATURES: Frozen = ((),)


class Clash(NamedTuple):
    path: tuple[str, ...]
    wanted: Node
    found: Node


def resolved(node: Node) -> Node:
    while type(node) is Cell and node.to is not None:
        node = node.to
    return node


def built(
    bundle: Bundle, bindings: Bindings, tagged: dict[str, Cell] | None = None, meanings: list[Deferred] | None = None
) -> Cell:
    """Makes a new structure for a written bundle. Variables that `bindings` lacks, and meanings, are added."""
    features: Bindings = {}
    cell, tagged = Cell(features), {} if tagged is None else tagged
    if bundle.tag:
        tagged[bundle.tag] = cell
    for feature, value in bundle.features:
        if isinstance(value, Variable):
            if value.name not in bindings:
                bindings[value.name] = Cell()
            features[feature] = bindings[value.name]
        elif isinstance(value, str):
            features[feature] = value
        elif isinstance(value, Reference):
            features[feature] = tagged[value.tag]
        elif isinstance(value, Bundle):
            features[feature] = built(value, bindings, tagged, meanings)
        else:
            features[feature] = meaning = Deferred.of(value, bindings)
            if meanings is not None:
                meanings.append(meaning)
    return cell


def unify(wanted: Node, found: Node) -> Clash | None:
    """Makes the two one. After a clash both are left half changed."""
    pending: list[tuple[tuple[str, ...], Node, Node]] = [((), wanted, found)]
    for path, a, b in pending:
        a, b = resolved(a), resolved(b)
        if a == b and not isinstance(a, Deferred):
            continue
        if isinstance(a, Cell) and a.features is None:
            a.to = b
        elif isinstance(b, Cell) and b.features is None:
            b.to = a
        elif isinstance(a, Deferred) or isinstance(b, Deferred):
            return Clash(path, a, b)
        elif isinstance(a, str) or isinstance(b, str):
            if not (isinstance(a, str) and isinstance(b, str) and NUMBERED.get(a, a) == NUMBERED.get(b, b)):
                return Clash(path, a, b)
        else:
            ours, theirs = a.features, b.features
            assert ours is not None and theirs is not None
            if (SLASH in ours) != (SLASH in theirs):
                return Clash((*path, SLASH), ours.get(SLASH, "none"), theirs.get(SLASH, "none"))
            if ours.get(LENGTH) != theirs.get(LENGTH):
                return Clash(path, a, b)
            b.to = a
            for feature, value in theirs.items():
                if feature not in ours:
                    ours[feature] = value
                elif ours[feature] != value or isinstance(value, Deferred):
                    pending.append(((*path, feature), ours[feature], value))
    return None


def frozen(features: Bindings) -> Frozen:
    """Freezes a bundle. A variable that stands in one place only says nothing, and is left out."""
    return frozen_cell(Cell(features))


def frozen_cell(root: Node) -> Frozen:
    root = resolved(root)
    assert isinstance(root, Cell) and root.features is not None
    bundles: dict[Cell, list[tuple[str, Node]]] = {}
    uses, queue = {root: 1}, [root]
    for cell in queue:
        if cell.features is not None:
            bundles[cell] = pairs = [(feature, resolved(value)) for feature, value in sorted(cell.features.items())]
            for _, value in pairs:
                if isinstance(value, Cell):
                    if value not in uses:
                        queue.append(value)
                    uses[value] = uses.get(value, 0) + 1
    if len(queue) == 1 and uses[root] == 1:
        return cast(Frozen, (tuple(bundles[root]),))  # its values are all atoms
    numbers = {cell: n for n, cell in enumerate(cell for cell in queue if cell in bundles or uses[cell] > 1)}
    return tuple(
        tuple(
            (f, v if isinstance(v, str) else numbers[v])
            for f, v in bundles[cell]
            if type(v) is not Cell or v in numbers
        )
        if cell in bundles
        else None
        for cell in numbers
    )


def thawed(structure: Frozen) -> Cell:
    cells = [Cell() for _ in structure]
    for cell, pairs in zip(cells, structure, strict=True):
        if pairs is not None:
            cell.features = {feature: value if isinstance(value, str) else cells[value] for feature, value in pairs}
    return cells[0]


def thawed_bindings(structure: Frozen) -> Bindings:
    return thawed(structure).features or {}


def label_of(name: str, node: Node) -> str:
    """Writes a category as a tree shows it: features in alphabetical order, less those that have no value."""
    bundle = _shown(node, (), [_MOST_SHOWN])
    return name + features_text(bundle, is_named=True) if isinstance(bundle, Bundle) else name


def value_text(node: Node) -> str:
    value = _shown(node, (), [_MOST_SHOWN])
    return features_text(value, is_named=TYPE in dict(value.features)) if isinstance(value, Bundle) else str(value)


def values_of(node: Node, above: tuple[Cell, ...] = (), known: dict[Cell, Any] | None = None) -> Any:
    """Gives a structure as Python's values. Features that share a bundle share its dict."""
    known = {} if known is None else known
    if isinstance(node := resolved(node), str):
        return node.value if isinstance(node, Deferred) else value_of(node)
    if node.features is None:
        return None
    if node in above or len(above) > _DEEPEST_SHOWN:
        return ...
    if node not in known:
        pairs = sorted(pair for pair in node.features.items() if not _is_unbound(pair[1]))
        values = {feature: values_of(value, (*above, node), known) for feature, value in pairs}
        known[node] = [values.get(str(index)) for index in range(values[LENGTH])] if LENGTH in values else values
    return known[node]


def _shown(node: Node, above: tuple[Cell, ...], room: list[int]) -> Value:
    """Spells out shared bundles. `room` counts down, since that can make a structure exponentially larger."""
    node = resolved(node)
    if isinstance(node, Deferred):
        return node.text or str(node)
    if isinstance(node, str):
        return node
    if node.features is None:
        return "_"
    room[0] -= 1
    if node in above or len(above) > _DEEPEST_SHOWN or room[0] < 0:
        return "…"
    features = node.features
    if isinstance(length := features.get(LENGTH), str):
        features = {str(index): features.get(str(index), "_") for index in range(int(length))} | {LENGTH: length}
        pairs = list(features.items())
    else:
        pairs = sorted((f, v) for f, v in features.items() if not _is_unbound(v))
    return Bundle(tuple((feature, _shown(value, (*above, node), room)) for feature, value in pairs))


def _is_unbound(node: Node) -> bool:
    node = resolved(node)
    return isinstance(node, Cell) and node.features is None
