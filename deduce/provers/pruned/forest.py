"""The items and proofs that pruning has kept, and the choice of those in one span.

An item's *merit* is its best proof's score plus the boundary estimate: about the log of its posterior. Its *slack* is
how far that is behind the best merit of its span, plus most of how far the span is behind its *par*. What has more
slack than the width is dropped.

Par is the best merit that any span at least as long has had, up to about 0. So a span that is unlikely to be a
constituent keeps nothing, while a grammar whose best parses all weigh far less than their tags foretell loses none.
"""

import math
import sys

from deduce.estimates.sides import CONTEXTS_KEPT
from deduce.estimates.tagging import Side, Tagger
from deduce.machine.records import Int32, Record, Shared, Struct, Vec, hook, poll
from deduce.provers.pruned.tables import GOAL_LABEL, Label, Rule
from deduce.search.policy import Policy

_DOUBT = 0.9  # the share of a span's shortfall that counts as slack
_PATH_ERROR, _WORDS_TO_JUDGE_A_PATH = 2.0, 4  # nats, and words
_LONG_SPAN = 20  # words
_LEAST_MERIT = -sys.float_info.max
_COMMON_LABELS = 384
BYTES_FOR_AN_ITEM = 128


class Item(Struct):
    score: float
    label: Int32
    start: Int32
    end: Int32
    first: Int32  # of its proofs
    past: Int32


class Proof(Struct):
    """Its children are items; but a lexical rule's left is an arc, and the goal's right is one of the input's ends."""

    rule: Int32
    left: Int32
    right: Int32


class Offer(Struct):
    """A proof in the span at hand. A unary rule's left is a label, and its right says which turn of that made it."""

    score: float
    proof: Proof
    older: Int32  # the last one with the same head, or 0


class Candidate(Struct):
    """A label in the span at hand."""

    serial: int  # of the last span in which it had an offer
    estimate: float
    score: float
    newest: Int32  # of its offers, or 0
    source: Int32  # the label under its best proof, if that is unary, or else 0
    turns: Int32  # that it has taken at its unary rules
    item: Int32  # if it is kept
    is_waiting: bool


