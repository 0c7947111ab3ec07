"""Which proofs some gold stands for, where it only marks entries.

The proofs *inside* gold use no entry of its arrays that it does not mark. A proof's *size* is the number of times that
it uses entries of those arrays. Gold is all the proofs inside it if they have one size. Otherwise it must be the
largest of them, and they must use just what it marks.
"""

from collections.abc import Mapping

import numpy as np

from deduce.api.arrays.batch import Batch, PerArray, UsedEntries
from deduce.api.arrays.losses import HUGE, as_scores
from deduce.api.arrays.posterior import Posterior, require_divisor
from deduce.api.arrays.shapes import Array, Lengths
from deduce.api.arrays.swept import Swept
from deduce.errors import DeduceError, did_you_mean, printable

# By the place of each of some arrays among the plan's: a number for each of its entries, or one for them all.
Marks = Mapping[int, Array | float]

_NEGLIGIBLE = 36.0  # a log ratio past which the lesser weight changes no digit of a sum
_ROUNDING = 1e-9
_LEAST_SCORE = -(HUGE**0.5)
_WITHIN = "for the probability that a proof uses no entry outside it, ask for log_prob(within=masks)"


def checked_marks(whole: Posterior, gold: Mapping[str, Array]) -> dict[int, Array]:
    batch, marks = whole.batch, {}
    shapes, readings = batch.shapes, batch.program.readings
    for name, given in gold.items():
        if name not in shapes.names:
            hint = did_you_mean(str(name), shapes.names) or f"they declare {', '.join(shapes.names) or 'none'}"
            raise DeduceError(f"gold has {printable(str(name))}, which is not one of the rules' arrays; {hint}")
        place = shapes.names.index(name)
        fitting = [shapes.own[place]]
        if batch.lengths.has_batch_axis:
            fitting.append((*batch.lengths.batch, *shapes.own[place]))
        if given.shape not in fitting or given.dtype.kind not in "biuf":
            wanted = " or ".join(map(str, fitting))
            raise DeduceError(f"gold's {name} has shape {given.shape}, but must be numbers of shape {wanted}")
        if batch.program.plan.arrays[readings.arrays[place]].is_index:
            raise DeduceError(f"gold has {name}, but that is an index array, whose entries no proof chooses")
        if readings.arrays[place] in readings.negated:
            raise DeduceError(f"gold has {name}, but the rules negate it, so a proof does not just use its entries")
        if given.size:
            marks[place] = given if given.shape == fitting[0] else given.reshape(-1, *fitting[0])
    return marks


def proofs_inside(whole: Posterior, marks: Mapping[int, Array]) -> Posterior:
    require_divisor(whole.totals)
    arrays = list(whole.batch.arrays)
    for place, own in marks.items():
        arrays[place] = np.where(own.astype(bool, copy=False), arrays[place], arrays[place].dtype != bool and -np.inf)
    return whole.with_arrays(arrays)


def proofs_of_gold(whole: Posterior, marks: Mapping[int, Array]) -> Posterior:
    """Raises DeduceError if it is not clear which proofs are meant."""
    inside, readings = proofs_inside(whole, marks), whole.batch.program.readings
    _refuse_fractions(whole, marks)
    # A side condition adds nothing to a proof's size.
    marks = {place: own for place, own in marks.items() if readings.arrays[place] in readings.factors}
    if not marks:
        return inside
    if any(whole.batch.shapes.is_mask[place] for place in marks):
        inside = inside.with_arrays(_raised(inside.batch, dict.fromkeys(marks, 0.0)))
    is_even = _all_have_one_size(whole, tuple(marks))
    # Most gold holds one proof. A count shows that soonest, unless training needs the marginals anyway.
    if not (is_even and whole.has_gradient) and (inside.ask(lambda batch: batch.counts()) <= 1).all():
        return inside
    if is_even and _is_plain_from_marginals(inside, marks):
        return inside
    largest, smallest = _most(inside, dict.fromkeys(marks, 1.0)), -_most(inside, dict.fromkeys(marks, -1.0))
    is_uneven = largest > smallest
    if (is_endless := largest == np.inf).any():
        raise _of_many_sizes(whole, is_endless)
    largest = largest.clip(0)
    is_varied = _largest_vary(inside, marks, largest)
    if (is_unsure := is_varied & ~is_uneven).any():
        _refuse_counts(inside, marks, is_unsure, largest)
    if not is_uneven.any():
        return inside
    if (is_unclear := is_uneven & (is_varied | ~_largest_is_marked(whole, inside, marks))).any():
        raise _of_many_sizes(whole, is_unclear)
    return _only_largest(inside, dict.fromkeys(marks, 1.0), is_uneven, largest)


