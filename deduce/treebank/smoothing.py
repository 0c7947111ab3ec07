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
        for tag, share in _leaning(tags_of[text], _tags_of_class(text, tags_of), _CLASS_STRENGTH).items():
            if rare_words_of(tag) in plain[tag]:
                result[rare_words_of(tag), (Word(text),)] = share
    return result


def leaning_on_classes(counts):
    tags_of = defaultdict(Counter)
    for (tag, word), own in counts.items():
        tags_of[word][tag] = float(own.sum())
    result = dict(counts)
    for word, tags in tags_of.items():
        name = next((n for n in classes_of(word, False) if n in tags_of and not is_class(word)), None)
        if tags.total() <= _RARE + 0.5 and name:
            wider = _tags_of_class(word, tags_of)
            scale, share = tags.total() / (tags.total() + _CLASS_STRENGTH), _CLASS_STRENGTH / wider.total()
            for tag in tags | wider:
                result[tag, word] = (counts.get((tag, word), 0) + (share * counts[tag, name] if tag in wider else 0)) * scale
    return result


def _tags_of_class(word: str, tags_of: Mapping[str, Counter[str]]) -> Counter[str]:
    known = (tags_of[name] for name in classes_of(word, False) if name in tags_of and not is_class(word))
    tags = next(known, tags_of[word])
    least = _LEAST_SHARE * tags.total()
    return Counter({tag: count for tag, count in tags.items() if count >= least})


def _leaning(own: Counter[Key], wider: Counter[Key], strength: float) -> dict[Key, float]:
    """Own counts with `strength` more shared out as the wider ones are, scaled back to their total."""
    if not wider:
        return dict(own)
    scale, share = own.total() / (own.total() + strength), strength / wider.total()
    return {key: (own[key] + share * wider[key]) * scale for key in own | wider}
