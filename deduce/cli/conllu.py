"""A result in CoNLL-U."""

from deduce.api.arrays import WithArrays
from deduce.api.intake import Input
from deduce.api.parser import Parser
from deduce.cli.sentences import ConlluWords
from deduce.forest.result import Result
from deduce.model.annotation import Annotation
from deduce.model.conllu import BLANK, ConlluSentence
from deduce.model.tree import Tree


def as_conllu(number: int, given: Input, result: Result, trees: list[Tree], parser: Parser) -> str:
    """Gives a block for each tree. An input in CoNLL-U keeps all but the columns that the rules fill.

    A sentence with no parse keeps its place and its words, so that the output lines up with the input.
    """
    words = given.words if isinstance(given, WithArrays) else given
    read = words.sentence if isinstance(words, ConlluWords) else None
    name = (read and read.comment("sent_id")) or str(number)
    is_one_of_many = parser.options.kbest or parser.options.samples
    annotations = [tree.annotation for tree in trees if tree.annotation] or [_blank(given, result, parser)]
    blocks = []
    for rank, annotation in enumerate(annotations, 1):
        sentence = read or ConlluSentence.of(annotation.words or [BLANK])
        comments: dict[str, str | None] = {"sent_id": f"{name}-{rank}" if is_one_of_many else name}
        if not read:
            comments["text"] = " ".join(sentence.column("form"))
        comments["no_parse"] = None if trees else result.reason or "no tree"
        if annotation.words:
            sentence = sentence.with_columns(annotation.columns())
        else:  # the format has no empty sentence, and readers that pass over one fall out of step
            comments["no_words"] = "yes"
        blocks.append(str(sentence.with_comments(comments)))
    return "\n".join(blocks)


def _blank(given: Input, result: Result, parser: Parser) -> Annotation:
    """Empties the columns that a parse would fill, so that the input's own cannot pass for the parser's."""
    marks = parser.plan.marks
    arcs = () if any(mark.is_arc for mark in marks) else None
    tags = () if any(not mark.is_arc for mark in marks) else None
    return Annotation(_unparsed_words(given, result), arcs, tags)


def _unparsed_words(given: Input, result: Result) -> tuple[str, ...]:
    """A lattice has no words until a path wins, and an input that is only a length has the words' numbers."""
    if isinstance(given, WithArrays) and not result.input and isinstance(given.length, int):
        return tuple(map(str, range(1, given.length + 1)))
    words = given.words if isinstance(given, WithArrays) else given
    if isinstance(words, list):  # its tokens may hold spaces
        return tuple(words)
    return tuple(result.input.split()) if isinstance(words, str) else ()
