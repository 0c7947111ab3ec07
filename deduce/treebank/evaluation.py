"""Scores parses against gold trees by their brackets, as Sekine and Collins's EVALB does."""

from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterable
from functools import reduce
from itertools import accumulate, compress, zip_longest
from operator import add
from typing import Any, Generic, NamedTuple, Self, TypeVar

from attrs import astuple, evolve, frozen

from deduce.errors import DeduceError, in_quotes
from deduce.model.tree import Tree, printed
from deduce.support.files import PathName
from deduce.treebank.crossing import crosses, places_of, sentence_of
from deduce.treebank.pairing import paired
from deduce.treebank.parameters import COLLINS, Parameters, read_parameters
from deduce.treebank.reader import Entry, Gap, Trees, report_skipped
from deduce.treebank.transforms import ROOTS, TRACE, bare_label, is_tag, stripped

_QUOTES = frozenset({"'", '"', "/"})  # the words that QUOTE_LABEL applies to

Counts = TypeVar("Counts")


@frozen
class Tally:
    """A record whose fields are all counts, so that two of them add up field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))


@frozen
class Evaluation(Tally):
    """Counts over some sentences. The measures are percentages, and 0 where there is nothing to measure.

    A sentence that is `left_out` adds to no count but that, `sentences` and perhaps `unparsed`.
    """

    sentences: int = 0
    unparsed: int = 0
    exact_sentences: int = 0
    gold_brackets: int = 0
    parsed_brackets: int = 0
    matched_brackets: int = 0
    words: int = 0
    matched_tags: int = 0
    left_out: int = 0
    matched_spans: int = 0
    crossing_brackets: int = 0
    uncrossed_sentences: int = 0
    sentences_crossed_up_to_twice: int = 0

    @property
    def scored(self) -> int:
        return self.sentences - self.left_out

    @property
    def precision(self) -> float:
        return percentage(self.matched_brackets, self.parsed_brackets)

    @property
    def recall(self) -> float:
        return percentage(self.matched_brackets, self.gold_brackets)

    @property
    def f1(self) -> float:
        return percentage(2 * self.matched_brackets, self.gold_brackets + self.parsed_brackets)

    @property
    def unlabelled_precision(self) -> float:
        return percentage(self.matched_spans, self.parsed_brackets)

    @property
    def unlabelled_recall(self) -> float:
        return percentage(self.matched_spans, self.gold_brackets)

    @property
    def unlabelled_f1(self) -> float:
        return percentage(2 * self.matched_spans, self.gold_brackets + self.parsed_brackets)

    @property
    def exact_match(self) -> float:
        return percentage(self.exact_sentences, self.scored)

    @property
    def tag_accuracy(self) -> float:
        return percentage(self.matched_tags, self.words)

    @property
    def average_crossing(self) -> float:
        """This one is a number of brackets for each sentence, and no percentage."""
        return self.crossing_brackets / self.scored if self.scored else 0.0

    @property
    def no_crossing(self) -> float:
        return percentage(self.uncrossed_sentences, self.scored)

    @property
    def up_to_2_crossing(self) -> float:
        return percentage(self.sentences_crossed_up_to_twice, self.scored)


@frozen
class SentenceScore(Generic[Counts]):
    """One sentence's counts, by EVALB's conventions and with no sentence left out. `reason` says why they differ."""

    where: str
    length: int
    as_evalb: Counts
    in_full: Counts
    reason: str | None = None

    def counts(self, score_all: bool) -> Counts:
        return self.in_full if score_all else self.as_evalb


def evaluate(
    gold: Trees,
    parsed: Trees,
    *,
    max_length: int | None = None,
    prm: PathName | None = None,
    score_all: bool = True,
    skip_bad: bool = False,
) -> Evaluation:
    """Compares the trees in pairs. None stands for an unparsed sentence, and `max_length` leaves out longer ones.

    With `score_all=False` the figures are EVALB's, which leave some sentences out. The other keywords are the flags of
    `deduce eval`.
    """
    parameters = COLLINS if prm is None else read_parameters(prm)
    return total(score_sentences(gold, parsed, parameters, skip_bad), Evaluation(), score_all, max_length)


def total(scores: Iterable[SentenceScore[Any]], none: Counts, score_all: bool, max_length: int | None = None) -> Counts:
    """`none` has the counts of no sentences."""
    counts = (score.counts(score_all) for score in scores if max_length is None or score.length <= max_length)
    return reduce(add, counts, none)


def score_sentences(
    gold: Trees, parsed: Trees, parameters: Parameters, skip_bad: bool
) -> list[SentenceScore[Evaluation]]:
    """Scores each pair. A parse of other words is an error, or with `skip_bad` is skipped, up to MAX_ERROR times."""
    scores, skipped = [], []
    for truth, guess in paired(gold, parsed):
        gold_words(truth)
        comparison = _Comparison(truth, parameters)
        try:
            scores.append(comparison.failure("malformed") if isinstance(guess, Gap) else comparison.score(guess.tree))
        except _OtherWords as difference:
            skipped.append(Gap(guess.where, str(difference)))
            if not skip_bad or len(skipped) > parameters.max_errors:
                cure = f"more than MAX_ERROR ({parameters.max_errors}) differ" if skip_bad else "--skip-bad skips a few"
                advice = f"both must hold the same sentences in the same order, and {cure}"
                raise DeduceError(f"{skipped[0].where}: {skipped[0].reason}; {advice}") from None
            scores.append(comparison.failure("other words"))
    report_skipped(skipped, "mismatched parse")
    return scores


def gold_words(gold: Entry) -> list[str]:
    """Returns the sentence that a parser is given: the tree's words, without traces."""
    tree = gold.tree and stripped(gold.tree)
    if tree is None:
        raise DeduceError(f"{gold.where}: this gold tree has no words; the gold trees come first, then the parsed")
    return sentence_of(tree)


