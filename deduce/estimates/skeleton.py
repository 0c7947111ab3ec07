"""A grounded program as a binary grammar over tags. Side conditions are dropped, which only adds proofs."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from deduce.provers.common.system import System
from deduce.rules.chains import Chain, Chains, Head, NotAChain
from deduce.rules.clauses import Item
from deduce.rules.inputs import FINAL, POSITION, WORD
from deduce.schedule.labels import of_chains
from deduce.support.graphs import reachable

Array = Any
Plus = Callable[[float, float], float]

# Tag 0 is the edge of the sentence. Tables grow with the number of tags, so the rarest share the last.
EDGE, MOST_TAGS = 0, 64
_MOST_CELLS = 50_000_000  # in a table by symbol and two tags
_NOTHING: Item = ()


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
    emissions: dict[int, dict[int, float]]  # by a word's code: the score with which each tag emits it
    columns: dict[Item, tuple[int, float]]  # by label: the symbol with its outside weight, and a score to add


class Rule(NamedTuple):
    head: Item
    children: tuple[Item, ...]
    score: float


def skeleton_of(system: System, plus: Plus) -> Skeleton:
    """`plus` adds two scores. Raises NotAChain unless the goal covers the whole sentence."""
    written = rules_of(system)
    rules, aliases = _inline_words(written)
    lexicon: dict[Item, list[Rule]] = defaultdict(list)
    phrasal = []
    for rule in rules:
        if len(rule.children) == 1 and rule.children[0][0] == WORD:
            lexicon[rule.head].append(rule)
        else:
            phrasal.append(rule)
    for word in sorted({child for rule in phrasal for child in rule.children if child[0] == WORD}):
        lexicon[word].append(Rule(word, (word,), 0.0))

    symbols = 1 + len(lexicon) + len({rule.head for rule in phrasal})
    tags = min(1 + len(lexicon), MOST_TAGS, max(2, math.isqrt(_MOST_CELLS // symbols)))
    numbers: dict[Item, int] = defaultdict(lambda: tags + len(numbers))
    nothing, goal = numbers[_NOTHING], numbers[system.plan.goal,]
    table: list[tuple[int, int, int, float]] = []
    emissions: dict[int, dict[int, float]] = defaultdict(dict)
    for rank, head in enumerate(sorted(lexicon, key=lambda label: -len(lexicon[label])), 1):
        tag, total = min(rank, tags - 1), -math.inf
        for rule in lexicon[head]:
            total = plus(total, rule.score)
        table.append((numbers[head], tag, nothing, total))
        for _, ((_, code),), score in lexicon[head]:
            emissions[code][tag] = max(score - total, emissions[code].get(tag, -math.inf))
    for number, (head, children, score) in enumerate(phrasal):
        left, *middle, right = (numbers[child] for child in (*children, _NOTHING, _NOTHING)[: max(2, len(children))])
        for place, child in enumerate(middle):
            table.append((numbers[-1, number, place], left, child, 0.0))
            left = table[-1][0]
        table.append((numbers[head], left, right, score))
    columns = {label: (number, 0.0) for label, number in numbers.items() if label and label[0] > FINAL}
    columns |= {label: (numbers[user], score) for label, (user, score) in aliases.items()}
    # An empty label in a skipped rule has uses that the skeleton lacks, so it must go without an estimate.
    for label in {child for rule in written if rule.head in aliases for child in rule.children}:
        columns.pop(label, None)
    *parts, scores = np.array(table, float).reshape(-1, 4).T
    heads, lefts, rights = np.array(parts, int)
    return Skeleton(tags, tags + len(numbers), nothing, goal, heads, lefts, rights, scores, dict(emissions), columns)


def rules_of(system: System) -> list[Rule]:
    """Lists the weighted instances. Raises NotAChain unless the goal covers the whole sentence."""
    rules, scores, is_mirrored = [], system.facts.scores, Chains.of(system.plan).mirrored
    for chain, instances in of_chains(system):
        if chain.head is Head.NOWHERE:
            _require_whole_sentence(chain.mirrored() if is_mirrored else chain)
        if not chain.is_boolean:
            factors = chain.factors  # the plan has put them in the order of their spans
            for head, labels, _, facts in instances:
                children = tuple([labels[k] for k in factors if labels[k][0] not in (POSITION, FINAL)])
                rules.append(Rule(head, children, sum(map(scores.__getitem__, facts))))
    return rules


def _require_whole_sentence(chain: Chain) -> None:
    ends = [point for atom, point in chain.pins if chain.clause.body[atom].relation == FINAL]
    if chain.clause.slots[chain.points[0]].constant != 0 or len(chain.spans) not in ends:
        raise NotAChain(f"{chain.clause.name} does not span the input from 0 to its final position")


def _inline_words(rules: list[Rule]) -> tuple[list[Rule], dict[Item, tuple[Item, float]]]:
    """Skips the labels that only pass one word on to one parent, as a dotted lexical rule does.

    Each would otherwise be a tag. Returns the new rules, and each such label's parent and outside score.
    """
    by_head, parents = defaultdict(list), defaultdict(list)
    for rule in rules:
        by_head[rule.head].append(rule)
        for child in rule.children:
            parents[child].append(rule.head)
    wide = reachable([label for label in parents if label[0] == WORD], lambda label: parents.get(label, ()))
    # A label whose one rule is empty is a constant.
    constants = {h: r.score for h, (r, *more) in by_head.items() if not more and not r.children and h not in wide}
    words: dict[Item, tuple[Item, float]] = {}
    for head, (rule, *more) in by_head.items():
        children = [child for child in rule.children if child not in constants]
        if not more and len(children) == 1 and children[0][0] == WORD:
            words[head] = children[0], rule.score + sum(constants.get(child, 0.0) for child in rule.children)
    uses, aliases, inlined = Counter(child for rule in rules for child in rule.children), {}, []
    for rule in rules:
        if len(rule.children) == 1 and rule.children[0] in words and uses[rule.children[0]] == 1:
            word, score = words[rule.children[0]]
            aliases[rule.children[0]] = rule.head, rule.score
            rule = Rule(rule.head, (word,), rule.score + score)
        inlined.append(rule)
    return [rule for rule in inlined if rule.head not in aliases], aliases
