"""Trees, results and rules as SVG, HTML and LaTeX."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from deduce import DeduceError, Grammar, Parser, Tree
from deduce.rules.rule_file import Rules
from deduce.support.files import shipped

AWKWARD = ("<script>", '"', "&amp;", r"\input{x}", "$x_1^2$", "50%", "#~|", "]", "a,b=c", "--", "``", "''", "}")
AWKWARD_TREE = Tree("<b>", (*AWKWARD, Tree("E")))
AWKWARD_RULES = r"""
    my_rule: p(f(X', "<b>\\$%"), J) += 1/3 * q(X', Left_end) if J = Left_end - 1, not r(_), J != 2, Y = g(X').
    q("a", -1) += 0.5.
"""


def words_of(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def chain(depth):
    tree = "a"
    for _ in range(depth):
        tree = Tree("S", (tree,))
    return tree


def test_words_stay_text_in_svg():
    assert words_of(AWKWARD_TREE._repr_svg_()) == ["<b>", *AWKWARD, "E", "ε"]
    assert words_of(Tree("S", ("a\x00\n",)).to_svg()) == ["S", r"a\x00\n"]


def test_a_deep_tree_gets_a_picture_or_a_message():
    assert len(words_of(chain(100).to_svg())) == 101
    deep = chain(5000)
    with pytest.raises(DeduceError, match="more than 100 levels"):
        deep.to_svg()
    assert "too large to draw" in words_of(deep._repr_svg_())[0]
    assert deep.to_latex().count("[{S}") == deep.to_text().count("(S") == 5000


def test_a_result_shows_its_trees_and_answers():
    grammar = Grammar.from_string("S -> A [0.25] | B [0.75]\nA -> '<i>$' [1]\nB -> '<i>$' [1]")
    parser = Parser(grammar, kbest=5, marginals=True)
    page = ElementTree.fromstring(parser.parse("<i>$")._repr_html_())
    assert [caption.text for caption in page.iter("figcaption")] == ["1. weight 0.75", "2. weight 0.25"]
    rows = {"".join(name.itertext()): "".join(value.itertext()) for name, value in page.iter("tr")}
    assert (rows["input"], rows["value"], rows["A 0:1"]) == ("<i>$", "0.75", "0.25")
    assert "unknown word" in parser.parse("b")._repr_html_()


def test_rules_are_typeset_as_written():
    rules = Rules.from_string(AWKWARD_RULES)
    assert r"\frac{\textrm{1/3} \quad \textrm{q}(X', \textit{Left\_end})}" in rules.latex()
    assert r"J = \textit{Left\_end} - \textrm{1},\; \neg \textrm{r}(\textit{\_}),\; J \neq \textrm{2}" in rules.latex()
    text = "".join(ElementTree.fromstring(rules._repr_html_().replace("&emsp;", " ")).itertext())
    assert r"""p(f(X', "<b>\\$%"), J)J = Left_end − 1, ¬r(_), J ≠ 2, Y = g(X')""" in text
    with pytest.raises(DeduceError, match="<rules>:1:"):
        Rules.from_string("goal +=")


def test_the_commands_print_svg_and_latex(deduce):
    def printed(form):
        return deduce("parse", "the-men-came", "the men came", "men the", "--format", form).stdout.splitlines()

    tree = Parser(Grammar.load("the-men-came")).parse("the men came").tree
    assert printed("latex") == [tree.to_latex(), r"\begin{forest} [{}] \end{forest}"]
    drawn, blank = printed("svg")
    assert [word for word in words_of(drawn) if word.islower()] == tree.leaves()
    assert not any(words_of(blank))
    assert deduce("check", "earley", "--latex").stdout == Rules.load("earley").latex() + "\n"
    assert deduce("check", "english", "--latex").returncode == 2


def test_the_latex_compiles_and_words_stay_text(tmp_path):
    tools = all(map(shutil.which, ["pdflatex", "kpsewhich", "pdftotext"]))
    if not tools or subprocess.run(["kpsewhich", "forest.sty"], capture_output=True).returncode:
        pytest.skip("this needs pdflatex, its forest package and pdftotext")
    systems = [Rules.from_string(AWKWARD_RULES), *map(Rules.load, shipped(".rules"))]
    body = "\n\n".join([AWKWARD_TREE.to_latex(), Tree("").to_latex(), *(rules.latex() for rules in systems)])
    source = rf"\documentclass{{article}}\usepackage{{forest}}\begin{{document}}\tiny {body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    text = subprocess.run(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, capture_output=True, encoding="utf-8").stdout
    assert [word for word in ("<script>", "&amp;", r"\input{x}", "50%", "a,b=c", "--", '"') if word not in text] == []