class _OtherWords(Exception):
    """A parse is not of the gold tree's sentence."""


class _Bracket(NamedTuple):
    label: str
    start: int
    end: int
    gaps: tuple[int, ...] = ()  # the start and the end of each


@frozen
class _Flat:
    """A tree's words, the label just above each, and its phrases in the order in which they open.

    Words and tags are in the sentence's order. Brackets lie over the tree's leaves, whose order is another if branches
    cross. `places` then has each leaf's index among the words.
    """

    words: list[str]
    tags: list[str]
    brackets: list[_Bracket]
    places: list[int] | None = None

    @staticmethod
    def of(tree: Tree | None) -> "_Flat":
        flat = _Flat([], [], [])
        open_nodes: list[tuple[Tree, int | None]] = []  # each with the place of its bracket, if it has one
        is_at_root = True
        for step in tree.walk() if tree else ():
            if isinstance(step, str):
                parent = open_nodes[-1][0]
                flat.words.append(printed(step))
                flat.tags.append(parent.label if is_tag(parent) else bare_label(parent.label))
            elif step is None:
                if (index := open_nodes.pop()[1]) is not None:
                    flat.brackets[index] = flat.brackets[index]._replace(end=len(flat.words))
            else:
                is_wrapper = is_at_root and step.label in ROOTS
                is_at_root = is_wrapper and len(step.children) == 1
                if is_wrapper or is_tag(step):
                    open_nodes.append((step, None))
                else:
                    open_nodes.append((step, len(flat.brackets)))
                    flat.brackets.append(_Bracket(bare_label(step.label), len(flat.words), len(flat.words)))
        if not tree or not crosses(tree):
            return flat
        places = places_of(tree.leaves())
        leaves = _inverse(places)
        return _Flat([flat.words[k] for k in leaves], [flat.tags[k] for k in leaves], flat.brackets, places)

    def only(self, kept: list[bool]) -> "_Flat":
        """Drops the other words, and the brackets that are left empty."""
        offsets = list(accumulate(kept, initial=0))
        places = None
        if self.places is not None:
            places = [offsets[place] for place in self.places if kept[place]]
            offsets = list(accumulate((kept[place] for place in self.places), initial=0))
        brackets = [_Bracket(label, offsets[start], offsets[end]) for label, start, end, _ in self.brackets]
        filled = [bracket for bracket in brackets if bracket.start < bracket.end]
        return _Flat([*compress(self.words, kept)], [*compress(self.tags, kept)], filled, places)

    def without(self, tags: Container[str]) -> "_Flat":
        return self.only([tag not in tags for tag in self.tags])

    def over_leaves_of(self, other: "_Flat") -> "_Flat":
        """Lays the brackets over the leaves of another tree of the same words, in whose order its own have no gaps.

        Two brackets are then alike just if they have the same set of positions.
        """
        if self.places == other.places:
            return self
        in_order = list(range(len(self.words)))
        their_leaves = _inverse(other.places or in_order)
        leaves = [their_leaves[place] for place in self.places or in_order]
        brackets = []
        finished: list[tuple[_Bracket, set[int]]] = []  # with the edges of their runs; the leftmost is last
        for bracket in reversed(self.brackets):
            edges, leaf = set[int](), bracket.start
            while leaf < bracket.end:  # an edge at which two runs meet is none
                if finished and finished[-1][0].start == leaf:
                    child, its_edges = finished.pop()
                    edges ^= its_edges
                    leaf = child.end
                else:
                    edges ^= {leaves[leaf], leaves[leaf] + 1}
                    leaf += 1
            finished.append((bracket, edges))
            start, *gaps, end = sorted(edges)
            brackets.append(_Bracket(bracket.label, start, end, tuple(gaps)))
        return _Flat(self.words, self.tags, brackets[::-1], other.places)


