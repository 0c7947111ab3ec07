"""Seeded random rule programs over arrays, with arrays to fit."""

import random
import re
from collections import Counter

import numpy as np

ARRAYS = {
    "emit": "pl",  # a letter for each axis: a position or a label
    "arc": "pp",
    "wide": "pl",
    "move": "ll",
    "rule": "lll",
    "open": "pp",  # a mask, as is the next
    "fits": "l",
}
HEADER = """
%array emit(Start, Label)
%array arc(From, To)
%array wide(Start, Width)
%array move(Label, Next)
%array rule(Parent, Left, Right)
%array open(Start, End)
%array fits(Label)
%tree p(Label, Start, End)
bonus(0, 1) += 0.5. bonus(1, 1). bonus(1, 3) += 2. bonus(1, 3) += 0.25.
pair(0, 1) += 0.3. pair(2, 0) += 1.5.
p(A, I, J) += emit(I, A) if J = I + 1.
q(J, I) += arc(I, J) if J - I = 1, position(J), position(I).
c(0, A) += move(A, A).
goal += p(_, 0, N) * final(N).
"""
# Every rule here has a sweep beside any of the others. L is a position after J, and H lies within the span.
SHAPES = [
    ("p(A, I, J)", "rule(A, B, C) * p(B, I, K) * p(C, K, J)", ""),
    ("p(A, I, J)", "move(A, B) * p(B, I, K) * q(J, K)", ""),
    ("p(A, I, J)", "p(A, I, K) * p(B, L, J) * emit(K, B)", "L = K + 1"),
    ("p(A, I, J)", "q(K, I) * p(A, K, L) * q(J, L)", ""),
    ("p(A, I, J)", "move(A, B) * p(B, I, J) * 0.05", ""),
    ("p(A, I, J)", "q(J, I) * emit(I, A) * 0.05", ""),
    ("p(1, I, J)", "pair(B, 0) * p(B, I, K) * p(_, K, J)", ""),
    ("p(A, I, J)", "p(A, I, K) * arc(K, J)", "K < J, J - K <= 2"),
    ("p(A, I, J)", "p(A, I, K) * p(A, K, J)", "K - I <= J - K"),
    ("q(J, I)", "q(K, I) * wide(K, W) * position(J)", "J = K + W + 1"),
    ("q(J, I)", "q(K, I) * q(J, K) * arc(H, J)", "I <= H, H < K"),
    ("q(J, I)", "p(A, I, J) * emit(J, A) * 0.05", ""),
    ("q(J, I)", "p(_, I, K) * p(_, K, J) * arc(J, I)", ""),
    ("q(J, I)", "g(I, K, L, J) * q(L, K)", ""),
    ("g(I, K, L, J)", "q(K, I) * p(_, L, J)", "K < L"),
    ("c(J, A)", "c(I, B) * move(B, A) * emit(I, A)", "J = I + 1"),
    ("c(J, A)", "c(I, B) * pair(B, A) * q(J, I)", ""),
    ("c(J, A)", "c(I, A) * p(A, I, J) * bonus(I, J)", ""),
]
GOALS = ["c(N, _) * final(N)", "q(N, 0) * final(N)", "c(K, A) * p(A, K, N) * final(N)", "q(J, 1) * arc(0, J)"]
EXTRAS = ["open(I, J)", "arc(I, J)", "emit(I, _)", "1/3", "1e-150", "position(J)"]
CONDITIONS = [
    "open(I, J)",
    "not open(J, I)",
    "open(I, _)",
    "not open(_, I)",
    "open(I, X), X > J",
    "fits(A)",
    "not fits(A)",
    "A != 0",
    "J - I <= 3",
    "I + J != 3",
    "I > 0",
    "not final(J)",
    "not bonus(I, _)",
    "bonus(_, J)",
    "early(I)",
]
INDEXES = """
%index tag(Start)
%index link(Start)
goal += emit(link(0), tag(1)) * final(_).
"""
INDEXED_FACTORS = ["emit(J, tag(I))", "move(tag(I), tag(J - 1))", "arc(link(I), J)", "move(A, tag(link(I)))"]
INDEXED_TESTS = ["A != tag(I)", "link(I) <= J", "not open(link(J), I)", "fits(tag(J))", "abs(link(I) - J) != 1"]
SIDE = "early(J) if emit(I, _), open(I, J), I < J. early(0)."
UNLABELLED_HEADER = """
%array arc(From, To)
%array open(Start, End)
s(I, J) += arc(I, J) if J = I + 1, position(I), position(J).
t(I, J) += s(I, J) * arc(J, I).
h(I, I, J) += s(I, J) if J = I + 1.
goal += s(0, N) * final(N).
goal += t(1, N) * final(N) if open(0, 0).
goal += h(0, H, N) * arc(0, H) * final(N).
"""
UNLABELLED_SHAPES = [
    ("s(I, J)", "s(I, K) * s(K, J)", ""),
    ("s(I, J)", "t(I, K) * s(L, J)", "L = K + 1"),
    ("s(I, J)", "s(I, K) * t(K, J) * arc(K, J)", ""),
    ("s(I, J)", "s(I, K) * s(K, J)", "K - I <= 3"),
    ("s(I, J)", "h(I, H, K) * s(K, J) * arc(H, J)", ""),
    ("t(I, J)", "t(I, K) * s(K, J)", "K - I <= J - K"),
    ("t(I, J)", "s(I, K) * s(K, J)", "not open(I, K)"),
    ("t(I, J)", "s(I, K) * s(K, J) * open(K, J)", "K > 2"),
    ("h(I, H, J)", "h(I, H, K) * h(K, D, J) * arc(H, D)", ""),
    ("h(I, H, J)", "s(I, K) * h(K, H, J)", ""),
]
UNLABELLED_CONDITIONS = ["open(I, J)", "J - I <= 6", "I > 0", "I + J != 7", "not final(J)"]