def proofs_that_cover(inside: Posterior, weights: Marks, needed: Array) -> Posterior:
    """Keeps the proofs in which these weights add up to what each input needs, which is the most that they should."""
    if any(inside.batch.shapes.is_mask[place] for place in weights):
        inside = inside.with_arrays(_raised(inside.batch, dict.fromkeys(weights, 0.0)))
    # Under most rules every proof has the same sum. The gradient, which training needs anyway, shows that.
    uses = inside.pullback(np.ones(len(needed)))
    expected = sum(_sums(_uses(uses, place) * own) for place, own in weights.items())
    if ((np.abs(expected - needed) < _ROUNDING) | (inside.totals == -np.inf)).all():
        return inside
    smallest, largest = -_most(inside, {place: -own for place, own in weights.items()}), _most(inside, weights)
    if (is_over := largest > needed).any():
        raise DeduceError(f"a proof inside {_gold_of(inside, is_over)} marks a word twice; {_WITHIN}")
    is_uneven = (smallest < largest) & (largest == needed)
    part = _only_largest(inside, weights, is_uneven, needed) if is_uneven.any() else inside
    if (is_short := (largest < needed) & (largest > -np.inf)).any():
        part.totals = np.where(is_short, -np.inf, part.totals)
    return part


def most_uses(batch: Batch, weights: Marks) -> Array:
    """Gives the greatest sum, over any one proof's uses, of these whole numbers; or -inf if there is no proof."""
    return _most(Posterior(batch), weights)


def _most(posterior: Posterior, weights: Marks) -> Array:
    return np.rint(_dominated_by(posterior, weights).ask(lambda batch: batch.best()) / HUGE)


def _dominated_by(posterior: Posterior, weights: Marks) -> Posterior:
    """The scores are kept beneath the weights, so that no cycle gains unless it has some of those."""
    arrays = _raised(posterior.batch, {place: own * HUGE for place, own in weights.items()}, floor=_LEAST_SCORE)
    return posterior.with_arrays(arrays)


def _raised(batch: Batch, amounts: Marks, floor: float | None = None) -> list[Array]:
    """Gives the arrays with amounts added to some, after any scores that are below the floor have been put there."""
    arrays = list(batch.arrays)
    for place, array in enumerate(arrays):
        if array.dtype.kind == "f" and floor is not None:
            arrays[place] = np.where(np.isfinite(array), np.maximum(array, floor), -np.inf)
        elif array.dtype == bool and place in amounts:
            arrays[place] = np.where(array, 0.0, -np.inf)
        if place in amounts:
            arrays[place] = np.asarray(arrays[place] + amounts[place])
    return arrays


def _sums(values: Array) -> Array:
    return values.sum(axis=tuple(range(1, values.ndim)))  # type: ignore[no-any-return]


def _widest_facts(batch: Batch, shapes: list[tuple[int, ...]]) -> list[Array]:
    """Gives arrays under which the rules have the most proofs. One that they both need and negate stays as it is."""
    readings, facts = batch.program.readings, list(batch.arrays)
    for place, (relation, shape) in enumerate(zip(readings.arrays, shapes, strict=True)):
        if relation not in readings.needed & readings.negated and not batch.program.plan.arrays[relation].is_index:
            is_mask = batch.shapes.is_mask[place]
            facts[place] = as_scores([np.full(shape, relation not in readings.negated)], [is_mask])[0]
    return facts


