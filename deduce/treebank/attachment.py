"""Scores dependency parses against gold ones, as the CoNLL 2018 shared task does when both have the same words."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from attrs import frozen

from deduce.errors import DeduceError, in_quotes, require_type
from deduce.model.conllu import BLANK, ConlluSentence
from deduce.model.tree import printed
from deduce.treebank.evaluation import SentenceScore, Tally, percentage

_PUNCTUATION = "PUNCT"
_SAME_ORDER = "both must hold the same sentences in the same order"


@frozen
class Attachment(Tally):
    """Counts over some sentences. The measures are percentages of the words, and 0 where there are none."""

    sentences: int = 0
    unparsed: int = 0
    left_out: int = 0
    exact_sentences: int = 0  # whose heads are all right
    words: int = 0
    matched_heads: int = 0
    matched_arcs: int = 0  # with the right head and the right relation
    matched_tags: int = 0

    @property
    def uas(self) -> float:
        return percentage(self.matched_heads, self.words)

    @property
    def las(self) -> float:
        return percentage(self.matched_arcs, self.words)

    @property
    def exact_match(self) -> float:
        return percentage(self.exact_sentences, self.sentences - self.left_out)

    @property
    def tag_accuracy(self) -> float:
        return percentage(self.matched_tags, self.words)


def attachment(
    gold: Iterable[ConlluSentence], parsed: Iterable[ConlluSentence], *, punctuation: bool = True
) -> Attachment:
    """Compares the sentences in pairs. With `punctuation=False`, words whose gold UPOS is PUNCT do not count."""
    return sum((score.in_full for score in attachment_scores(gold, parsed, punctuation=punctuation)), Attachment())


def attachment_scores(
    gold: Iterable[ConlluSentence], parsed: Iterable[ConlluSentence], *, punctuation: bool
) -> Iterator[SentenceScore[Attachment]]:
    for side in gold, parsed:
        require_type(side, Iterable, "sentences, as from read_conllu")
    for truth, guess in zip_longest(gold, parsed):
        for sentence in truth, guess:
            require_type(sentence, ConlluSentence | None, "sentences, as from read_conllu")
        if guess is None:
            raise DeduceError(f"the gold sentence at {truth.where} is the first with no parse; {_SAME_ORDER}")
        if truth is None:
            raise DeduceError(f"the parse at {guess.where} is the first with no gold sentence; {_SAME_ORDER}")
        _require_same_words(truth, guess)
        counts = _counts(truth, guess, punctuation)
        if counts.unparsed:
            left_out = Attachment(sentences=1, unparsed=1, left_out=1)
            yield SentenceScore(truth.where, len(truth.word_rows), left_out, counts, "unparsed")
        else:
            yield SentenceScore(truth.where, len(truth.word_rows), counts, counts)


def _require_same_words(truth: ConlluSentence, guess: ConlluSentence) -> None:
    for number, pair in enumerate(zip_longest(guess.column("form"), truth.column("form")), 1):
        if None in pair or printed(pair[0]) != printed(pair[1]):
            ours, theirs = ("missing" if word is None else in_quotes(word) for word in pair)
            difference = f"word {number} is {ours}, but in the gold sentence ({truth.where}) it is {theirs}"
            raise DeduceError(f"{guess.where}: {difference}; {_SAME_ORDER}")


def _counts(truth: ConlluSentence, guess: ConlluSentence, punctuation: bool) -> Attachment:
    if headless := next((row for row in truth.word_rows if row.head == BLANK), None):
        hint = "the gold sentences come first, then the parsed"
        raise truth.mistake(headless, "head", "this gold word has no head", hint)
    pairs = zip(truth.word_rows, guess.word_rows, strict=True)
    scored = [(gold, parsed) for gold, parsed in pairs if punctuation or gold.upos != _PUNCTUATION]
    attached = [(gold, parsed) for gold, parsed in scored if gold.head == parsed.head]
    is_unparsed = set(guess.column("head")) == {BLANK}
    return Attachment(
        sentences=1,
        unparsed=int(is_unparsed),
        exact_sentences=int(len(attached) == len(scored) and not is_unparsed),
        words=len(scored),
        matched_heads=len(attached),
        matched_arcs=sum(_universal(gold.deprel) == _universal(parsed.deprel) for gold, parsed in attached),
        matched_tags=sum(gold.upos == parsed.upos for gold, parsed in scored),
    )


def _universal(relation: str) -> str:
    """Drops a language's own subtype, as in nmod:poss."""
    return relation.partition(":")[0]
