"""Works out semantic features in a tree whose rules have been unified. NLTK reads and reduces the logic."""

import re
from functools import lru_cache
from itertools import count
from typing import Any

from deduce.errors import LimitError, Unanswerable
from deduce.grammar.language.atoms import spelling_of, value_of
from deduce.grammar.language.syntax import Formula, Joined, Value, Variable, variables_within
from deduce.grammar.language.unification import Bindings, Cell, Deferred, Node, resolved
from deduce.support import clock
from deduce.support.extras import require_logic

LONGEST_MEANING = 100_000  # in characters; a rule that uses a meaning twice can double it at each node
_APPLICATION = re.compile(r"app\((\?\w+)\s*,\s*(\?\w+)\)")  # an older spelling of ?f(?x)
_NAME = re.compile(r"[?@]?\w+")
_INVENTED = re.compile(r"(z|F|e0)\d+")  # by NLTK, from a counter that all its users share
_LETTERS = {"z": "x", "F": "P", "e0": "e"}  # for the same kinds of variable, and never invented by NLTK


@lru_cache(maxsize=65536)
def expression_of(text: str) -> Any:
    """Reads what stands between angle brackets. Raises ValueError with the cause."""
    logic = require_logic()
    application = _APPLICATION.fullmatch(text)
    try:
        return logic.LogicParser().parse(application.expand(r"\1(\2)") if application else text)
    except logic.LogicalExpressionException as error:
        raise ValueError(str(error).partition("\n")[0].rstrip(".")) from None
    except (RecursionError, AssertionError):
        raise ValueError("NLTK cannot read it") from None


class Meanings:
    """Gives a value to each deferred feature of one tree. The names of variables depend on that tree alone."""

    def __init__(self, features: list[Deferred]) -> None:
        self._features = features
        self._names = {name for feature in features for name in _NAME.findall(str(feature.written))}
        self._numbers = count(1)
        self._unbound: dict[object, str] = {}  # by cell, or by a node's bindings and an @name

    def work_out(self) -> None:
        """Does each feature after those that it uses. It keeps its own stack, since a tree may be deep."""
        pending, begun = list(self._features), set[int]()
        while pending:
            clock.check()
            feature = pending[-1]
            used = (resolved(feature.bindings.get(name, "")) for name in variables_within(feature.written))
            waiting = [other for other in used if isinstance(other, Deferred) and other.text is None]
            if not waiting:
                if pending.pop().text is None:
                    self._finish(feature)
            elif id(feature) in begun:
                raise Unanswerable(f"the meaning {feature.written} is defined by itself")
            else:
                begun.add(id(feature))
                pending += waiting

    def _finish(self, feature: Deferred) -> None:
        try:
            feature.value = self._value(feature.written, feature.bindings)
            feature.text = spelling_of(feature.value)
        except (RecursionError, ValueError):  # which of them depends on NLTK's version
            raise LimitError(f"the meaning {feature.written} never reduces, or is nested too deeply for NLTK") from None
        if len(feature.text) > LONGEST_MEANING:
            raise LimitError(f"the meaning {feature.written} grows past the limit of {LONGEST_MEANING:,} characters")

    def _value(self, written: Value, bindings: Bindings) -> Any:
        if isinstance(written, Formula):
            return self._reduced(written, bindings)
        if isinstance(written, Joined):
            kind: Any = frozenset if written.is_set else tuple
            parts = [self._value(part, bindings) for part in written.parts]
            if written.has_plus:
                parts = [member for part in parts for member in (part if isinstance(part, kind) else [part])]
            return kind(parts)
        if isinstance(written, Variable):
            return self._bound_to(written.name, bindings.setdefault(written.name, Cell()))
        return value_of(str(written))

    def _bound_to(self, name: str, node: Node) -> Any:
        """A variable that has no value stands for itself, with a number if another has its name."""
        if isinstance(node := resolved(node), str):
            return node.value if isinstance(node, Deferred) else value_of(node)
        if node.features is not None:
            raise Unanswerable(f"{name} is used in a meaning, but its value is a bundle of features")
        if node not in self._unbound:
            self._unbound[node] = self._fresh(name) if name in self._unbound.values() else name
        return expression_of(self._unbound[node])

    def _reduced(self, formula: Formula, bindings: Bindings) -> Any:
        logic, expression = require_logic(), expression_of(formula.text)
        values = {}
        for number, name in enumerate(dict.fromkeys(n for n in _NAME.findall(formula.text) if n[0] in "?@")):
            if name[0] == "@":  # a new variable for each node, as Cooper storage needs
                if (key := (id(bindings), name)) not in self._unbound:
                    self._unbound[key] = self._fresh("x")
                value = expression_of(self._unbound[key])
            else:
                value = self._value(Variable(name), bindings)
            if not isinstance(value, logic.Expression):
                found = spelling_of(value)
                raise Unanswerable(f"{name} in {formula} is {found}, which is no expression; put that in <brackets>")
            # No value can hold this name, so what is put in for one variable is never taken for another.
            values[slot := logic.Variable(f"?#{number}")] = value
            expression = expression.replace(logic.Variable(name), logic.ConstantExpression(slot))
        return self._with_plain_names(expression.substitute_bindings(values))

    def _with_plain_names(self, expression: Any) -> Any:
        for name in dict.fromkeys(_NAME.findall(str(expression))):
            if name not in self._names and (invented := _INVENTED.fullmatch(name)):
                plain = expression_of(self._fresh(_LETTERS[invented[1]]))
                expression = expression.replace(require_logic().Variable(name), plain, replace_bound=True)
        return expression

    def _fresh(self, stem: str) -> str:
        return next(name for number in self._numbers if (name := f"{stem}{number}") not in self._names)
