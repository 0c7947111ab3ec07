"""The comparisons in docs/pytorch.md, and the parser that it presents."""

import runpy

import manual
import pytest

from deduce import Tree

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch")

TREES = [
    "(TOP (S (NP (DT the) (JJ old) (JJ grey) (NN cat)) (VP (VBD saw) (NP (PRP us))) (. .)))",
    "(TOP (S (VP (VB go))))",
    "(TOP (S (NP (PRP we)) (VP (VBD saw) (S (VP (TO to) (NP (PRP it)))))))",
    "(TOP (NP (DT the) (NN cat)) (. .))",
    "(TOP (UH oh))",
]


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(manual.ROOT / "examples" / "span_parser.py"))


@pytest.mark.parametrize("text", TREES)
def test_a_tree_comes_back_from_the_spans_of_its_binary_form(example, text):
    tree = Tree.from_string(text)
    spans = example["spans_of"](Tree("", tree.children))
    tagged = [node for node in tree.walk() if example["is_tag"](node)]
    assert len({span[:2] for span in spans}) == len(spans) == 2 * len(tagged) - 1
    assert example["tree_of"](sorted(spans), tagged) == tree


def test_the_span_parser_learns_its_training_trees(example):
    torch.manual_seed(0)
    trees = [Tree.from_string(text) for text in TREES]
    vectors = {tuple(tree.leaves()): torch.randn(len(tree.leaves()) + 2, 16) for tree in trees}
    parser = example["trained"](trees, lambda batch: [vectors[tuple(words)] for words in batch], epochs=40)
    assert [parser.parse(*sentence) for sentence in vectors.items()] == trees


@pytest.mark.filterwarnings("ignore:.*arg_constraints")
def test_the_other_libraries_give_the_same_values(tmp_path, monkeypatch):
    pytest.importorskip("supar")
    pytest.importorskip("torch_struct")
    page, names = manual.ROOT / "docs" / "pytorch.md", {}
    manual.refreshed(page, tmp_path)
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    for block in manual.BLOCK.finditer(page.read_text(encoding="utf-8")):
        if block["language"] == "python":
            exec(block["body"], names)
    assert "theirs" in names


@pytest.mark.slow
def test_induction_raises_the_likelihood_and_scores_brackets():
    induction = runpy.run_path(str(manual.ROOT / "examples" / "grammar_induction.py"))
    tree = Tree.from_string("(S (NP (D The) (N 12)) (, ,) (VP (V saw) (NP (-NONE- *)) (NP (D a) (N dog))) (. .))")
    words, gold = induction["words_and_brackets"](tree)
    assert (words, gold) == (["the", "N", "saw", "a", "dog"], {(0, 2), (2, 5), (3, 5)})
    assert induction["f1"](induction["right_branching"], [(words, gold)]) == pytest.approx(200 / 3)
    torch.manual_seed(0)
    sentences = [words, ["a", "dog", "saw"]] * 4
    before, after = (induction["induced"](sentences, epochs, phrases=3, tags=5) for epochs in (0, 10))
    assert after(sentences).log_partition.mean() > before(sentences).log_partition.mean() + 0.5
    assert len(after.brackets(words)) == 3