def _are_read(whole: Posterior, entries: Mapping[int, Array]) -> Array:
    """Says for each input whether any proof could use one of these entries, were every entry a fact."""
    batch = whole.batch
    if not any(own.any() for own in entries.values()):
        return np.zeros(batch.lengths.count, bool)
    return _most(whole.with_arrays(_widest_facts(batch, batch.own_shapes)), entries) > 0


def _refuse_fractions(whole: Posterior, marks: Mapping[int, Array]) -> None:
    batch = whole.batch
    for place, own in marks.items():
        if own.dtype.kind == "f" and (is_odd := (own != np.rint(own)) | np.isinf(own)).any():
            is_factor = batch.program.readings.arrays[place] in batch.program.readings.factors
            if not is_factor or _are_read(whole, {place: is_odd}).any():
                raise DeduceError(
                    f"gold's {batch.shapes.names[place]} has numbers such as {own[is_odd][0]:.6g}, but gold marks "
                    "entries with booleans or whole numbers; for a soft target, use cross_entropy"
                )


def _all_have_one_size(whole: Posterior, places: tuple[int, ...]) -> bool:
    """Says whether it is known that the rules give all the proofs of one length the same size, whatever the arrays.

    Training asks at every step, so each length is tried only once.
    """
    batch = whole.batch
    program, readings = batch.program, batch.program.readings
    has_indexes = any(array.is_index for array in program.plan.arrays.values())
    if not isinstance(batch, Swept) or readings.needed & readings.negated or has_indexes:
        return False
    axes = [
        list(zip(declared.sequences, shape, strict=True))
        for declared, shape in zip(program.plan.arrays.values(), batch.own_shapes, strict=True)
    ]
    key = places, *(size for own in axes for sequence, size in own if sequence is None)
    if (known := program.even_lengths.setdefault(key, set())) is None:
        return False
    if new := set(map(tuple, batch.lengths.table.tolist())) - known:
        # Several lengths share a kernel that one alone would not, so one is tried twice.
        lengths = Lengths(np.array([*new, min(new)], np.int64), has_batch_axis=True)
        shapes = [tuple(size if s is None else lengths.longest[s] + 1 for s, size in own) for own in axes]
        widest = Posterior(batch.with_arrays(_widest_facts(batch, shapes), lengths))
        if (_most(widest, dict.fromkeys(places, 1.0)) + _most(widest, dict.fromkeys(places, -1.0)) > 0).any():
            program.even_lengths[key] = None
            return False
        known.update(new)
    return True


def _is_plain_from_marginals(inside: Posterior, marks: Mapping[int, Array]) -> bool:
    """Says, with no further sweep, whether each input's marks are no proof's counts, or those of its only one."""
    totals, marginals = inside.gradient
    used = {place: UsedEntries.of(_uses(marginals, place)) for place in marks}
    spare, mismatch = _beside_uses(used, marks)
    is_plain = (totals == -np.inf) | (np.abs(spare) > 0.5)
    if is_plain.all() or inside.batch.program.has_weights:
        return bool(is_plain.all())
    entropy = totals.copy()
    for place, uses in enumerate(marginals):
        if uses is not None:
            entropy -= (used.get(place) or UsedEntries.of(uses)).weighed(inside.batch.arrays[place])
    return bool((is_plain | (mismatch < _ROUNDING) & (np.abs(entropy) < _ROUNDING)).all())


def _beside_uses(used: Mapping[int, UsedEntries], marks: Mapping[int, Array]) -> tuple[Array, Array]:
    """Over the entries that proofs use, gives each input's sum of marks less expected uses, and of their distance."""
    gaps = [(own, own.picked(marks[place]) - own.counts) for place, own in used.items()]
    return np.sum([own.sums(gap) for own, gap in gaps], 0), np.sum([own.sums(np.abs(gap)) for own, gap in gaps], 0)


