"""Hypothesis strategies for small rule files that pass the static checks."""

from collections import Counter

from hypothesis import strategies as st

# Three axioms make sure that there is something to build on; the rest of each program is drawn.
BASE = """
%tree p(Label, Start, End)
p(A, I, J) += lexical(A, W) * word(W, I, J).
q(J, A, I) += lexical(A, W) * word(W, I, J) * 0.5.
p(A, I, I) += empty(A) * position(I).
"""
SHAPES = {"p": "p({label}, {start}, {end})", "q": "q({end}, {label}, {start})"}
WEIGHTS = ["0.5", "1/3", "1e-120", "1", "1.5"]
LIST_STEPS = [("[B | R]", "R"), ("[B, _ | R]", "R"), ("[B, C | R]", "[C | R]"), ("[B]", "[]")]
NEGATED_WORDS = ["not word(W, J, _)", "not word(W, _, I)", 'not word("b", J, _)', "not word(_, J, _)"]


def item(draw, label, start, end):
    return SHAPES[draw(st.sampled_from("pq"))].format(label=label, start=start, end=end)


def rule(draw, head, factors, conditions):
    text = head + " += " * bool(factors) + " * ".join(draw(st.permutations(factors)))
    text += " if " * bool(conditions) + ", ".join(draw(st.permutations(conditions))) + "."
    # The checks refuse a variable that is used once.
    uses = Counter(character for character in text if character.isupper())
    return "".join("_" if uses[character] == 1 else character for character in text)


@st.composite
def chain_rules(draw, look):
    """A rule whose items lie end to end. `look` is the way in which its predictions look, if any."""
    size = draw(st.sampled_from([1, 1, 2, 2, 2, 3]))
    points, labels = "IKLJ"[:size] + "J", "BCD"[:size]
    factors = [item(draw, *parts) for parts in zip(labels, points, points[1:], strict=False)]
    factors.append("unary(A, B)" if size == 1 else f"binary(A, B, {labels[-1]})")
    point, other = draw(st.sampled_from(points)), draw(st.sampled_from(points))
    conditions = [
        f"{point} {draw(st.sampled_from(['<', '<=', '!=']))} {other} + {draw(st.integers(0, 2))}",
        f"J - I <= {draw(st.integers(1, 3))}",
        "I < J",
        f"abs({point} - {other}) {draw(st.sampled_from(['<=', '>', '!=']))} 1",
        f"max({point}, 1) < min(2 * {other}, 3)",
        f"not early({point} - 1)",
        "A != B",
        "not empty(A)",
        "not unary(B, _)",
        "lexical(B, _)",
        f'not word("a", {point}, _)',
        f"lexical(B, W), not word(W, {point}, _)",
        f"word(W, {point}, _), not word(W, _, {other})",
        *[f"wanted(A, {'I' if look == 'left' else 'J'})", f"wanted(B, {point})"] * 2 * bool(look),
    ]
    extra_factors = [*WEIGHTS, f"mark({point})", f"p(B, {point}, {point})", f"position({point})"]
    factors += draw(st.lists(st.sampled_from(extra_factors), max_size=1))
    return rule(draw, item(draw, "A", "I", "J"), factors, draw(st.lists(st.sampled_from(conditions), max_size=2)))


@st.composite
def chain_programs(draw):
    look = draw(st.sampled_from(["left", "right", None]))
    lines = [BASE, 'early(I) if word("a", I, _).', "mark(I) += position(I) * 0.25 if I != 1.", "mark(N) += final(N)."]
    lines += [f"p(A, I, J) += {item(draw, 'A', 'I', 'J')} * 0.25."]
    for negation in draw(st.lists(st.sampled_from(NEGATED_WORDS), max_size=1)):
        lines.append(rule(draw, "p(A, I, J)", ["lexical(A, W)", "word(W, I, J)", "0.5"], [negation]))
    lines += draw(st.lists(chain_rules(look), min_size=2, max_size=4))
    if look == "left":
        lines += ["wanted(S, 0) if start(S).", "wanted(C, K) if p(B, _, K), binary(_, B, C)."]
    if look == "right":
        lines += ["wanted(S, N) if start(S), final(N).", "wanted(B, K) if p(C, K, _), binary(_, B, C)."]
    if look:
        lines += ["wanted(B, K) if wanted(A, K), unary(A, B).", "wanted(B, K) if wanted(A, K), binary(A, B, _)."]
    goals = ["start(S) * p(S, 0, N) * final(N)", "p(_, 0, K) * q(N, _, K) * final(N)", "p(_, I, J) if J - I > 1"]
    lines += [f"goal += {goal}." for goal in draw(st.lists(st.sampled_from(goals), min_size=1, unique=True))]
    return "\n".join(lines)


