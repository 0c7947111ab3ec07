"""What one derivation says of its words: their heads and their tags."""

from typing import NamedTuple

from attrs import frozen

ROOT = 0


class Arc(NamedTuple):
    """The words are numbered from 1, and a head of 0 is the root."""

    head: int
    dependent: int
    label: str | None = None

    def __str__(self) -> str:
        return f"{self.head} -> {self.dependent}" + (f" {self.label}" if self.label else "")


class Tag(NamedTuple):
    """A label on each word between two positions."""

    label: str
    start: int
    end: int


@frozen
class Annotation:
    """`arcs` is None if the rules have no `%arc` line, and `tagged` if they have no `%tag` line.

    An input that is only a length has the words' numbers for its words.
    """

    words: tuple[str, ...]
    arcs: tuple[Arc, ...] | None = None  # by dependent, and then by head
    tagged: tuple[Tag, ...] | None = None

    def arcs_by_word(self) -> list[list[Arc]]:
        """The arcs that lead to each word."""
        incoming: list[list[Arc]] = [[] for _ in self.words]
        for arc in self.arcs or ():
            incoming[arc.dependent - 1].append(arc)
        return incoming

    @property
    def heads(self) -> list[int | None] | None:
        """Each word's head: None if it has none, and the first if it has several."""
        return None if self.arcs is None else [arcs[0].head if arcs else None for arcs in self.arcs_by_word()]

    @property
    def arc_labels(self) -> list[str | None] | None:
        """The label of the arc from each word's head, if any arc has a label."""
        if not any(arc.label for arc in self.arcs or ()):
            return None
        return [arcs[0].label if arcs else None for arcs in self.arcs_by_word()]

    @property
    def tags(self) -> list[str | None] | None:
        """Each word's tag: None if it has none. Several are joined by `+`."""
        if self.tagged is None:
            return None
        labels: list[list[str]] = [[] for _ in self.words]
        for tag in self.tagged:
            for position in range(tag.start, tag.end):
                labels[position].append(tag.label)
        return ["+".join(own) if own else None for own in labels]

    def columns(self) -> dict[str, list[str]]:
        """Gives the columns of CoNLL-U that it fills. If some word has several heads, DEPS lists every arc."""
        columns = {}
        if (tags := self.tags) is not None:
            columns["upos"] = [tag or "" for tag in tags]
        if self.arcs is not None:
            incoming = self.arcs_by_word()
            columns["head"] = [str(arcs[0].head) if arcs else "" for arcs in incoming]
            columns["deprel"] = [_relation(arcs[0]) if arcs else "" for arcs in incoming]
            if any(len(arcs) > 1 for arcs in incoming):
                columns["deps"] = ["|".join(f"{arc.head}:{_relation(arc)}" for arc in arcs) for arcs in incoming]
        return columns

    def to_conllu(self) -> str:
        """One line for each word, in CoNLL-U."""
        from deduce.model.conllu import ConlluSentence  # few runs need it

        return str(ConlluSentence.of(self.words).with_columns(self.columns()))

    def __str__(self) -> str:
        """On one line: each word, then `/` and its tag, then `<` and its head."""
        parts = []
        for word, tag, arcs in zip(self.words, self.tags or [None] * len(self.words), self.arcs_by_word(), strict=True):
            heads = "".join(f"<{arc.head}" + (f":{arc.label}" if arc.label else "") for arc in arcs)
            parts.append(word + (f"/{tag}" if tag else "") + heads)
        return " ".join(parts)


def _relation(arc: Arc) -> str:
    """Universal Dependencies has these two names for arcs of which nothing more is known."""
    return arc.label or ("root" if arc.head == ROOT else "dep")
