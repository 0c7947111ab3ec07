import math
from collections import Counter

import pytest

from deduce import DeduceError, Grammar, Parser
from deduce.tools.sampling import Sampler

DRAWS = 10_000
# Ambiguous, with an empty rule, a unary cycle and a rule of weight 0.
TANGLED = "S -> S S [0.2] | A 'b' [0.4] | A [0.4] | 'z' [0]\nA -> 'a' [0.5] | S [0.2] | [0.3]"


def is_plausible(count, draws, probability):
    return abs(count - draws * probability) < 4 * math.sqrt(draws * probability * (1 - probability))


@pytest.mark.parametrize(
    ("text", "start"), [(TANGLED, None), (TANGLED, "A"), ("S -> 'a' S [3] | 'b' S 'c' [1] | 'd' [6]", None)]
)
def test_frequencies_agree_with_inside_probabilities(text, start):
    grammar = Grammar.from_string(text)
    sampler = Sampler(grammar, seed=7, start=start)
    parser = Parser(grammar, semiring="inside", start=start, normalize=True, engine="python")
    counts = Counter(tuple(sampler.draw().leaves()) for _ in range(DRAWS))
    for words, count in counts.most_common(10):
        assert is_plausible(count, DRAWS, parser.parse(words).value), words
    assert not any("z" in words for words in counts)
    assert sampler.given_up == 0


def test_draws_are_given_up_as_often_as_the_grammar_fails_to_end():
    sampler = Sampler(Grammar.from_string("S -> S S [0.75] | 'a' [0.25]"), seed=1, max_nodes=200)
    assert max(sampler.draw().rule_counts().total() for _ in range(1000)) <= 200
    assert is_plausible(1000, 1000 + sampler.given_up, 1 / 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("S -> S", "grew past --max-nodes 50"), ("S -> 'a' B", "such as B"), ("S -> 'a' [0]", "such as S")],
)
def test_a_grammar_with_no_tree_is_an_error(text, cause):
    with pytest.raises(DeduceError, match=f"no tree from S after 1,000 draws in a row.*{cause}"):
        Sampler(Grammar.from_string(text), max_nodes=50).draw()


def test_a_tree_may_be_deeper_than_the_stack():
    grammar = Grammar.from_string("\n".join(f"A{n} -> A{n + 1} 'a'" for n in range(3000)) + "\nA3000 -> 'b'")
    assert Sampler(grammar).draw().leaves() == ["b"] + ["a"] * 3000


def test_the_seed_decides_the_draws(deduce):
    first, again, other = (deduce("sample", "english", "-n", 5, "--seed", seed).stdout for seed in (1, 1, 2))
    assert first == again != other
    assert len(first.splitlines()) == 5


def test_the_command_says_what_it_scaled_and_gave_up(deduce):
    arguments = "g.pcfg", "-n", 20, "--seed", 1, "--max-nodes", 1, "--format", "brackets"
    done = deduce("sample", *arguments, files={"g.pcfg": "S -> S S | 'a'"})
    assert done.stdout == "(S a)\n" * 20
    assert "the weights of S sum to 2" in done.stderr
    assert "gave up" in done.stderr
