"""From a treebank's labels to a grammar's categories, and back. Stored grammars depend on these names: see recipe.py.

    NP^S~base             an NP under an S, with the mark `base`
    @NP^S&base+DT         the rest of an NP under an S after a DT, and the marks that this rest must earn
    @NN                   the rare words that all kinds of NN share
    NP_3, @NP_3           after split-merge: a subcategory of NP, and one of an NP's children but the last

Every mark follows from the body of the rule that carries it (given that no label is both a tag and a phrase). A tree
in the treebank's labels therefore has one derivation, but for its subcategories, and annotating a parser's tree finds
the one that it found.
"""

import re

from attrs import frozen

from deduce.model.tree import Tree
from deduce.treebank.recipe import Recipe
from deduce.treebank.transforms import Children, bare_label, is_tag, rebuilt

_RESERVED = "%@^~&+"
_ESCAPES = str.maketrans({character: f"%{number}" for number, character in enumerate(_RESERVED)})
_SUBCATEGORY = re.compile(r"_[0-9]+\Z")
_CLAUSES = ("VP", "S")
_VERB_FORMS = {"TO": "to", "VB": "inf", "VBG": "ing", "VBN": "en"} | dict.fromkeys(["VBD", "VBP", "VBZ", "MD"], "fin")


def label_of(category: str) -> str | None:
    """The treebank's label for a category, or None for a piece of a node."""
    return None if category.startswith("@") else _unescaped(re.split(r"[\^~]", category)[0])


def parent_of(category: str) -> str | None:
    """The parent's label, if the category records it."""
    return _unescaped(category.partition("~")[0].partition("^")[2]) or None


def rare_words_of(tag: str) -> str:
    return "@" + tag.translate(_ESCAPES)


def subcategory(category: str, number: int) -> str:
    """Names it as the Berkeley parser does. Every category but TOP has a number, even if it has only the one."""
    return f"{category}_{number}"


def unsplit(category: str) -> str:
    """The category that a subcategory divides. Only a grammar whose recipe has `split_merge` is named so."""
    return _SUBCATEGORY.sub("", category)


def _unescaped(label: str) -> str:
    return re.sub("%([0-5])", lambda found: _RESERVED[int(found[1])], label)


@frozen
class _Traits:
    """What the English marks need to know of a run of siblings."""

    verb_form: str = ""  # of the first verb or VP
    all_tags: bool = True
    possessive: bool = False
    has_verb: bool = False

    def followed_by(self, rest: "_Traits") -> "_Traits":
        return _Traits(
            self.verb_form or rest.verb_form,
            self.all_tags and rest.all_tags,
            rest.possessive,
            self.has_verb or rest.has_verb,
        )

    def marks(self, label: str) -> list[str]:
        if label in _CLAUSES and self.verb_form:
            return [self.verb_form]
        marks = ["base"] * self.all_tags + ["poss"] * self.possessive if label == "NP" else []
        return marks + ["verb"] * self.has_verb


@frozen
class _Child:
    node: Tree | str
    label: str  # escaped; empty for a word
    traits: _Traits


def annotated(tree: Tree, recipe: Recipe, parent: str | None = None) -> Tree:
    """The tree in the grammar's categories. `parent` is the label above its root, or None for a whole tree."""
    if not recipe.annotates:
        return tree
    nodes: list[Tree] = []
    children: list[list[_Child]] = [[]]
    for step in tree.walk():
        if isinstance(step, str):
            children[-1].append(_Child(step, "", _Traits()))
        elif step is not None:
            nodes.append(step)
            children.append([])
        else:
            node = nodes.pop()
            child = _annotate(node, children.pop(), nodes[-1].label if nodes else parent, recipe)
            children[-1].append(child)
    root = children[0][0].node
    if recipe.split_merge is not None and isinstance(root, Tree):
        (root,) = rebuilt(root, _binarised)
    assert isinstance(root, Tree)
    return root


def _binarised(node: Tree, children: Children) -> Children:
    """The pieces remember nothing, since their subcategories learn what is worth remembering."""
    body = tuple(children[:2])
    for child in children[2:]:
        body = Tree("@" + node.label, body), child
    return [Tree(node.label, body)]


def _annotate(node: Tree, children: list[_Child], parent: str | None, recipe: Recipe) -> _Child:
    label, bare = node.label.translate(_ESCAPES), bare_label(node.label)
    is_split = recipe.split_tags if is_tag(node) else recipe.parent
    stem = f"{label}^{parent.translate(_ESCAPES)}" if parent and is_split else label
    if is_tag(node):
        form = _VERB_FORMS.get(bare, "")
        return _Child(Tree(stem, node.children), label, _Traits(form, True, bare == "POS", form not in ("", "to")))
    rests = [child.traits for child in children] or [_Traits()]
    for position in reversed(range(len(children) - 1)):
        rests[position] = rests[position].followed_by(rests[position + 1])
    # The root is the start symbol, so it has no marks.
    is_english, is_unary = recipe.english and parent is not None, parent is not None and len(children) == 1
    body = tuple(child.node for child in children)
    if recipe.markov is not None:
        body = body[-1:]
        for position in range(len(children) - 1, 0, -1):
            owed = "~".join(rests[position].marks(bare) if is_english else [])
            history = [child.label for child in children[max(0, position - recipe.markov) : position]]
            body = children[position - 1].node, Tree("+".join([f"@{stem}&{owed}", *history]), body)
    marks = (rests[0].marks(bare) if is_english else []) + ["unary"] * (recipe.mark_unary and is_unary)
    form = rests[0].verb_form if bare in _CLAUSES else ""
    traits = _Traits(form if bare == "VP" else "", False, False, rests[0].has_verb or bool(form))
    return _Child(Tree("~".join([stem, *marks]), body), label, traits)
