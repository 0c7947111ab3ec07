"""Goes through the spans that may have an item, and offers their proofs. No other span costs anything."""

from deduce.machine.records import Int32, Struct, Vec, poll, routine
from deduce.provers.pruned.forest import Forest
from deduce.provers.pruned.tables import NO_KEY

_STARTS_IN_A_WORD = 32  # of flags
_SEEN_PAIRS = 509


class Operand(Struct):
    """An item as the child of a binary rule."""

    score: float
    slack: float
    key: Int32  # its part
    item: Int32


class Operands(Struct):
    """Those of one span that can be left children, or right ones. They go from the least slack to the most."""

    slack: float  # the least
    start: Int32
    first: Int32
    past: Int32


class Split(Struct):
    """Two neighbouring spans, whose union is still to be done."""

    left: Int32
    right: Int32
    older: Int32  # the last with the same start, or 0


class Pair(Struct):
    """Two neighbouring items. That on the left was made first, and so has the lower number."""

    score: float
    key: Int32
    one: Int32
    other: Int32


class Seen(Struct):
    """The best pair with one key in one span."""

    serial: int
    key: int
    score: float


class Word(Struct):
    arc: Int32
    older: Int32  # the last with the same end, or with the same start in the column at hand; or 0


class Start(Struct):
    """What waits for the span from one position to the end at hand. Each is the newest of a list, or 0."""

    split: Int32
    word: Int32


