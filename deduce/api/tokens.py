"""Splits a sentence as people type it into the tokens of a grammar, in the manner of the Penn Treebank.

The grammar has the last word: a token that it knows stays whole, and so does a known run of pieces, as "didn't" may
be in "didn't,". That is why NLTK's tokeniser does not serve, besides taking longer to import than a small job runs.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import chain, islice, pairwise

from deduce.errors import JOINERS
from deduce.support.files import straightened

# Marks that are tokens wherever they stand. A comma between digits is part of a number.
_MARK = re.compile(r"""(\.{2,}|…|-{2,}|—|``|''|[()\[\]{}"“”«»?!;]|,(?!\d)|(?<!\d),)""")
_ENDINGS = ".:%'’"  # marks that are tokens only at the end of a word
_OPENING_QUOTE = re.compile(r"(?i)[‘`](?=.)|'(?=[^\W\d])(?!(?:s|d|m|ll|re|ve|em|n|till?|tis|twas|cause)\b)")
_CURRENCY = re.compile(r"(?:[A-Z]{0,3}[$£€¥]|#)(?=\.?\d)")
_CLITIC = re.compile(r"(?i)(?<=[\w.])(?:n['’]t|['’](?:s|d|m|ll|re|ve))$")
_FUSED = {"cannot": 3, "gonna": 3, "gotta": 3, "wanna": 3, "gimme": 3, "lemme": 3, "'tis": 2, "'twas": 2}
# Tokens that stand alone only in text that has been through a tokeniser.
_TOKENISED = frozenset({",", ".", "?", "!", ";", ":", "``", "''", "'s", "n't", "-LRB-", "-RRB-"})
_TREEBANK_SPELLINGS = {"“": "``", "«": "``", "”": "''", "»": "''", "‘": "`", "…": "...", "—": "--"} | {
    mark: f"-{name}B-" for mark, name in zip("()[]{}", ["LR", "RR", "LS", "RS", "LC", "RC"], strict=True)
}
_LONGEST_RUN = 4  # of pieces that are tried as one known word
_LONGEST_SYMBOL_RUN = 8  # the same, between symbols: 1.5e-3 has five pieces


def tokens_by_word(words: Sequence[str], knows: Callable[[str], bool], *, has_stand_in: bool) -> list[list[str]]:
    """The tokens of each word of a sentence that was split at white space.

    `has_stand_in` says that the grammar can parse an unknown word. Tokenised text and headlines then keep their
    first capital, as they do in a treebank. Without one, a word that would leave no parse is also cut at any
    punctuation and symbols, if the grammar knows all the pieces.
    """
    splitter = _Splitter(words, knows)
    tokens_at = splitter.tokens_at if has_stand_in else splitter.known_tokens_at
    by_word = list(map(tokens_at, range(len(words))))
    tokens = list(chain.from_iterable(by_word))
    first = next((place for place, token in enumerate(tokens) if _has_word(token)), None)
    is_headline = 2 * sum(word[0].isupper() for word in words) > max(2, len(words))
    is_as_tokenised = len(tokens) == len(words) and (splitter.looks_tokenised or is_headline)
    if first is not None and not knows(tokens[first]) and not (has_stand_in and is_as_tokenised):
        tokens[first] = _folded(tokens[first]) if knows(_folded(tokens[first])) else tokens[first]
    remaining = iter(tokens)
    return [list(islice(remaining, len(own))) for own in by_word]


def _has_word(text: str) -> bool:
    return any(map(str.isalnum, text)) and text not in _TREEBANK_SPELLINGS.values()


def _folded(token: str) -> str:
    return token[:1].lower() + token[1:]


def _cuts(text: str) -> list[int]:
    """Lists both ends of the text, and of each punctuation mark and symbol in it. An accent stays on its symbol."""
    cuts, follows_symbol = [0], False
    for offset, character in enumerate(text):
        kind = unicodedata.category(character)[0]
        if kind != "M" and character not in JOINERS:
            if offset and (follows_symbol or kind in "PS"):
                cuts.append(offset)
            follows_symbol = kind in "PS"
    return [*cuts, len(text)]


class _Splitter:
    """Goes through one sentence from left to right, since a quote that is open changes what a later mark is."""

    def __init__(self, words: Sequence[str], knows: Callable[[str], bool]) -> None:
        self._words, self._knows = words, knows
        self.looks_tokenised = not _TOKENISED.isdisjoint(words)
        self._first = next((place for place, word in enumerate(words) if _has_word(word)), 0)
        self._is_in_quote = False

    def known_tokens_at(self, place: int) -> list[str]:
        """Gives the treebank's tokens if all are known, and otherwise looks for known ones between symbols."""
        tokens, word, is_first = self.tokens_at(place), self._words[place], place == self._first
        if all(self._is_known(token, place) for token in tokens):
            return tokens
        if pieces := self._between_symbols(word, is_first=is_first):  # the treebank would cut the != of a!=b
            return pieces
        pieces = []
        for token in tokens:  # only the treebank cuts the n't of „don't
            pieces += self._between_symbols(token, is_first=is_first) or [token]
            is_first = is_first and not _has_word(token)
        return pieces

    def _between_symbols(self, text: str, *, is_first: bool) -> list[str]:
        """Cuts all the text into known tokens, each as long as the rest allows. Gives none if that cannot be done."""
        cuts = _cuts(text)
        first_letter = next((offset for offset, c in enumerate(text) if c.isalnum()), 0) if is_first else -1
        path, dead_ends = [0], set[int]()  # indexes in `cuts`
        while path and (start := path[-1]) < len(cuts) - 1:
            for end in range(min(len(cuts) - 1, start + _LONGEST_SYMBOL_RUN), start, -1):
                piece = text[cuts[start] : cuts[end]]
                may_fold = cuts[start] == first_letter
                if end not in dead_ends and (self._knows(piece) or (may_fold and self._knows(_folded(piece)))):
                    path.append(end)
                    break
            else:
                dead_ends.add(path.pop())
        return [text[cuts[start] : cuts[end]] for start, end in pairwise(path)]

    def tokens_at(self, place: int) -> list[str]:
        if self._is_known(word := self._words[place], place):
            return [word]
        pieces = [piece for part in _MARK.split(word) if part for piece in self._pieces(part, place)]
        if len(pieces) == 1:
            return [word]
        tokens, start, has_begun = [], 0, False
        while start < len(pieces):
            ends = range(min(len(pieces), start + _LONGEST_RUN), start + 1, -1)
            end = next((end for end in ends if self._is_known("".join(pieces[start:end]), place)), start + 1)
            tokens.append(self._spelt("".join(pieces[start:end]), is_closing=has_begun))
            start, has_begun = end, has_begun or _has_word(tokens[-1]) or tokens[-1] in ".,?!"
        return tokens

    def _pieces(self, part: str, place: int) -> list[str]:
        """Splits what lies between two marks: its opening quote, currency sign, word, clitics and endings."""
        if _MARK.fullmatch(part):
            return [part]
        before: list[str] = []
        for opening in _OPENING_QUOTE, _CURRENCY:
            if found := opening.match(part):
                self._is_in_quote |= opening is _OPENING_QUOTE
                before, part = [*before, found[0]], part[found.end() :]
        word = part.rstrip(_ENDINGS)
        endings = list(part[len(word) :])
        if word and endings and self._keeps(word, endings[0], place):
            word += endings.pop(0)
        self._is_in_quote &= {"'", "’"}.isdisjoint(endings)
        return [piece for piece in (*before, *self._contracted(word), *endings) if piece]

    def _contracted(self, word: str) -> list[str]:
        """The words in a contraction. What another tokeniser has left whole is split only from a known word."""
        if not self.looks_tokenised and (cut := _FUSED.get(straightened(word).lower())):
            return [word[:cut], word[cut:]]
        stem, clitics = word, list[str]()
        while len(clitics) < 2 and (found := _CLITIC.search(stem)):  # "shouldn't've" has two
            stem, clitics = stem[: found.start()], [found[0], *clitics]
        return [word] if self.looks_tokenised and not self._knows(stem) else [stem, *clitics]

    def _keeps(self, word: str, ending: str, place: int) -> bool:
        """Whether the mark belongs to the word, as in "Calif." and "goin'"."""
        if ending in "'’":
            return not self._is_in_quote and word[-1] not in "sS"
        if ending != ".":
            return False
        if place == len(self._words) - 1:
            is_abbreviation = "." in word and not any(map(str.isdigit, word)) and not _CLITIC.search(word)
            return is_abbreviation or (self.looks_tokenised and word[0].isupper() and not self._knows(word))
        return self.looks_tokenised or not (word.islower() and self._knows(word))

    def _is_known(self, token: str, place: int) -> bool:
        return self._knows(token) or (place == self._first and not self.looks_tokenised and self._knows(_folded(token)))

    def _spelt(self, piece: str, *, is_closing: bool) -> str:
        """As it was typed, unless the grammar has only the treebank's spelling."""
        if piece == '"':
            usual = "''" if is_closing else "``"
        elif piece == "'" and not is_closing:
            usual = "`"
        else:
            usual = _TREEBANK_SPELLINGS.get(piece) or straightened(piece)
        has_apostrophe = "'" in straightened(piece)  # one that is known may be known only as a possessive
        return usual if (has_apostrophe or not self._knows(piece)) and self._knows(usual) else piece
