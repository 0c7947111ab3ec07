"""Trees, heads, tags and indices of a batch's proofs, and gold that is given as heads or tags."""

import pickle

import numpy as np
import pytest
from array_oracle import SLOW_TO_COMPILE, SYSTEMS, assert_close, example, listed
from scipy.special import logsumexp
from test_distribution import both_schedules

from deduce import DeduceError, Distribution, Grammar, Parser, Rules

# For some systems: what each word has, and the word and its mark for an entry of the array that says so.
BY_WORD = {
    "chain": ("tags", "emit", lambda start, tag: (start, tag)),
    "semi-markov": ("tags", "segment", lambda start, _, label: (start, label)),
    "dependencies": ("heads", "arc", lambda head, word: (word - 1, head)),
    "alignment": ("tags", "swap", lambda source, target: (source, target)),
    "compound-pcfg": ("tags", "emit", lambda start, tag: (start, tag)),
}
# Its tags are items, and cover whole segments.
SEGMENTS = Rules.from_string("""
    %array segment(Start, End, Label)
    %tag piece(Label, Start, End)
    piece(T, I, J) += segment(I, J, T) if I < J.
    cut(0).
    cut(J) += cut(I) * piece(_, I, J).
    goal += cut(N) * final(N).
""")


def marks_of(system, entries, longest):
    _, name, placed = BY_WORD[system]
    row = [-1] * longest
    for word, mark in (placed(*index) for array, index in entries if array == name):
        row[word] = mark
    return row


@pytest.mark.slow
@pytest.mark.parametrize("system", [name for name in SYSTEMS if name != "siblings"])
def test_the_trees_are_those_that_a_parser_gives(system):
    arrays, lengths = example(system)
    parser, best = Parser(None, rules=system, engine="python"), Distribution(system, arrays, lengths).kbest(3)
    by_definition = Distribution(system, arrays, lengths, engine="python").kbest(3)
    for ours, theirs in zip(best, by_definition, strict=True):
        assert [t and (str(t), t.annotation) for t in ours.trees] == [
            t and (str(t), t.annotation) for t in theirs.trees
        ]
    own = {name: array if name in SYSTEMS[system][2] else array[0] for name, array in arrays.items()}
    assert best[0].trees[0] == parser.parse(arrays=own, length=lengths[0]).tree
    assert (best[0].trees[1] is None) == (system != "alignment")


def test_nodes_nest_by_their_spans_over_the_numbers_of_the_words():
    score = np.full((4, 4, 3), -9.0)
    score[0, 3, 2] = score[1, 3, 1] = score[0, 1, 0] = score[1, 2, 0] = score[2, 3, 2] = 0
    assert str(Distribution("spans", {"score": score}, 3).trees) == "(2 (0 1) (1 (0 2) (2 3)))"
    assert str(Parser(None, rules="spans").parse("a b c", arrays={"score": score}).tree) == "(2 (0 a) (1 (0 b) (2 c)))"


@both_schedules
def test_nodes_that_leave_words_out_go_under_the_goal(options):
    rules = Rules.from_string(f"{SEGMENTS.text}\n%tree segment(Start, End, 1)")
    segment = np.full((5, 5, 2), -np.inf)
    segment[0, 1, 0] = segment[1, 3, 1] = segment[3, 4, 0] = 0
    tree = pickle.loads(pickle.dumps(Distribution(rules, {"segment": segment}, 4, **options).argmax)).trees
    assert (str(tree), tree.rule, tree.annotation.tags) == ("(goal 1 (segment 2 3) 4)", None, ["0", "1", "1", "0"])


@pytest.mark.slow_for(system=SLOW_TO_COMPILE, options=[{"schedule": "sweep"}])
@both_schedules
@pytest.mark.parametrize("system", BY_WORD)
def test_each_structure_shows_the_entries_that_it_uses(system, options):
    arrays, lengths = example(system)
    distribution, (member, name, _) = Distribution(system, arrays, lengths, **options), BY_WORD[system]
    longest = int(np.array(lengths).reshape(len(lengths), -1)[:, 0].max())
    for structure in *distribution.kbest(3), *distribution.sample(4, seed=1):
        indices = structure.indices(name)
        assert [own.tolist() for own in indices] == [np.argwhere(uses).tolist() for uses in structure[name]]
        expected = [marks_of(system, [(name, index) for index in own.tolist()], longest) for own in indices]
        assert getattr(structure, member).tolist() == expected
    assert np.array_equal(getattr(distribution, member), getattr(distribution.argmax, member))


@both_schedules
def test_the_tree_of_a_sample_has_its_spans(options):
    for structure in Distribution("spans", *example("spans"), **options).sample(5, seed=0):
        opened, spans, words = [], [], 0
        for node in structure.trees[0].walk():
            if node is None:
                start, label = opened.pop()
                spans.append([start, words, label])
            elif isinstance(node, str):
                words += 1
            else:
                opened.append((words, int(node.label)))
        assert sorted(spans) == structure.indices("score")[0].tolist()