def _inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


class _Comparison:
    """Scores a parse against one gold tree."""

    def __init__(self, gold: Entry, parameters: Parameters) -> None:
        self._where = gold.where
        self._parameters = parameters
        self._gold = _Flat.of(gold.tree)
        self._length = sum(tag not in parameters.not_in_length for tag in self._gold.tags)

    def failure(self, reason: str) -> SentenceScore[Evaluation]:
        """Scores a sentence that has no usable parse."""
        gold = self._gold.without(self._parameters.deleted | {TRACE})
        left_out = Evaluation(sentences=1, unparsed=int(reason == "unparsed"), left_out=1)
        in_full = evolve(left_out, left_out=0, gold_brackets=len(self._brackets(gold)), words=len(gold.words))
        return SentenceScore(self._where, self._length, left_out, in_full, reason)

    def score(self, tree: Tree | None) -> SentenceScore[Evaluation]:
        deleted, written = self._parameters.deleted, _Flat.of(tree)
        if not written.words:
            return self.failure("unparsed")
        # EVALB deletes each tree's punctuation by that tree's own tags, and compares what is left.
        gold, parsed = self._gold.without(deleted), written.without(deleted)
        as_evalb = self._counts(gold, parsed) if self._first_difference(gold, parsed) is None else None
        # A real word that the parser tagged as a trace stays.
        whole_gold = self._gold.without({TRACE})
        whole = written if len(written.words) == len(whole_gold.words) else written.without({TRACE})
        if (difference := self._first_difference(whole_gold, whole)) is None:
            kept = [tag not in deleted for tag in whole_gold.tags]
            in_full = self._counts(whole_gold.only(kept), whole.only(kept))
            if len(gold.words) != len(parsed.words):
                as_evalb = self._with_quotes_restored(whole_gold, whole)
        elif as_evalb:
            in_full = as_evalb
        else:
            raise _OtherWords(difference)
        if as_evalb and parsed.words:
            return SentenceScore(self._where, self._length, as_evalb, in_full)
        reason = "only punctuation" if as_evalb else "punctuation differs"
        return SentenceScore(self._where, self._length, Evaluation(sentences=1, left_out=1), in_full, reason)

    def _first_difference(self, gold: _Flat, parsed: _Flat) -> str | None:
        for position, pair in enumerate(zip_longest(parsed.words, gold.words), 1):
            if pair[0] != pair[1] and pair not in self._parameters.equal_words:
                ours, theirs = ("missing" if word is None else in_quotes(word) for word in pair)
                return f"word {position} is {ours}, but in the gold tree ({self._where}) it is {theirs}"
        return None

    def _with_quotes_restored(self, gold: _Flat, parsed: _Flat) -> Evaluation | None:
        """Keeps a quote that only one tree would lose, if both its tags are QUOTE_LABELs."""
        deleted, quote_tags = self._parameters.deleted, self._parameters.quote_tags
        restored = [
            word in _QUOTES and {*tags} <= quote_tags and not {*tags} <= deleted
            for word, *tags in zip(gold.words, gold.tags, parsed.tags, strict=True)
        ]
        gold, parsed = (
            side.only([stays or tag not in deleted for stays, tag in zip(restored, side.tags, strict=True)])
            for side in (gold, parsed)
        )
        return self._counts(gold, parsed) if any(restored) and not self._first_difference(gold, parsed) else None

    def _counts(self, gold: _Flat, parsed: _Flat) -> Evaluation:
        truth, guess = self._brackets(gold), self._brackets(parsed.over_leaves_of(gold))
        spans = (Counter(bracket[1:] for bracket in truth) & Counter(bracket[1:] for bracket in guess)).total()
        matched = self._matched(truth, guess) if self._parameters.labelled else spans
        crossing = _crossing(truth, guess, len(gold.words))
        tags = zip(gold.tags, parsed.tags, strict=True)
        return Evaluation(
            sentences=1,
            exact_sentences=int(matched == len(truth) == len(guess)),
            gold_brackets=len(truth),
            parsed_brackets=len(guess),
            matched_brackets=matched,
            words=len(gold.words),
            matched_tags=sum(pair[0] == pair[1] or pair in self._parameters.equal_labels for pair in tags),
            matched_spans=spans,
            crossing_brackets=crossing,
            uncrossed_sentences=int(crossing == 0),
            sentences_crossed_up_to_twice=int(crossing <= 2),
        )

    def _brackets(self, tree: _Flat) -> list[_Bracket]:
        return [bracket for bracket in tree.brackets if self._parameters.deleted.isdisjoint(self._like(bracket.label))]

    def _like(self, label: str) -> list[str]:
        return [label, *(other for one, other in self._parameters.equal_labels if one == label)]

    def _matched(self, truth: list[_Bracket], guess: list[_Bracket]) -> int:
        """Gives each gold bracket in turn the first parsed one that equals it and is still free."""
        free: dict[tuple[object, ...], deque[int]] = defaultdict(deque)
        for index, bracket in enumerate(guess):
            free[bracket].append(index)
        matched = 0
        for label, *span in truth:
            if queues := [queue for other in self._like(label) if (queue := free.get((other, *span)))]:
                min(queues, key=lambda queue: queue[0]).popleft()
                matched += 1
        return matched


def _crossing(truth: list[_Bracket], guess: list[_Bracket], length: int) -> int:
    """Counts the parsed brackets that cross a gold one. Only the smallest gold bracket round each edge is tried."""
    waiting, around, smallest = deque(truth), [_Bracket("", -1, length + 1)], []
    for position in range(length + 1):
        while waiting and waiting[0].start < position:
            around.append(waiting.popleft())
        while around[-1].end <= position:
            around.pop()
        smallest.append(around[-1])
    return sum(
        any(smallest[edge].start > start or smallest[edge].end < end for edge in (start, *gaps, end))
        for _, start, end, gaps in guess
    )


def percentage(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
