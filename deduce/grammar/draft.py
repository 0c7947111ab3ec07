"""What every dialect is parsed into: a file's rules as tokens, before names and weights get their meanings."""

import re
from decimal import Decimal
from typing import NamedTuple

from attrs import Factory, define
from lark import Token

from deduce.grammar.dialects import Dialect
from deduce.support.source import Source

WEIGHT_HINT = "write a weight such as [0.25], [1/4] or [2.5e-1]"


class Alternative(NamedTuple):
    head: Token
    symbols: list[Token]  # of type WORD if quoted, LEXEME if a lexicon's word, and any other if a name
    weight: Token | None
    mark: Token  # the token that an error about the whole alternative points to


@define
class Draft:
    source: Source
    alternatives: list[Alternative] = Factory(list)
    starts: list[Token] = Factory(list)
    recipes: list[str] = Factory(list)

    def heads(self) -> set[str]:
        return {alternative.head.value for alternative in self.alternatives}


class Reading(NamedTuple):
    """A parsed file, the dialect that it proved to be in, and warnings of other readings that are possible."""

    draft: Draft
    dialect: Dialect
    notes: tuple[str, ...] = ()


def weight_in(token: Token, source: Source, dialect: Dialect) -> Decimal:
    """Reads the number in a weight's token, which still has its brackets or its mark."""
    text = source.checked(token)
    is_bracketed = text.startswith("[") and text.endswith("]")
    try:
        return dialect.weight_of(text[1:-1] if is_bracketed else text.strip("[]();:# \t\xa0"))
    except ValueError as error:
        hint = WEIGHT_HINT if is_bracketed else "write a weight such as 0.25, 1/4 or 2.5e-1"
        if re.search(r"=|\[\s*[-+][^\W\d]", text):
            hint = "features touch their category, as in NP[NUM=sg]"
        raise source.error(token, str(error), hint) from None