def unlabelled_program(seed):
    chance, lines = random.Random(seed), [UNLABELLED_HEADER]
    for head, product, condition in [UNLABELLED_SHAPES[0], *chance.sample(UNLABELLED_SHAPES[1:], 4)]:
        conditions = [condition] * bool(condition) + chance.sample(UNLABELLED_CONDITIONS, chance.choice([0, 0, 1]))
        lines.append(f"{head} += {product}{' if ' * bool(conditions)}{', '.join(conditions)}.")
    return "\n".join(lines)


def program(seed, *, has_indexes=False):
    chance = random.Random(seed)
    lines = [HEADER, SIDE, "g(I, J, J, J) += q(J, I) * 0.1 if J = 99.", "goal += rule(0, 0, 0) * final(99)."]
    for head, product, condition in chance.sample(SHAPES, chance.randint(3, 6)):
        factors = product.split(" * ") + chance.sample(EXTRAS, chance.choice([0, 0, 1]))
        fitting = [text for text in CONDITIONS if "A" not in text or "A" in head + product]
        conditions = [condition] * bool(condition) + chance.sample(fitting, chance.choice([0, 0, 1, 2]))
        if has_indexes:
            fitting = [text for text in INDEXED_FACTORS + INDEXED_TESTS if "A" not in text or "A" in head + product]
            (factors if (drawn := chance.choice(fitting)) in INDEXED_FACTORS else conditions).append(drawn)
        chance.shuffle(factors)
        text = f"{head} += {' * '.join(factors)}{' if ' * bool(conditions)}{', '.join(conditions)}."
        uses = Counter(re.findall(r"\b[A-Z]\b", text))
        lines.append(re.sub(r"\b[A-Z]\b", lambda name, uses=uses: name[0] if uses[name[0]] > 1 else "_", text))
    lines += [f"goal += {goal}." for goal in chance.sample(GOALS, chance.randint(1, 3))]
    return "\n".join([*lines, INDEXES] if has_indexes else lines)


def indexes(seed, batch=(), size=5, labels=3):
    """Some entries are negative, and `link` has fewer than there are positions."""
    chance = np.random.default_rng(seed)
    return {"tag": chance.integers(-1, labels, (*batch, size)), "link": chance.integers(-1, size, (*batch, size - 1))}


def arrays(seed, batch=(), size=5, labels=3):
    """Each is shared by the batch or not, at random. Some entries are absent. By the seed, one more is a mask."""
    chance, made = np.random.default_rng(seed), {}
    for name, axes in ARRAYS.items():
        shape = (*(batch if chance.random() < 0.6 else ()), *(size if axis == "p" else labels for axis in axes))
        scores = np.where(chance.random(shape) < 0.15, -np.inf, chance.normal(-1, 1, shape))
        made[name] = chance.random(shape) < 0.7 if name in ("open", "fits") else scores
    if factor := (None, "emit", "move", "wide")[seed % 4]:
        made[factor] = np.isfinite(made[factor])
    return made


def changed(seed, given, name):
    """Gives the arrays with a few facts of one taken away or added, and with other scores."""
    chance, array = np.random.default_rng(seed), given[name]
    is_changed = chance.random(array.shape) < 0.1
    if array.dtype == bool:
        return given | {name: array ^ is_changed}
    return given | {name: np.where(np.isfinite(array) ^ is_changed, chance.normal(-1, 1, array.shape), -np.inf)}