@st.composite
def free_rules(draw):
    """A rule whose items share variables in any way at all."""
    positions, labels = st.sampled_from("IJK0"), st.sampled_from("ABC")
    atoms = [item(draw, draw(labels), draw(positions), draw(positions)) for _ in range(draw(st.integers(1, 2)))]
    atoms += draw(st.lists(st.sampled_from(["unary(A, B)", "word(_, J, K)", "table(I, J)"]), max_size=1))
    as_factor = [draw(st.sampled_from([True, True, False])) for _ in atoms]
    position, label = (st.sampled_from([v for v in names if v in "".join(atoms)] or "0") for names in ("IJK", "ABC"))
    start, end = draw(position), draw(position)
    conditions = [f"not word(_, {end}, _)", f"not table({start}, {end})", f"{start} <= {end}", f"{start} + {end} > 1"]
    conditions += [f"not low({start})", f"abs({start} - 1) = {end}", f"not table({start} + 1, {end})"]
    conditions = draw(st.lists(st.sampled_from(conditions), max_size=1))
    if draw(st.booleans()):
        conditions += [f"M = {end} {draw(st.sampled_from('+-'))} 1", "0 <= M", "M < 4"]
        end = "M"
    factors = [atom for atom, chosen in zip(atoms, as_factor, strict=True) if chosen]
    conditions += [atom for atom, chosen in zip(atoms, as_factor, strict=True) if not chosen]
    return rule(draw, item(draw, draw(label), start, end), [*factors, draw(st.sampled_from(WEIGHTS[:3]))], conditions)


@st.composite
def term_rules(draw):
    """Two rules: one wraps an item's label and start in a term, and one matches a term against that."""
    shapes = ["f(A, I)", "f(A, 0)", "g(f(A, I), A)", "g(f(A, I), B)", "g(f(B, I), A)"]
    made, matched = draw(st.sampled_from(shapes[:3])), draw(st.sampled_from(shapes))
    wrap = rule(draw, f"t({made}, J)", [item(draw, "A", "I", "J")], [])
    head, weight = item(draw, "A", "I" if "I" in matched else "J", "J"), draw(st.sampled_from(WEIGHTS[:3]))
    factors, conditions = draw(
        st.sampled_from([([f"t({matched}, J)"], []), (["t(T, J)"], [f"T = {matched}"]), ([], [f"t({matched}, J)"])])
    )
    return [wrap, rule(draw, head, [*factors, weight], conditions)]


@st.composite
def list_rules(draw):
    """Dotted rules over the grammar as written. Some of them skip or look ahead at a symbol."""
    lines = [
        "dot(A, Body, I, I) += production(A, Body) * position(I).",
        "dot(A, Rest, I, J) += dot(A, [word(W) | Rest], I, K) * word(W, K, J).",
        f"{item(draw, 'A', 'I', 'J')} += dot(A, [], I, J) * 0.01.",
    ]
    for pattern, rest in draw(st.lists(st.sampled_from(LIST_STEPS), min_size=1, max_size=2, unique=True)):
        factors = [f"dot(A, {pattern}, I, K)", item(draw, "B", "K", "J"), draw(st.sampled_from(WEIGHTS[:3]))]
        lines.append(rule(draw, f"dot(A, {rest}, I, J)", factors, draw(st.sampled_from([[], ["K < J"]]))))
    return lines


@st.composite
def with_includes(draw, programs):
    """Gives a program, and the same as two files. The included one has a parameter, and a rule that is replaced."""
    lines = draw(programs).replace(BASE, "").split("\n")
    cut, weight = draw(st.integers(0, len(lines))), draw(st.sampled_from(WEIGHTS[:3]))
    replaced = f"extra: p(A, I, J) += {item(draw, 'A', 'I', 'J')} * {{}} if I < J."
    included = [BASE, "%param damping = 0.125", replaced.format(0.75), *lines[:cut]]
    outer = ['%include "included.rules"', *lines[cut:], replaced.format("damping")]
    return "\n".join([BASE, *lines, replaced.format(weight)]), "\n".join(included), "\n".join(outer), weight


@st.composite
def free_programs(draw):
    lines = [
        BASE,
        "table(0, 1) += 0.5. table(1, 1). table(2, 0) += 2.",
        "low(I) if table(I, _), not word(_, I, _). low(I - 1) if low(I), I > 0.",
        "goal += p(_, _, _) * 0.5.",
        "goal += q(_, _, 0).",
    ]
    lines += draw(term_rules() | list_rules() | st.just([]))
    return "\n".join(lines + draw(st.lists(free_rules(), min_size=2, max_size=4)))
