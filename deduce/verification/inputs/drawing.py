"""The inputs to try at each length: dense ones, random ones, and ones that are made for a proof."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product

from attrs import evolve

from deduce.verification.inputs import grammars, small_grammars
from deduce.verification.inputs.model import Fact, Input, Term, Value
from deduce.verification.inputs.planting import Planting
from deduce.verification.inputs.skeleton import Erased, Skeleton, Use
from deduce.verification.inputs.sorts import Sort, Sorts
from deduce.verification.inputs.values import Namer, fits, numbers, weight
from deduce.verification.subject import Key, Subject

_MOST_LABELLINGS, _MOST_FACTS, _MOST_CONSTANTS, _PLANTINGS = 40, 50_000, 16, 4
Pools = dict[Sort, list[Value]]


class Drawing:
    """Each method that gives an input gives None where it finds none of its kind."""

    def __init__(self, sorts: Sorts, chance: random.Random, cnf: bool) -> None:
        self._sorts, self._chance, self._cnf = sorts, chance, cnf
        self._grammars = small_grammars.drawn(chance, cnf)
        self._erased = [] if sorts.has_grammar else [Erased(subject, sorts) for subject in sorts.subjects]
        self._skeletons: dict[tuple[Subject, tuple[int, ...]], Skeleton] = {}
        self._plantings: Counter[tuple[Subject, int]] = Counter()  # for each rule
        self._size, self._budget = 0, 0

    def at(self, size: int, budget: int) -> None:
        """Goes on to a new length. For rules that read no sequence, it only says how large to make things."""
        self._size, self._budget, self._skeletons = size, budget, {}

    def mixed(self) -> Iterator[Input | None]:
        """Gives inputs of every kind, without end."""
        while True:
            yield self._random()
            yield self.general()
            yield self._varied()

    def dense(self) -> Input:
        """Has every fact over as few labels as can be, and so every arrangement of positions."""
        sorts, chance = self._sorts, self._chance
        if sorts.has_grammar:
            return self._filled(small_grammars.dense(self._size, self._cnf, chance), {}, 0, 1.0)
        return self._filled(self._sentence(pools := Pools(), 0), pools, 0, 1.0)

    def general(self) -> Input | None:
        """Is made for one proof, and has no two labels alike unless that needs them to be."""
        return self._planted(is_general=True)

    def _planted(self, is_general: bool) -> Input | None:
        """Aims at the rule that has been aimed at least."""
        if self._sorts.has_grammar:
            tree = grammars.of_one_tree(self._sorts, self._size, self._cnf, self._chance)
            return tree and self._filled(tree, self._pools_of(tree), 1, self._chance.choice([1.0, 0.9]))
        for _ in range(_PLANTINGS):
            lengths = self._lengths()
            skeletons = [self._skeleton(erased, lengths) for erased in self._erased]
            rules = [(skeleton, number) for skeleton in skeletons for number in skeleton.rules(is_general)]
            if not rules:
                continue
            self._chance.shuffle(rules)
            skeleton, number = min(rules, key=lambda rule: self._plantings[rule[0].erased.subject, rule[1]])
            self._plantings[skeleton.erased.subject, number] += 1
            if found := Planting(
                skeleton, self._use(skeleton.uses[number]), self._chance, is_general=is_general
            ).input():
                return found if self._sorts.sequences else evolve(found, lengths=(0,))
        return None

    def _lengths(self) -> tuple[int, ...]:
        size = self._size
        if self._sorts.sequences < 2:
            return (size,)
        other = self._chance.choice([size, size // 2, max(size - 1, 0), min(size, 1), 0])
        return self._chance.choice([(size, other), (other, size)])

    def _skeleton(self, erased: Erased, lengths: tuple[int, ...]) -> Skeleton:
        if (key := (erased.subject, lengths)) not in self._skeletons:
            self._skeletons[key] = Skeleton(erased, lengths, self._budget)
        return self._skeletons[key]

    def _use(self, uses: list[Use]) -> Use:
        """Often takes one in which two numbers are as far apart as can be, since that is where a bound shows."""

        def numbers_of(use: Use) -> list[int]:
            return [0, *use[0][1:], *[number for item in use[1][1] for number in item[1:]]]

        pairs = list(combinations(range(len(numbers_of(uses[0]))), 2))
        if pairs and self._chance.random() < 0.5:
            one, other = self._chance.sample(self._chance.choice(pairs), 2)
            gaps = [found[one] - found[other] for found in map(numbers_of, uses)]
            widest = max(gaps)
            uses = [use for use, gap in zip(uses, gaps, strict=True) if gap == widest]
        return self._chance.choice(uses)

    def _varied(self) -> Input | None:
        """Adds the coincidences that a general input lacks: labels that are alike, a second proof and stray facts."""
        chance, sorts = self._chance, self._sorts
        if (found := self._planted(is_general=False)) is None:
            return None
        if chance.random() < 0.4 and (second := self.general()) and second.lengths == found.lengths:
            found = evolve(found, facts={**second.facts, **found.facts})
        share, names = chance.choice([0.15, 0.5, 1.0]), dict[tuple[Sort, int | str], Value]()
        for sort, values in sorts.values_in(found).items():
            free = [value for value in values if value not in sort.constants and not sort.is_counted]
            kept = [*chance.sample(free, min(len(free), chance.randint(1, 3))), *self._constants(sort, 1)]
            names |= {(sort, value): chance.choice(kept) for value in free if chance.random() < share}
        found = sorts.renamed(found, lambda sort, value: names.get((sort, value), value))
        return self._filled(found, self._pools_of(found), 1, chance.choice([0.0, 0.05, 0.3]))

    def _random(self) -> Input:
        chance, sorts, pools = self._chance, self._sorts, Pools()
        variety = chance.choice([1, 2, 2, 3]) + (0 if sorts.sequences else self._size // 3)
        if sorts.has_grammar:
            found = grammars.with_sentence(next(self._grammars), self._size, chance)
            held = [(sort, value) for sort, values in sorts.values_in(found).items() for value in values]
            names = {pair: c for pair in held for c in self._constants(pair[0], 1) if chance.random() < 0.3}
            found = sorts.renamed(found, lambda sort, value: names.get((sort, value), value))
            pools = self._pools_of(found)
        else:
            found = self._sentence(pools, variety)
        return self._filled(found, pools, variety, chance.choice([1.0, 0.8, 0.5, 0.25]), leaves_out=0.2)

    def _constants(self, sort: Sort, most: int) -> list[int | str]:
        return self._chance.sample(sort.constants, min(len(sort.constants), most))

    def _pools_of(self, given: Input) -> Pools:
        held = self._sorts.values_in(given) if self._sorts.supplied else {}
        return {sort: list(dict.fromkeys([*values, *self._constants(sort, 2)])) for sort, values in held.items()}

    def _pool(self, sort: Sort, pools: Pools, variety: int) -> list[Value]:
        """Has the rules' constants, new values, and terms over those. With no variety it has as few as can be."""
        if sort not in pools:
            namer, chance = Namer(self._sorts), self._chance
            pool = pools[sort] = list(self._constants(sort, _MOST_CONSTANTS))
            pool += [namer.fresh(sort) for _ in range(variety or (not pool or sort is self._sorts.words))]
            for _ in range(2 * variety + 2 if sort.functors and sort is not self._sorts.words else 0):
                functor = chance.choice(sort.functors)
                inside = [chance.choice(self._pool(s, pools, variety)) for s in self._sorts.of_term(functor)]
                pool.append(Term(functor[0], tuple(inside)))
        return pools[sort]

    def _sentence(self, pools: Pools, variety: int) -> Input:
        sorts = self._sorts
        lengths = (0,) if not sorts.sequences else self._lengths() if variety else (self._size,) * sorts.sequences
        words = self._chance.choices(self._pool(sorts.words, pools, variety), k=lengths[0] * sorts.has_words)
        return Input(lengths, tuple(map(str, words)), {})

    def _filled(self, given: Input, pools: Pools, variety: int, density: float, leaves_out: float = 0.0) -> Input:
        """Adds a share of all the facts that there could be. Some relations may get none, which `not` can tell."""
        facts = {}
        for key in self._sorts.supplied if density else ():
            if self._chance.random() >= leaves_out:
                for arguments in self._tuples(key, given.lengths, pools, variety, density):
                    facts[Fact(key[0], arguments)] = weight(self._chance)
        return evolve(given, facts={**facts, **given.facts})

    def _tuples(
        self, key: Key, lengths: tuple[int, ...], pools: Pools, variety: int, density: float
    ) -> Iterator[tuple[Value, ...]]:
        sorts, chance, labellings = self._sorts, self._chance, 1
        ranges: list[list[Value]] = []
        for column, sort in enumerate(sorts.of_fact(key)):
            if sort.is_counted:
                ranges.append(list(numbers(sorts, key, column, lengths)))
            else:
                ranges.append([value for value in self._pool(sort, pools, variety) if fits(sorts, key, value)])
                labellings *= len(ranges[-1])
        size = math.prod(map(len, ranges))
        wanted = min(size * density * min(1, _MOST_LABELLINGS / (labellings or 1)), _MOST_FACTS)
        if size <= 4 * wanted + _MOST_LABELLINGS:
            return (arguments for arguments in product(*ranges) if chance.random() * size < wanted)
        return (tuple(map(chance.choice, ranges)) for _ in range(math.ceil(wanted)))