def _uses(uses: PerArray, place: int) -> Array:
    """Gold's arrays have been given scores, so none is a mask."""
    own = uses[place]
    assert own is not None
    return own


def _largest_vary(inside: Posterior, marks: Mapping[int, Array], largest: Array) -> Array:
    """Says for each input whether its largest proofs differ in their uses.

    Each entry gets a random whole number. Two proofs whose uses differ then have different sums, but for a chance of
    one in the range of those numbers, which is as great as leaves the sums exact.
    """
    size = largest.max(initial=0) + 1
    spread, chance = int(max(2, min(2**40, 2**51 / size**2))), np.random.default_rng(0)
    keys = {place: chance.integers(spread, size=inside.batch.own_shapes[place]) for place in marks}
    highest, lowest = (
        sign * (_most(inside, {p: spread * size + sign * own for p, own in keys.items()}) - spread * size * largest)
        for sign in (1, -1)
    )
    return highest > lowest  # type: ignore[no-any-return]


def _refuse_counts(inside: Posterior, marks: Mapping[int, Array], is_unsure: Array, sizes: Array) -> None:
    """Refuses marks that add up to one proof's size, if other proofs use the same entries other numbers of times.

    Summing the proofs that have given counts is as hard as counting the Eulerian paths of a graph.
    """
    level = list(inside.batch.arrays)
    for place in marks:  # so that no use is too rare to show
        level[place] = np.where(np.isfinite(level[place]), 0.0, -np.inf)
    _, marginals = inside.with_arrays(level).gradient
    spare, _ = _beside_uses({place: UsedEntries.of(_uses(marginals, place)) for place in marks}, marks)
    if (is_refused := is_unsure & (np.abs(spare) < 0.5)).any():
        raise DeduceError(
            f"{_gold_of(inside, is_refused)} counts {sizes[is_refused][0]:.0f} uses, but the proofs inside it use its "
            f"entries different numbers of times, and those with its own counts cannot be summed apart; {_WITHIN}"
        )


def _largest_is_marked(whole: Posterior, inside: Posterior, marks: Mapping[int, Array]) -> Array:
    """Says for each input whether a largest proof uses each marked entry, once or as often as it is marked."""
    uses = _dominated_by(inside, dict.fromkeys(marks, 1.0)).ask(lambda batch: batch.best_uses())
    is_marked, unused = np.ones(whole.batch.lengths.count, bool), {}
    for place, own in marks.items():
        used = _uses(uses, place)
        is_marked &= _sums((used > 1) & (used != own)) == 0
        unused[place] = (used == 0) & (own != 0)
    return is_marked & ~_are_read(whole, unused)


def _only_largest(inside: Posterior, weights: Marks, is_uneven: Array, largest: Array) -> Posterior:
    """Gives each use a bonus so great that smaller proofs count for nothing, and takes it off the totals again."""
    bonus, batch = np.where(is_uneven, 2 * _NEGLIGIBLE, 0), inside.batch
    while True:
        amounts = {p: bonus.reshape(-1, *[1] * len(batch.own_shapes[p])) * own for p, own in weights.items()}
        part = inside.with_arrays(_raised(batch, amounts))
        part.totals = part.totals - bonus * largest
        # What is left of the smaller proofs is at most the total inside, less one bonus.
        needed = np.subtract(inside.totals + _NEGLIGIBLE, part.totals, out=np.zeros(len(bonus)), where=is_uneven)
        if (needed <= bonus).all():
            return part
        bonus = np.where(needed <= bonus, bonus, 2 * needed)


def _of_many_sizes(whole: Posterior, is_refused: Array) -> DeduceError:
    return DeduceError(
        f"{_gold_of(whole, is_refused)} is not one structure, and the proofs inside it use different numbers of its "
        f"entries, so it is not clear which are meant; {_WITHIN}"
    )


def _gold_of(posterior: Posterior, is_refused: Array) -> str:
    return f"the gold of input {is_refused.argmax()}" if posterior.batch.lengths.has_batch_axis else "the gold"
