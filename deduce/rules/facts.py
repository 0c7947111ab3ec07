"""A file of facts, held in memory."""

import os
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from deduce.errors import DeduceError, require_type
from deduce.model.symbols import as_written
from deduce.model.weights import ONE, WIDE, Weight
from deduce.rules.arities import written_name
from deduce.rules.syntax import Atom, Constant, Excerpt, Rule, Term, term_text
from deduce.support.files import PathName, locate, read_text, write_text

if TYPE_CHECKING:
    from deduce.rules.columns import Columns
    from deduce.rules.tables import Reading


@frozen(slots=False)
class Facts:
    """The text of a .facts file, or columns that mean the same. It may stand for a path in the option `facts`."""

    content: "str | Columns" = field(repr=False)
    file: str = "<facts>"

    @staticmethod
    def load(path: "PathName | Facts") -> "Facts":
        """Reads a file, or a shipped system's example by its bare name."""
        return path if isinstance(path, Facts) else Facts(read_text(locate(path, ".facts")), str(path))

    @staticmethod
    def from_string(text: str) -> "Facts":
        require_type(text, str, "the text of a file of facts")
        return Facts(text)

    @staticmethod
    def from_columns(name: str, *columns: Any, weights: Any = None) -> "Facts":
        """Makes a fact of each row. There is an array or a list, of integers or strings, for each argument.

        With no weights the facts are bare. All that is given is copied.
        """
        from deduce.rules.columns import Columns  # few jobs need it

        content = Columns(name, columns, weights)
        return Facts(content, content.file)

    @cached_property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else self.content.text()

    @cached_property
    def weights(self) -> dict[str, Decimal]:
        """Each fact's weight, by its text. A bare fact weighs 1, and one that is written twice has the sum."""
        from deduce.rules.assembly import read_excerpt  # a plan that is on disk needs none of the front end

        weights: dict[str, Decimal] = {}
        for fact in (rule for rule in read_excerpt(self.whole()).rules if rule.is_fact):
            text = fact_text(fact)
            weights[text] = WIDE.add(weights.get(text, 0), product_of(fact.weights))
        return weights

    def reading(self) -> "Reading":
        from deduce.rules.plain import read_facts  # a job with no facts need not compile its patterns

        return read_facts(self.content, self.file) if isinstance(self.content, str) else self.content.reading()

    def whole(self) -> Excerpt:
        """Gives the excerpt that leaves no fact out."""
        tables, rest = self.reading()
        rows = [table.fact(row) for table in tables for row in range(table.length)]
        return rest._replace(facts=(*rest.facts, *rows))

    def save(self, path: PathName) -> None:
        write_text(path, self.text)

    def __str__(self) -> str:
        return self.text

    def __getstate__(self) -> dict[str, Any]:
        return {"content": self.content, "file": self.file}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older pickle has only the text."""
        vars(self).update(content=state["content"] if "content" in state else state["text"], file=state["file"])


def refuse_repeats(files: Collection[PathName | Facts]) -> None:
    if len({id(file) if isinstance(file, Facts) else os.path.realpath(file) for file in files}) < len(files):
        raise DeduceError("one file of facts is given twice, which would count each of its facts twice")


def product_of(weights: Iterable[Weight]) -> Decimal:
    return reduce(WIDE.multiply, (weight.number for weight in weights), ONE)


def quoted(constant: int | str) -> str:
    """Writes a constant for the reader of rules, which knows only these two escapes."""
    return (
        '"' + constant.replace("\\", "\\\\").replace('"', '\\"') + '"' if isinstance(constant, str) else str(constant)
    )


def argument_texts(fact: Rule, write: Callable[[int | str], str] = as_written) -> list[str]:
    terms: dict[Term, str] = {}

    def texts(atom: Atom) -> list[str]:
        return [write(t.value) if isinstance(t, Constant) else terms.get(t, t.shown) for t in atom.arguments]

    for structure in fact.structures:
        terms[structure.variable] = item_text(structure.atom.relation, texts(structure.atom))
    return texts(fact.head)


def fact_text(fact: Rule, write: Callable[[int | str], str] = as_written) -> str:
    """By default as results show it."""
    return item_text(fact.head.relation, argument_texts(fact, write))


def fact_line(item: str, weight: str | None) -> str:
    return f"{item} += {weight}." if weight else f"{item}."


def item_text(relation: str, arguments: list[str]) -> str:
    return term_text(written_name(relation), arguments)
