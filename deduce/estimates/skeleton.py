"""A grounded program as a binary grammar over tags."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from deduce.estimates.grounding import Array, Grounding
from deduce.rules.clauses import Item
from deduce.rules.inputs import WORD
from deduce.support.grouping import distinct_rows

# From each score's group, the scores and the number of groups, to the best or the total score of each group.
Plus = Callable[[Array, Array, int], Array]

# Tag 0 is the edge of the sentence. Tables grow with the number of tags, so a rare label shares that of another.
EDGE, USUAL_TAGS = 0, 64
_MOST_CELLS = 50_000_000  # in a table by symbol and two tags
_DEEPEST_TREE, _LEAST_USES = 30, 1e-12  # in ranking the tags
_MOST_DENSE_SYMBOLS, _RULES_FOR_A_DENSE_SYMBOL = 4096, 50


class Skeleton(NamedTuple):
    """Symbols are numbered tags first. A rule with fewer than two children is padded with `nothing`."""

    tags: int
    size: int
    nothing: int
    goal: int
    heads: Array
    lefts: Array
    rights: Array
    scores: Array
    emissions: tuple[Array, Array, Array]  # a word's code, a tag and a score, in the order of the codes
    columns: dict[Item, tuple[int, float]]  # by label: the symbol with its outside weight, and a score to add
    tagged_labels: int  # those that have a word under them
    is_dense: bool  # it has few symbols and many rules for each, as a grammar with subcategories has


class _Rules(NamedTuple):
    """Over a grounding's labels, which are followed by `nothing` and then by the pieces of long rules."""

    heads: Array
    lefts: Array
    rights: Array
    scores: Array

    def only(self, chosen: Array) -> "_Rules":
        return _Rules(*(column[chosen] for column in self))

    def renumbered(self, numbers: Array) -> "_Rules":
        return _Rules(numbers[self.heads], numbers[self.lefts], numbers[self.rights], self.scores)


def best_scores(groups: Array, scores: Array, size: int) -> Array:
    bests = np.full(size, -math.inf)
    np.maximum.at(bests, groups, scores)
    return bests


def total_scores(groups: Array, scores: Array, size: int) -> Array:
    bests = best_scores(groups, scores, size)
    return bests + np.log(np.maximum(np.bincount(groups, np.exp(scores - bests[groups]), size), 1))


def skeleton_of(grounding: Grounding, plus: Plus, *, for_a_bound: bool = False) -> Skeleton:
    """Gives a tag to each label that stands over one word, and keeps the other rules as a grammar over those tags.

    A bound's table has two tags on its axes, so it keeps few apart even in a dense grammar. It takes the best of all
    that share a tag, and so is tightest if those are the ones with the fewest words.
    """
    rules, size = _binarised(grounding)
    nothing = len(grounding.labels)
    words = np.flatnonzero(grounding.relations == WORD)
    is_word = np.isin(np.arange(size), words)
    rules, aliases, unjudged = _with_words_inlined(rules, is_word, nothing)
    phrasal, lexicon = _phrasal_and_lexical(rules, is_word, nothing)
    used = np.unique(np.concatenate([[nothing, grounding.goal], lexicon.heads, *phrasal[:3]]))
    is_dense = len(used) <= _MOST_DENSE_SYMBOLS and len(phrasal.heads) >= _RULES_FOR_A_DENSE_SYMBOL * len(used)

    # A label's total goes to the rule that joins it to its tag, and each of its words is left with a share of that.
    totals = plus(lexicon.heads, lexicon.scores, size)
    shares = lexicon._replace(scores=lexicon.scores - totals[lexicon.heads])

    # The labels that are worth most get tags of their own, and the rest share the last.
    uses = _lexical_uses(phrasal, lexicon, grounding.goal, size)
    worth = np.bincount(lexicon.heads, minlength=size) if for_a_bound else uses
    tagged = np.unique(lexicon.heads)
    tagged = tagged[np.argsort(-worth[tagged], kind="stable")]
    tags = 1 + len(tagged)
    if for_a_bound or not is_dense:
        tags = min(tags, _most_tags(len(tagged) + len(used)))
    tag_of = np.zeros(size, np.int64)
    tag_of[tagged] = np.minimum(1 + np.arange(len(tagged)), tags - 1)
    if len(tagged) >= tags and not for_a_bound:
        _join_alike(tag_of, tags - 1, shares)
    if plus is total_scores:  # labels that share a tag emit in proportion to their uses. A bound takes the best of them
        uses_of_tags = np.bincount(tag_of[tagged], uses[tagged])
        proportions = uses[lexicon.heads] / uses_of_tags[tag_of[lexicon.heads]]
        shares = shares._replace(scores=shares.scores + np.log(proportions))

    symbols = np.full(size, -1)
    symbols[used] = tags + np.arange(len(used))
    over_tags = _Rules(symbols[tagged], tag_of[tagged], np.full(len(tagged), symbols[nothing]), totals[tagged])
    table = _joined([over_tags, phrasal.renumbered(symbols)])
    return Skeleton(
        tags=tags,
        size=tags + len(used),
        nothing=int(symbols[nothing]),
        goal=int(symbols[grounding.goal]),
        heads=table.heads,
        lefts=table.lefts,
        rights=table.rights,
        scores=table.scores,
        emissions=_emissions(grounding, shares, tag_of, plus),
        columns=_columns(grounding, symbols, aliases, without_estimate=np.concatenate([unjudged, words])),
        tagged_labels=len(tagged),
        is_dense=is_dense,
    )