class Joins(Forest):
    """Takes the ends from left to right, and for each the starts from near to far.

    A span is visited only if it has a word, or two halves that have items. Two children are joined only if their
    slacks together are within the `joint_width`.
    """

    joint_width: float
    has_rules: Vec[int]  # as `Tables` has it

    lefts: Vec[Operand]
    left_spans: Vec[Operands]  # by end, and then from the least slack to the most
    first_left_spans: Vec[Int32]  # by end
    rights: Vec[Operand]  # these and the next three are of the end at hand
    right_spans: Vec[Operands]
    splits: Vec[Split]  # from 1
    starts: Vec[Start]
    waiting: Vec[int]  # a flag for each of those that has anything
    pairs: Vec[Pair]  # of the span at hand
    seen: Vec[Seen]  # by a key's remainder. One that is overwritten only costs time
    words: Vec[Word]  # from 1
    last_words: Vec[Int32]  # by end

    @routine
    def fill(self) -> None:
        self.begin()
        self._list_words()
        length = self.tagger.arcs.length
        self.seen.pad(_SEEN_PAIRS)
        self.lefts.clear()
        self.left_spans.clear()
        self.first_left_spans.clear()
        self.first_left_spans.pad(2)
        self.starts.clear()
        self.starts.pad(length + 1)
        self.waiting.clear()
        self.waiting.pad(length // _STARTS_IN_A_WORD + 1)
        for end in range(1, length + 1):
            self._column(end)
            self._sort_left_spans(self.first_left_spans[end])
            self.first_left_spans.append(len(self.left_spans))
        self.finish()

    def _list_words(self) -> None:
        arcs = self.tagger.arcs
        self.words.stretch(1)
        self.last_words.clear()
        self.last_words.pad(arcs.length + 1)
        for arc in range(len(arcs.ends)):
            if self.is_hopeless(arc):
                self.dropped += 1
            else:
                self.words.append(Word(arc=arc, older=self.last_words[arcs.ends[arc]]))
                self.last_words[arcs.ends[arc]] = len(self.words) - 1

    def _column(self, end: int) -> None:
        self.begin_end(end)
        self.rights.clear()
        self.right_spans.clear()
        self.splits.stretch(1)
        number = self.last_words[end]
        while number:
            word = self.words[number]
            waiting, older = self._waiting_at(self.tagger.arcs.starts[word.arc]), word.older
            word.older, waiting.word, number = waiting.word, number, older
        for flags in range((end - 1) // _STARTS_IN_A_WORD, -1, -1):
            bit = _STARTS_IN_A_WORD
            while self.waiting[flags]:
                bit -= 1
                if self.waiting[flags] >> bit:
                    self.waiting[flags] ^= 1 << bit
                    self._span(flags * _STARTS_IN_A_WORD + bit)
        poll(end // _STARTS_IN_A_WORD)

    def _waiting_at(self, start: int) -> Start:
        self.waiting[start // _STARTS_IN_A_WORD] |= 1 << start % _STARTS_IN_A_WORD
        return self.starts[start]

    def _span(self, start: int) -> None:
        self.begin_span(start)
        waiting = self.starts[start]
        while waiting.word:
            self._scan(self.words[waiting.word].arc)
            waiting.word = self.words[waiting.word].older
        self.pairs.clear()
        while waiting.split:
            split = self.splits[waiting.split]
            self._join(self.left_spans[split.left], self.right_spans[split.right])
            waiting.split = split.older
        for pair in self.pairs:
            if not (self.has_several_paths and self._is_beaten(pair)):
                self.offer_all(pair.key, pair.score, min(pair.one, pair.other), max(pair.one, pair.other))
        if self.offered:
            self.finish_span()
            self._list_operands(start)

    def _is_beaten(self, pair: Pair) -> bool:
        """Says whether the same labels had a better split of this span, so that no proof from this one is wanted.

        It pays in a lattice, which may have the same words end at many positions.
        """
        seen = self.seen[pair.key % _SEEN_PAIRS]
        if seen.serial == self.serial and seen.key == pair.key and pair.score <= seen.score:
            return pair.score < seen.score - self.margin
        seen.serial, seen.key, seen.score = self.serial, pair.key, pair.score
        return False

    def _scan(self, arc: int) -> None:
        arcs = self.tagger.arcs
        if (key := self.lexical_keys + arcs.symbol(arc)) < self.goal_keys:
            self.offer_all(key, arcs.scores[arc], arc, 0)

    def _join(self, lefts: Operands, rights: Operands) -> None:
        """The end of an inner loop cannot be foreseen, so that one takes the longer list."""
        if lefts.past - lefts.first < rights.past - rights.first:
            self._list_pairs(self.lefts, lefts, self.rights, rights)
        else:
            self._list_pairs(self.rights, rights, self.lefts, lefts)

    def _list_pairs(self, outers: Vec[Operand], outer: Operands, inners: Vec[Operand], inner: Operands) -> None:
        """Lists those that have rules. It writes every one, as a branch on that could not be foreseen either."""
        count, most = len(self.pairs), (outer.past - outer.first) * (inner.past - inner.first)
        self.pairs.stretch(count + most)
        for outer_place in range(outer.first, outer.past):
            one = outers[outer_place]
            score, most_slack, part, item = one.score, self.joint_width - one.slack, one.key, one.item
            for inner_place in range(inner.first, inner.past):
                other, pair = inners[inner_place], self.pairs[count]
                if other.slack > most_slack:
                    self.dropped += 1
                    break
                key = part + other.key
                pair.score, pair.key, pair.one, pair.other = score + other.score, key, item, other.item
                count += self.has_rules[key >> 6] >> (key & 63) & 1
        self.pairs.cut(count)
        poll(most)

    def _list_operands(self, start: int) -> None:
        first_left, first_right = len(self.lefts), len(self.rights)
        for label in self.kept:
            own, parts, slack = self.candidates[label], self.labels[label], self.slack(label)
            if parts.as_left != NO_KEY:
                self.lefts.append(Operand(score=own.score, slack=slack, key=parts.as_left, item=own.item))
            if parts.as_right != NO_KEY:
                self.rights.append(Operand(score=own.score, slack=slack, key=parts.as_right, item=own.item))
        if len(self.lefts) > first_left:
            slack = self.lefts[first_left].slack
            self.left_spans.append(Operands(slack=slack, start=start, first=first_left, past=len(self.lefts)))
        if len(self.rights) > first_right:
            slack = self.rights[first_right].slack
            self.right_spans.append(Operands(slack=slack, start=start, first=first_right, past=len(self.rights)))
            self._add_splits(start, self.joint_width - slack)

    def _add_splits(self, middle: int, most_slack: float) -> None:
        for number in range(self.first_left_spans[middle], self.first_left_spans[middle + 1]):
            if self.left_spans[number].slack > most_slack:
                self.dropped += 1
                return
            waiting = self._waiting_at(self.left_spans[number].start)
            self.splits.append(Split(left=number, right=len(self.right_spans) - 1, older=waiting.split))
            waiting.split = len(self.splits) - 1

    def _sort_left_spans(self, first: int) -> None:
        spans = self.left_spans
        for unsorted in range(first + 1, len(spans)):
            own, place = spans[unsorted], unsorted
            moved = Operands(slack=own.slack, start=own.start, first=own.first, past=own.past)
            while place > first and spans[place - 1].slack > moved.slack:
                spans[place] = spans[place - 1]
                place -= 1
            spans[place] = moved
            poll(unsorted - place)
