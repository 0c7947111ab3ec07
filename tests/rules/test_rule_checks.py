import pytest

from deduce import DeduceError
from deduce.rules.plan import Plan

GOOD = "phrase(A, I, J) += lexical(A, W) * word(W, I, J).\ngoal += start(S) * phrase(S, 0, N) * final(N).\n"


def complaints(text):
    with pytest.raises(DeduceError) as caught:
        Plan.from_string(text, "my.rules")
    return str(caught.value)


def test_an_error_says_where_what_and_what_to_do():
    assert complaints(GOOD + "phrase(A, I, J) += unary(A, B) * phrse(B, I, J).") == (
        "my.rules:3:34: error: no rule or input defines phrse/3\n"
        "    phrase(A, I, J) += unary(A, B) * phrse(B, I, J).\n"
        "                                     ^^^^^ did you mean phrase?"
    )


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("phrase(A, I, J) += unary(A, J) * phrase(I, J).", "3:34: error: phrase takes 3 arguments, not 2"),
        ("phrase(A, I, J) += word(A, I) * position(J).", "write word(a word, a position, a position)"),
        ("phrase(A, I, J) += empty(A) * position(I).", "3:14: error: the head variable J is not bound"),
        ("phrase(_, I, I) += position(I).", "the head variable _ is not bound"),
        ("phrase(A, I, J) += phrase(A, I, Mid) * word(_, Mdi, J).", "^^^ did you mean Mdi?"),
        ("phrase(A, I, J) += unary(A, B) * phrase(A, I, J).", "3:29: error: the variable B is used only once"),
        ("phrase(A, I, J) += unary(A, B) * phrase(I, B, J).", "is a category, but phrase needs a position here"),
        ("phrase(A, I, J) += lexical(A, I) * word(_, I, J).", "I is a word, but word needs a position here"),
        ("phrase(A, I, J) += phrase(A, I, J) if A < J.", "A is a category, but arithmetic needs a number"),
        ('phrase(A, I, "end") += phrase(A, I, _).', "this constant is a string, but phrase needs a position"),
        ("phrase(A, I, J) += phrase(A, I, J) if K < J, I < K.", "the variable K is not bound"),
        (
            "phrase(A, I, J) += word(A, I, J) if not phrase(A, I, J).",
            "a cycle goes through not: phrase is this rule's own head",
        ),
        ("word(W, I) += lexical(_, W) * position(I).", "which hides the input"),
        ("goal(S) += start(S).", "goal takes 0 arguments, not 1"),
        ("%tree phrases(Label, Start, End)", "did you mean phrase?"),
        ("phrase(A, I, J) += word(A, I, J) if I = 0 or J = 2.", "3:43: error: a rule has no or"),
        ("phrase(A, I, J) += word(A, I, J) if empty(A); start(A).", "a rule has no or"),
        ("phrase(A, I, J) += word(A, I, J) + phrase(A, I, J).", "3:34: error: + cannot join factors"),
        ("phrase(A, I, J) max= word(A, I, J).", "max= is not read"),
        ("phrase(A, I, I * J) += word(A, I, J).", "3:18: error: two variables cannot be multiplied"),
        ("phrase(A, I, J / 2) += word(A, I, J).", "for K = I / 2, write 2 * K = I"),
        ("phrase(A, I, J) += (1 - 0.5) * word(A, I, J).", "a weight is a number or a %param, and not an expression"),
        ("phrase(A, I, J) += word(A, I, J) * 1 - 0.5.", "not an expression"),
        ("phrase(A, I, J) += word(A, I, J) * J.", "not an expression"),
        ("phrase(A, I, J) += word(A, I, J) * exp(J).", "not an expression"),
        ("phrase(A, I, I) += empty(A).", "an item holds no open variables"),
        ("%param width = 2\nphrase(A, I, J) += word(A, I, J) if J < widht.", "did you mean width?"),
        ("%param width = 2.5\nphrase(A, I, J) += word(A, I, J) if J < width.", "but width is 2.5"),
        ("phrase(A, I, min(I, J)) += word(A, I, J).", "min is arithmetic only in a comparison"),
        ("%param width", "a parameter needs a default"),
        ("%param w = 1\n%param w = 2", "4:8: error: the parameter w has a default already"),
        ("%include cky", "%include needs a name in quotes"),
        ('%include "ckyy"', "3:10: error: cannot include ckyy: no such file"),
        ("%index t(U)\nphrase(A, I, J) += word(A, I, J) * t(I).", "t is an array of integers"),
        ("%index t(U)\nphrase(A, I, t(I, J)) += word(A, I, J).", "t takes 1 argument, not 2"),
        ("a(I) if phrase(_, I, _).\nphrase(A, I, J) += word(A, I, J) if not a(I).", "a depends on phrase"),
        ("phrase(np, 0, 1).", "variables start with a capital"),
        ("phrase(A, I, I) += empty(A), position(I).", "factors are joined by *"),
        ("phrase(A, I, I) += empty(A) * position(I)", "each rule ends with a full stop"),
        ('cost("a") += 1/0.', "3:14: error: the weight '1/0' divides by zero"),
        ("far(99999999999).", "this integer is too large"),
    ],
)
def test_each_kind_of_mistake_is_found(rule, message):
    assert message in complaints(GOOD + rule)


def test_a_program_needs_a_goal():
    assert "no rule defines goal" in complaints("")
    assert "did you mean goal?" in complaints(GOOD.replace("goal", "gaol"))


def test_all_mistakes_are_reported_together_in_order():
    report = complaints("p(A, I, J) += lexicl(A, W) * word(W, I, J).\np(A, I, Q) += p(A, I, K).")
    places = [line.split(": ")[0] for line in report.splitlines() if line.startswith("my.rules")]
    assert places == ["my.rules:1:15", "my.rules:2:1", "my.rules:2:9", "my.rules:2:23"]
