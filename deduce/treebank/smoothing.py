"""Smooths the rules that rewrite a tag as a word.

A split tag such as NN^NP leans towards all of NN. A rare word leans towards the tags of its class. The kinds of
one tag share their rare words through one piece, which keeps the grammar several times smaller.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import TypeVar

from deduce.model.symbols import Word
from deduce.model.tree import Production
from deduce.treebank.annotation import label_of, rare_words_of
from deduce.treebank.word_classes import classes_of, is_class

Key = TypeVar("Key")

_RARE = 10  # occurrences
_CLASS_STRENGTH = 1  # the occurrences that a word's class is worth
_TAG_STRENGTH = 20  # and that a split tag's plain tag is worth
_LEAST_SHARE = 0.02  # of a class, for a tag to be given to words that were never seen with it


def smoothed(counts: Counter[Production]) -> dict[Production, float]:
    """New counts, with the same total for each category that was there before."""
    result: dict[Production, float] = {}
    tags_of: dict[str, Counter[str]] = defaultdict(Counter)
    lexical: list[tuple[str, str, Word, int]] = []
    for (category, body), count in counts.items():
        if len(body) == 1 and isinstance(body[0], Word) and (tag := label_of(category)) is not None:
            tags_of[body[0].text][tag] += count
            lexical.append((category, tag, body[0], count))
        else:
            result[category, body] = count
    rare = {word for word, tags in tags_of.items() if tags.total() <= _RARE}
    plain: dict[str, Counter[str | Word]] = defaultdict(Counter)
    split: dict[tuple[str, str], Counter[str | Word]] = defaultdict(Counter)
    for category, tag, word, count in lexical:
        symbol = rare_words_of(tag) if word.text in rare else word
        plain[tag][symbol] += count
        split[category, tag][symbol] += count
    for (category, tag), own in split.items():
        for symbol, share in _leaning(own, plain[tag], _TAG_STRENGTH).items():
            result[category, (symbol,)] = share
    for text in rare:
        for tag, share in leaning_tags(text, tags_of, _LEAST_SHARE).items():
            if rare_words_of(tag) in plain[tag]:
                result[rare_words_of(tag), (Word(text),)] = share
    return result


def known_class(word: str, tags_of: Mapping[str, Counter[str]]) -> str | None:
    """The narrowest of a word's classes that was seen."""
    return None if is_class(word) else next((name for name in classes_of(word, False) if name in tags_of), None)


def leaning_tags(word: str, tags_of: Mapping[str, Counter[str]], least_share: float) -> Mapping[str, float]:
    """New counts for a word's tags. If it is rare, it gains those that have at least this share of its class."""
    if tags_of[word].total() > _RARE:
        return tags_of[word]
    tags = tags_of[known_class(word, tags_of) or word]
    least = least_share * tags.total()
    return _leaning(tags_of[word], Counter({tag: n for tag, n in tags.items() if n >= least}), _CLASS_STRENGTH)


def _leaning(own: Counter[Key], wider: Counter[Key], strength: float) -> dict[Key, float]:
    """Own counts with `strength` more shared out as the wider ones are, scaled back to their total."""
    if not wider:
        return dict(own)
    scale, share = own.total() / (own.total() + strength), strength / wider.total()
    return {key: (own[key] + share * wider[key]) * scale for key in own | wider}