def test_an_entry_that_is_used_twice_is_listed_twice():
    tags = Distribution("chain", {"emit": np.zeros((3, 1)), "move": np.zeros((1, 1))}, 3)
    assert tags.argmax.indices("move").tolist() == tags.sample(1)[0].indices("move").tolist() == [[0, 0]] * 2


@pytest.mark.slow_for(system=SLOW_TO_COMPILE)
@pytest.mark.parametrize("system", BY_WORD)
def test_gold_by_word_is_the_proofs_that_show_just_that(system):
    arrays, lengths = example(system)
    distribution, member = Distribution(system, arrays, lengths), BY_WORD[system][0]
    for structure in distribution.sample(3, seed=0):
        gold, expected = getattr(structure, member), []
        for one, row in zip(listed(system, arrays, lengths), gold.tolist(), strict=True):
            logs = [
                log for log, s in zip(one.logs, one.structures, strict=True) if marks_of(system, s, len(row)) == row
            ]
            expected.append(logsumexp(logs) if logs else -np.inf)
        assert_close(distribution.log_prob(**{member: gold}), expected)


@both_schedules
def test_gold_may_name_the_tags_of_items(options):
    segment = np.random.default_rng(0).normal(size=(4, 4, 2))
    cuts = Distribution(SEGMENTS, {"segment": segment}, 3, **options)
    first_two = np.logaddexp(segment[0, 2, 1], segment[0, 1, 1] + segment[1, 2, 1])
    assert_close(cuts.log_prob(tags=[1, 1, 0]), first_two + segment[2, 3, 0] - cuts.log_partition)
    assert cuts.tags.tolist() == [label for i, j, label in cuts.argmax.indices("segment") for _ in range(i, j)]


def test_gold_that_no_proof_shows_has_no_probability_and_padding_is_ignored():
    trees = Distribution("dependencies", {"arc": np.zeros((4, 4))}, [3, 2, 2, 2])
    gold = [[2, 0, 2, -100], [0, 1, 7, -1], [2, 1, -1, -1], [0, -1, -1, -1]]
    assert_close(np.exp(trees.log_prob(heads=gold)), [1 / 7, 1 / 2, 0, 0])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda d: d.tags, "no %tag line"),
        (lambda d: d.log_prob(tags=[0, 0]), "no %tag line"),
        (lambda d: d.log_prob(heads=[0.0, 1.0]), "must be integers"),
        (lambda d: d.log_prob(heads=[0]), r"has shape \(1,\), but must have the shape \(2,\)"),
        (lambda d: d.log_prob(heads=[0, 0, 1]), "begin with the first word and not with a root"),
        (lambda d: d.log_prob(d.argmax, heads=[0, 1]), "either gold or"),
        (lambda d: d.argmax.indices("ark"), "did you mean arc"),
    ],
)
def test_mistakes_are_named(ask, message):
    with pytest.raises(DeduceError, match=message):
        ask(Distribution("dependencies", {"arc": np.zeros((3, 3))}, 2))


def test_tags_that_are_symbols_are_left_to_the_trees():
    text = '%array x(Start)\n%tag t(Tag, End)\nt("noun", 1) += x(0).\ngoal += t(_, N) * final(N).'
    one = Distribution(Rules.from_string(text), {"x": np.zeros(1)}, 1)
    assert one.trees.annotation.tags == one.sample(1)[0].trees.annotation.tags == ["noun"]
    with pytest.raises(DeduceError, match="has the tag noun"):
        _ = one.tags


def test_a_grammar_gives_trees_over_its_words():
    grammar = Grammar.from_string("S -> S 'a' | 'a' S | 'a'")
    parses = Distribution("cky", {"grammar": np.log([0.1, 0.3, 0.5])}, grammar=grammar, sentences=["a a", "b"])
    assert [tree and str(tree) for tree in parses.trees] == ["(S a (S a))", None]
    for structure in parses.sample(8, seed=0):
        assert (str(structure.trees[0]) == "(S (S a) a)") == bool(structure["grammar"][0, 0])


def test_a_structure_is_a_dict_whose_arrays_are_made_when_they_are_read():
    move = np.broadcast_to(0.0, (300, 300))
    tags = Distribution("chain", {"emit": np.zeros((2, 300)), "move": move}, [2] * 8, max_memory=32)
    best = tags.kbest(20)  # their arrays would take 110 MB
    assert best[19].tags.shape == (8, 2) and np.isfinite(tags.log_prob(best[19])).all()
    for copied in dict, lambda s: {**s}, lambda s: s | {}, lambda s: s.copy(), lambda s: pickle.loads(pickle.dumps(s)):
        assert [uses.sum() for uses in copied(best.pop()).values()] == [16, 8]
    assert isinstance(best[0], dict) and best[0].get("move") is best[0]["move"]
    with pytest.raises(DeduceError, match="move would take 43 MB"):
        Distribution("chain", {"emit": np.zeros((2, 300)), "move": move}, [2] * 64, max_memory=32).argmax["move"]
