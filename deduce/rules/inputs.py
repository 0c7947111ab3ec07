"""The relations that a sentence and a grammar supply, and what their columns hold."""

from enum import Enum


class Kind(Enum):
    """What an argument holds. The value is its name in messages."""

    POSITION = "a position"
    NUMBER = "a number"
    WORD = "a word"
    CATEGORY = "a category"
    DOTTED = "a dotted rule"
    STRING = "a string"
    TERM = "a term"
    # Where the goal has final(N, M), each position is also of one of these kinds.
    FIRST = "a position of the first sequence"
    SECOND = "a position of the second sequence"


SYMBOL_KINDS = (Kind.WORD, Kind.CATEGORY, Kind.DOTTED, Kind.STRING, Kind.TERM)

SENTENCE_INPUTS = {
    "word": (Kind.WORD, Kind.POSITION, Kind.POSITION),
    "position": (Kind.POSITION,),
    "final": (Kind.POSITION,),
}
# Every plan numbers the sentence's relations first, in that order.
WORD, POSITION, FINAL = range(len(SENTENCE_INPUTS))

INPUTS = {
    **SENTENCE_INPUTS,
    "start": (Kind.CATEGORY,),
    "lexical": (Kind.CATEGORY, Kind.WORD),
    "empty": (Kind.CATEGORY,),
    "unary": (Kind.CATEGORY, Kind.CATEGORY),
    "binary": (Kind.CATEGORY, Kind.CATEGORY, Kind.CATEGORY),
    "begin": (Kind.CATEGORY, Kind.DOTTED),
    "next": (Kind.DOTTED, Kind.CATEGORY, Kind.DOTTED),
    "next_word": (Kind.DOTTED, Kind.WORD, Kind.DOTTED),
    "end": (Kind.DOTTED, Kind.CATEGORY),
    "production": (Kind.CATEGORY, Kind.TERM),
}
PRODUCTION = "production"
WORD_FUNCTOR = "word"  # of the terms that stand for words in a production's body
OWN_MARK = "[]"  # until the lowering, it follows the name of a file's own relation if an input has that name
SECOND_POSITION = "%position"  # the relation that `position` stands for in the second of two sequences


def columns_of(relation: str, arity: int) -> tuple[Kind, ...]:
    """Gives the kinds of an input's columns. `final` has two where the input is two sequences."""
    return INPUTS[relation] * 2 if (relation, arity) == ("final", 2) else INPUTS[relation]


# These carry the weights of a grammar's rules. Its other facts are bare.
WEIGHTED_INPUTS = frozenset({"lexical", "empty", "unary", "binary", "end", PRODUCTION})