class Forest(Record):
    """A subclass goes through the spans, and offers each one's proofs between `begin_span` and `finish_span`."""

    WORK, DOES_MOST_WORK = "pruning", True

    # These are as `Tables` has them.
    labels: Vec[Label]
    rules: Vec[Rule]
    firsts: Vec[Int32]
    contexts: Vec[float]
    best_in_context: Vec[float]
    unary_keys: int
    lexical_keys: int
    goal_keys: int
    first_unary: int  # of the rules
    first_lexical: int
    first_goal: int

    tagger: Shared[Tagger]  # which has the input
    width: float  # in nats
    margin: float  # how far a proof that is kept may be behind its item's best
    most_items: int

    items: Vec[Item]  # from 1. An item's children lie in earlier spans, or in its own
    proofs: Vec[Proof]
    goal: int  # its item, or 0
    dropped: int

    has_several_paths: bool
    depths: Vec[Int32]  # by position: the most words that lead to it
    pars: Vec[float]  # by a span's length, which is the difference between the depths of its ends
    common_labels: int  # those that come first, and whose estimates are worked out for every position
    on_left: Vec[float]  # [start, common label]: one half of its estimate
    on_right: Vec[float]  # the other, at the end at hand
    ending_at: Vec[Int32]  # by position: 1 more than the number of the input's end there, or 0
    goal_proofs: Vec[Proof]

    serial: int  # of the span at hand
    start: int
    end: int
    length: int
    most_estimate: float  # of any label
    best: float  # merit
    floor: float  # the least merit that is still kept
    candidates: Vec[Candidate]  # by label
    offers: Vec[Offer]  # from 1
    offered: Vec[Int32]  # the labels that have any
    queue: Vec[Int32]
    kept: Vec[Int32]  # labels, from the best merit to the worst

    _policy: Policy

    @hook
    def pass_limit(self) -> None:
        raise self._policy.past_limit(self.items.size - 1)

    def begin(self) -> None:
        arcs = self.tagger.arcs
        self.items.clear()
        self.items.append(Item())
        self.proofs.clear()
        self.goal_proofs.clear()
        self.goal, self.dropped = 0, 0
        self.candidates.pad(len(self.labels))
        self.has_several_paths = len(arcs.words) > arcs.length
        self.depths.clear()
        self.pars.clear()
        self.ending_at.clear()
        for _ in range(arcs.length + 1):
            self.depths.append(0)
            self.pars.append(-math.inf)
            self.ending_at.append(0)
        for arc in range(len(arcs.ends)):
            self.depths[arcs.ends[arc]] = max(self.depths[arcs.ends[arc]], self.depths[arcs.starts[arc]] + 1)
        for final in range(len(arcs.finals)):
            self.ending_at[arcs.finals[final]] = 1 + final
        self.on_left.clear()
        self.common_labels = min(len(self.labels), _COMMON_LABELS)

    def is_hopeless(self, arc: int) -> bool:
        return _DOUBT * (self.tagger.lag(arc) - _PATH_ERROR) > self.width

    def begin_end(self, end: int) -> None:
        """Ends are taken in turn, from 1."""
        self.end = end
        self.on_right.clear()
        self._add_contexts(self.tagger.left, end - 1, self.on_left)
        self._add_contexts(self.tagger.right, end, self.on_right)

    def finish(self) -> None:
        if self.goal_proofs:
            goal = Item(score=-math.inf, label=GOAL_LABEL, first=len(self.proofs))
            for proof in self.goal_proofs:
                self.proofs.append(proof)
                below = self.items[proof.left].score + self.tagger.arcs.final_scores[proof.right]
                goal.score = max(goal.score, below + self.rules[proof.rule].score)
            goal.past, self.goal = len(self.proofs), len(self.items)
            self.items.append(goal)

    # One span.

    def begin_span(self, start: int) -> None:
        self.serial, self.start, self.best = self.serial + 1, start, -math.inf
        self.length = self.depths[self.end] - self.depths[start]
        self.floor = max(self.pars[self.length] - self.width / _DOUBT, _LEAST_MERIT)
        self.most_estimate = self._most(self.tagger.left, start) + self._most(self.tagger.right, self.end)
        self.offers.stretch(1)
        self.offered.clear()

    def offer_all(self, key: int, below: float, left: int, right: int) -> None:
        """Offers the proofs of all the rules with a key, whose children have this score."""
        for number in range(self.firsts[key], self.firsts[key + 1]):
            rule = self.rules[number]
            score = below + rule.score
            if score + self._estimate(rule.head) >= self.floor:
                self._take(rule.head, score, number, left, right)
                continue
            self.dropped += 1
            if score + self.most_estimate < self.floor:
                return

    def finish_span(self) -> None:
        """Makes an item for each of the `kept`."""
        self._follow_unary_rules()
        self._choose()
        for label in self.kept:
            self.candidates[label].item = len(self.items)
            self.items.append(Item(score=self.candidates[label].score, label=label, start=self.start, end=self.end))
        for label in self.kept:
            self._keep_proofs(self.candidates[label])
            if self.start == 0 and self.ending_at[self.end]:
                for rule in range(self.firsts[self.goal_keys + label], self.firsts[self.goal_keys + label + 1]):
                    proof = Proof(rule=rule, left=self.candidates[label].item, right=self.ending_at[self.end] - 1)
                    self.goal_proofs.append(proof)
        self._raise_pars()
        if len(self.items) - 1 > self.most_items:
            self.pass_limit()
        poll(16 + len(self.offers))

    def _raise_pars(self) -> None:
        for length in range(self.length, 0, -1):
            par = min(self.best, self._most_par(length))
            if par <= self.pars[length]:
                break
            self.pars[length] = par

    def _most_par(self, length: int) -> float:
        """The handicap adds to a span's merit with each word. Par keeps up with that, or no long span would fail.

        Where there are several paths, the tags may favour the wrong one. A short span has had no chance to show that,
        and is given the benefit of the doubt; a long one has, and must beat the tags.
        """
        par = self.tagger.handicap * max(0, length - _LONG_SPAN)
        if self.has_several_paths:
            par += _PATH_ERROR * min(length / _WORDS_TO_JUDGE_A_PATH - 1, 1.0)
        return par

    def slack(self, label: int) -> float:
        return self._slack_of_span() + self.best - self._merit(label)

    def _slack_of_span(self) -> float:
        return _DOUBT * max(0.0, self.pars[self.length] - self.best)

    def _merit(self, label: int) -> float:
        return self.candidates[label].score + self.candidates[label].estimate

    def _estimate(self, label: int) -> float:
        if label < self.common_labels:
            return self.on_left[self.start * self.common_labels + label] + self.on_right[label]
        return self._rare_estimate(label)

    def _rare_estimate(self, label: int) -> float:
        return self._context(self.tagger.left, self.start, label) + self._context(self.tagger.right, self.end, label)

    def _add_contexts(self, side: Side, position: int, estimates: Vec[float]) -> None:
        """Adds what `_context` would give for each common label."""
        first, count = len(estimates), self.common_labels
        estimates.stretch(first + count)
        for label in range(count):
            estimates[first + label] = -math.inf
        for place in range(position * CONTEXTS_KEPT, (position + 1) * CONTEXTS_KEPT):
            score, row = side.scores[place], side.contexts[place] * len(self.labels)
            for label in range(count if score > -math.inf else 0):
                estimates[first + label] = max(estimates[first + label], score + self.contexts[row + label])

    def _most(self, side: Side, position: int) -> float:
        best = -math.inf
        for place in range(position * CONTEXTS_KEPT, (position + 1) * CONTEXTS_KEPT):
            best = max(best, side.scores[place] + self.best_in_context[side.contexts[place]])
        return best

    def _context(self, side: Side, position: int, label: int) -> float:
        best = -math.inf
        for place in range(position * CONTEXTS_KEPT, (position + 1) * CONTEXTS_KEPT):
            if side.scores[place] == -math.inf:
                break
            best = max(best, side.scores[place] + self.contexts[side.contexts[place] * len(self.labels) + label])
        return best

    def _take(self, label: int, score: float, rule: int, left: int, right: int) -> bool:
        """Notes a proof whose merit is enough. Says whether it is its head's best."""
        candidate = self.candidates[label]
        if candidate.serial != self.serial:
            candidate.serial, candidate.estimate, candidate.score = self.serial, self._estimate(label), -math.inf
            candidate.newest, candidate.turns, candidate.item, candidate.is_waiting = 0, 0, 0, False
            self.offered.append(label)
        elif score < candidate.score - self.margin:
            return False
        self.offers.stretch(len(self.offers) + 1)
        offer = self.offers.last()
        offer.score, offer.older, candidate.newest = score, candidate.newest, len(self.offers) - 1
        offer.proof.rule, offer.proof.left, offer.proof.right = rule, left, right
        if score <= candidate.score:
            return False
        candidate.score, candidate.source = score, 0
        if score + candidate.estimate > self.best:
            self.best = score + candidate.estimate
            self.floor = max(self.floor, self.best - self.width + self._slack_of_span())
        return True

    def _follow_unary_rules(self) -> None:
        """A label that has taken a turn takes another whenever it improves, so its last offers are the true ones."""
        self.queue.clear()
        for label in self.offered:
            self._wait(label)
        for label in self.queue:
            source = self.candidates[label]
            source.is_waiting = False
            if not source.turns and self._merit(label) < self.floor:
                continue
            source.turns += 1
            below, key = source.score, self.unary_keys + label
            for number in range(self.firsts[key], self.firsts[key + 1]):
                rule = self.rules[number]
                head, score = self.candidates[rule.head], below + rule.score
                if score + self._estimate(rule.head) < self.floor and (
                    head.serial != self.serial or score < head.score
                ):
                    self.dropped += 1
                elif self._take(rule.head, score, number, label, source.turns):
                    head.source = label
                    self._wait(rule.head)
            poll(self.firsts[key + 1] - self.firsts[key])

    def _wait(self, label: int) -> None:
        candidate, key = self.candidates[label], self.unary_keys + label
        if not candidate.is_waiting and self.firsts[key] < self.firsts[key + 1]:
            candidate.is_waiting = True
            self.queue.append(label)

    def _choose(self) -> None:
        """Whatever a kept item's best proof uses is kept too."""
        self.kept.clear()
        for label in self.offered:
            needed = label if self._merit(label) >= self.floor else 0
            while needed and not self.candidates[needed].item:
                self.candidates[needed].item = -1
                self._insert(needed)
                needed = self.candidates[needed].source
        self.dropped += len(self.offered) - len(self.kept)

    def _insert(self, label: int) -> None:
        place, merit = len(self.kept), self._merit(label)
        self.kept.append(label)
        while place and self._merit(self.kept[place - 1]) < merit:
            self.kept[place] = self.kept[place - 1]
            place -= 1
        self.kept[place] = label

    def _keep_proofs(self, candidate: Candidate) -> None:
        item, number = self.items[candidate.item], candidate.newest
        item.first = len(self.proofs)
        while number:
            offer = self.offers[number]
            proof, number = offer.proof, offer.older
            if self.first_unary <= proof.rule < self.first_lexical:
                source = self.candidates[proof.left]
                if not source.item or proof.right != source.turns:
                    continue
                proof.left, proof.right = source.item, 0
            if offer.score + candidate.estimate < self.floor and offer.score < candidate.score:
                self.dropped += 1
            elif offer.score >= candidate.score - self.margin:
                self.proofs.append(proof)
        item.past = len(self.proofs)