def _phrasal_and_lexical(rules: _Rules, is_word: Array, nothing: int) -> tuple[_Rules, _Rules]:
    """A lexical rule has one word for its body. A word in any other rule gets one too, and so is a tag of its own."""
    is_lexical = is_word[rules.lefts] & (rules.rights == nothing)
    phrasal = rules.only(~is_lexical)
    bare = np.intersect1d(np.flatnonzero(is_word), np.concatenate([phrasal.lefts, phrasal.rights]))
    of_bare = _Rules(bare, bare, np.full(len(bare), nothing), np.zeros(len(bare)))
    return phrasal, _joined([rules.only(is_lexical), of_bare])


def _most_tags(symbols: int) -> int:
    """Gives the number of tags with which a table by symbol and two tags is still small enough."""
    return min(USUAL_TAGS, max(2, math.isqrt(_MOST_CELLS // symbols)))


def _emissions(grounding: Grounding, lexicon: _Rules, tag_of: Array, plus: Plus) -> tuple[Array, Array, Array]:
    """Gives each word's code with each of its tags, and the sum of the scores of the rules that join the two."""
    code_of = np.array([label[1] if label[0] == WORD else 0 for label in grounding.labels])
    codes, tags = code_of[lexicon.lefts], tag_of[lexicon.heads]
    places, pairs = distinct_rows(codes, tags)
    return codes[places], tags[places], plus(pairs, lexicon.scores, len(places))


def _columns(
    grounding: Grounding, symbols: Array, aliases: _Rules, *, without_estimate: Array
) -> dict[Item, tuple[int, float]]:
    """A label that was skipped takes the symbol of its one parent, and adds the score of the rule between them."""
    columns, offsets = symbols.copy(), np.zeros(len(symbols))
    columns[aliases.lefts] = symbols[aliases.heads]
    offsets[aliases.lefts] = aliases.scores
    columns[without_estimate] = -1
    found = zip(grounding.labels, columns.tolist(), offsets.tolist(), strict=False)
    return {label: (column, offset) for label, column, offset in found if column >= 0}


def _joined(parts: list[_Rules]) -> _Rules:
    return _Rules(*map(np.concatenate, zip(*parts, strict=True)))


def _binarised(grounding: Grounding) -> tuple[_Rules, int]:
    """Gives the number of symbols too."""
    nothing, none = len(grounding.labels), np.zeros(0, np.int64)
    parts, size = [_Rules(none, none, none, np.zeros(0))], nothing + 1
    for _, heads, children, _, scores in grounding.clauses:
        columns: list[Array] = list(children.T) + [np.full(len(heads), nothing)] * (2 - children.shape[1])
        left, *middle, right = columns
        for child in middle:
            parts.append(_Rules(np.arange(size, size := size + len(heads)), left, child, np.zeros(len(heads))))
            left = parts[-1].heads
        parts.append(_Rules(heads, left, right, scores))
    return _joined(parts), size


def _lexical_uses(phrasal: _Rules, lexicon: _Rules, goal: int, size: int) -> Array:
    """Estimates how often each symbol stands over one word, if each one's rules are scaled to sum to one."""
    both = _joined([phrasal, lexicon])
    totals = total_scores(both.heads, both.scores, size)
    of_phrasal, of_lexicon = (np.exp(rules.scores - totals[rules.heads]) for rules in (phrasal, lexicon))
    heads, children = np.tile(phrasal.heads, 2), np.concatenate([phrasal.lefts, phrasal.rights])
    places, pairs = distinct_rows(heads, children)
    heads, children, shares = heads[places], children[places], np.bincount(pairs, np.tile(of_phrasal, 2))
    uses = np.zeros(size)
    for _ in range(_DEEPEST_TREE):
        uses[goal] = 1
        uses = np.bincount(children, uses[heads] * shares, size).astype(float)
    return np.maximum(uses * np.bincount(lexicon.heads, of_lexicon, size), _LEAST_USES)


def _join_alike(tag_of: Array, last: int, lexicon: _Rules) -> None:
    """Moves each label that has the last tag to the one whose words are most like its own, if they share any."""
    roots, tags = np.exp(lexicon.scores / 2), tag_of[lexicon.heads]
    rare, rare_roots, likeness = lexicon.only(tags == last), roots[tags == last], np.zeros(len(tag_of))
    for tag in range(1, last):
        of_words = np.bincount(lexicon.lefts[tags == tag], roots[tags == tag], len(tag_of))
        shared = np.bincount(rare.heads, rare_roots * of_words[rare.lefts], len(tag_of))
        tag_of[shared > likeness], likeness = tag, np.maximum(shared, likeness)


def _with_words_inlined(rules: _Rules, is_word: Array, nothing: int) -> tuple[_Rules, _Rules, Array]:
    """Skips the labels that only pass one word on to one parent, as a dotted lexical rule does.

    Each would otherwise be a tag. It gives the new rules, and the old ones that used such a label. Last come the empty
    labels of the skipped rules. They have uses that the skeleton lacks, and so must go without an estimate.
    """
    heads, lefts, rights, scores = rules
    size = len(is_word)
    is_sole = np.bincount(heads, minlength=size)[heads] == 1
    is_constant = is_sole & (lefts == nothing)
    constants = np.full(size, math.nan)  # the score of a label whose one rule is empty
    constants[heads[is_constant]], constants[nothing] = scores[is_constant], 0.0
    words, others = np.where(is_word[lefts], lefts, rights), np.where(is_word[lefts], rights, lefts)
    passes_on = is_sole & is_word[words] & ~np.isnan(constants[others])
    passing_rule = np.full(size, -1)
    passing_rule[heads[passes_on]] = np.flatnonzero(passes_on)
    uses = np.bincount(np.concatenate([lefts, rights]), minlength=size)
    users = np.flatnonzero((rights == nothing) & (passing_rule[lefts] >= 0) & (uses[lefts] == 1))
    skipped, inlined = passing_rule[lefts[users]], _Rules(heads, lefts.copy(), rights, scores.copy())
    inlined.lefts[users] = words[skipped]
    inlined.scores[users] += scores[skipped] + constants[others[skipped]]
    return inlined.only(np.delete(np.arange(len(heads)), skipped)), rules.only(users), others[skipped]
