"""The ways in which treebanks write their words and labels. Each is turned into the Penn Treebank's.

That is one word under each tag, with every empty element under -NONE-. A format has one test of whether a file is
its own, which sees the text of the file's trees, and one function that converts a tree.
"""

import re
from collections.abc import Callable

from attrs import frozen

from deduce.errors import in_quotes, unknown_choice
from deduce.model.tree import Tree
from deduce.treebank.transforms import TRACE, Children, bare_label, rebuilt

PLAIN = "plain"

_ATOM = r"[^\s()]++"
_TAGGED_WORD = re.compile(rf"\({_ATOM}\s++({_ATOM})\s*+\)")
_INNERMOST = re.compile(r"\([^()]*+\)")
_EMPTY_ELEMENT = re.compile(r"\*(?:[\w?+]+\*)?(?:-[0-9]+)?")
_NEARLY_ALL = 0.9  # real corpora have slips


class NotInFormat(Exception):
    """A tree's brackets match, but it breaks its format's rules."""


@frozen
class Format:
    name: str
    owns: Callable[[str], bool | None]  # None if the file may be in this format or plain
    replace: Callable[[Tree, Children], Children]  # what takes the place of a node, given its converted children

    def converted(self, tree: Tree) -> Tree | None:
        """Returns the tree in the Penn Treebank's form, or None if it is only a remark and no sentence."""
        if self.name == PLAIN:
            return tree
        nodes = rebuilt(tree, self.replace)
        if len(nodes) == 1 and isinstance(nodes[0], Tree):
            return nodes[0]
        return Tree("", tuple(nodes)) if nodes else None


def _same(node: Tree, children: Children) -> Children:
    return [Tree(node.label, tuple(children))]


def _empty(label: str, element: str) -> Children:
    return [Tree(label, (Tree(TRACE, (element,)),))]


def _words_of(node: Tree) -> list[str]:
    """Returns the words just under a node, which must not stand beside phrases."""
    words = [child for child in node.children if isinstance(child, str)]
    if 0 < len(words) < len(node.children):
        parent = node.label or "the root"
        raise NotInFormat(f"{in_quotes(words[0])} stands beside the phrases of {parent}, and has no tag")
    return words


# CESS and AnCora: (ncmp000 años año), and (sn.e *0*) for a dropped subject.

_WORD_AND_LEMMA = re.compile(rf"\({_ATOM}\s++({_ATOM})\s++({_ATOM})\s*+\)")


def _has_lemmas(text: str) -> bool | None:
    """Two words under nearly every tag may also be phrases, as in (NP the owl). A doubled full stop settles it."""
    pairs = _WORD_AND_LEMMA.findall(text)
    if not pairs:
        return False
    alone = [word for word in _TAGGED_WORD.findall(text) if not _EMPTY_ELEMENT.fullmatch(word)]
    if len(pairs) < _NEARLY_ALL * (len(pairs) + len(alone)):
        return False
    if any(word == lemma and word in ".,;:?!" for word, lemma in pairs):
        return True
    alike = sum(len(word) > 1 and word[:2].lower() == lemma[:2].lower() for word, lemma in pairs)
    return None if 2 * alike >= len(pairs) else False


def _without_lemma(node: Tree, children: Children) -> Children:
    match _words_of(node):
        case []:
            return _same(node, children)
        case [word] if node.label != TRACE and _EMPTY_ELEMENT.fullmatch(word):
            return _empty(node.label, word)
        case [word] | [word, _]:
            return [Tree(node.label, (word,))]
    raise NotInFormat(f"{node} holds more than a word and its lemma")


# Floresta: (.) is a full stop, and the root may hold the sentence's name, as in (FRASE CF1-1 ...).

_PUNCTUATION = r"[^\w\s()*]++"
_BARE_PUNCTUATION = re.compile(rf"\(\s*+{_PUNCTUATION}\s*+\)|\(FRASE\s++C[FP][0-9]")


def _has_bare_punctuation(text: str) -> bool:
    return bool(_BARE_PUNCTUATION.search(text)) and not _has_bracketed_words(text)


def _with_punctuation(node: Tree, children: Children) -> Children:
    if not children and not any(map(str.isalnum, node.label)):
        return [Tree(node.label, (node.label,))]
    is_named = node.label == "FRASE" and len(children) > 1 and isinstance(children[0], str)
    return _same(node, children[is_named:])


# The Indonesian treebank: (NN (makan malam)), and (NP (*-1)) or (SBAR (0) ...) for empty elements.

_BRACKETED_WORD = re.compile(r"\([A-Z][^\s()a-z]*+\s*+\((?![A-Z]++\s*+\))[^\s()]++\s*+\)\s*+\)")


def _has_bracketed_words(text: str) -> bool:
    """A word of two parts looks like a tag over a word, and one in capitals like an empty phrase, so neither counts."""
    words = len(_BRACKETED_WORD.findall(text))
    return words > 0 and 2 * words >= len(_INNERMOST.findall(text))


def _without_word_brackets(node: Tree, children: Children) -> Children:
    if _is_innermost(node):
        return [Tree(TRACE, (node.label,))] if _is_empty_element(node.label, "") else [node]
    _words_of(node)
    for child in node.children:
        if isinstance(child, Tree) and _is_innermost(child) and not _is_empty_element(child.label, node.label):
            if len(node.children) > 1:
                raise NotInFormat(f"{child} stands beside the phrases of {node.label}, and has no tag")
            return [Tree(node.label, (word,)) for word in (child.label, *child.children)]
    return _same(node, children)


def _is_innermost(node: Tree) -> bool:
    return not any(isinstance(child, Tree) for child in node.children)


def _is_empty_element(word: str, tag: str) -> bool:
    return bare_label(tag) not in ("CD", "NUM") if word == "0" else bool(_EMPTY_ELEMENT.fullmatch(word))


# The Penn historical corpora: (ID ...) and (CODE ...) are no part of the text, and (NP *T*-1) and (C 0) are empty.
# The Japanese ones also have empty pronouns such as *speaker+hearer*.
# The Icelandic one, IcePaHC, also joins each word to its lemma: (NS-N menn-maður).

_REMARKS = frozenset({"ID", "CODE", "METADATA"})
_HISTORICAL_TRACE = re.compile(r"\*(?<=\s\*)(?:T|ICH|pro|con|exp|arb|speaker|hearer)(?:\+\w++)?\*(?:-[0-9]++)?\s*+\)")
_REMARK_UNDER_ROOT = re.compile(rf"\(\s*+\((?:CODE|METADATA)\s|\(ID\s++{_ATOM}\s*+\)\s*+\)(?:\n\(|\Z)")
_NAMELESS_ROOT = re.compile(r"\(\s*+\(")


def _is_historical(text: str) -> bool:
    return _has_historical_marks(text) and not _has_joined_lemmas(text)


def _is_icepahc(text: str) -> bool:
    return _has_historical_marks(text) and _has_joined_lemmas(text)


def _has_historical_marks(text: str) -> bool:
    """Under a root with a label, ID and CODE are categories like any other."""
    has_remarks = _NAMELESS_ROOT.match(text) and _REMARK_UNDER_ROOT.search(text)
    return bool(has_remarks or (TRACE not in text and _HISTORICAL_TRACE.search(text)))


def _has_joined_lemmas(text: str) -> bool:
    tagged = _TAGGED_WORD.findall(re.sub(r"\((?:ID|CODE)\s[^()]*+\)", "", text))
    words = [word for word in tagged if not _is_empty_element(word, "")]
    return 0 < _NEARLY_ALL * len(words) <= sum("-" in word[1:-1] for word in words)


def _without_remarks(node: Tree, children: Children) -> Children:
    if node.label in _REMARKS or (node.children and not children):
        return []
    match children:
        case [str(word)] if node.label != TRACE and _is_empty_element(word, node.label):
            return _empty(node.label, word)
    return _same(node, children)


def _without_joined_lemma(node: Tree, children: Children) -> Children:
    """Where the word has hyphens of its own, so has its lemma, and the cut is at the middle one."""
    match children:
        case [str(joined)] if not _is_empty_element(joined, node.label):
            if hyphens := [at for at in range(1, len(joined) - 1) if joined[at] == "-"]:
                word = joined[: hyphens[len(hyphens) // 2]]
                return [] if node.label in _REMARKS else [Tree(node.label, (word,))]
    return _without_remarks(node, children)


# SPMRL: (NN##lem=Eule|case=nom## Eulen).

_FEATURES = re.compile(r"(?<=.)##.*##")
_LABEL_WITH_FEATURES = re.compile(r"\([^\s()#]++##[^\s()]*##")


def _has_features(text: str) -> bool:
    return "##" in text and bool(_LABEL_WITH_FEATURES.search(text))


def _without_features(node: Tree, children: Children) -> Children:
    return [Tree(_FEATURES.sub("", node.label), tuple(children))]


# Sejong: (NP_SBJ 새/NNG + 가/JKS). Each morpheme is a word.

_KOREAN_MORPHEME = re.compile(r"/(?<=[\u1100-\u11ff\u3130-\u318f\uac00-\ud7af]/)[A-Z]{2,3}\s*+[+)]")
_MORPHEME = re.compile(r"(\S+?)/([A-Z]{2,3})(?: ?\+ ?(?=\S)|$)")


def _has_morphemes(text: str) -> bool:
    morphemes = len(_KOREAN_MORPHEME.findall(text))
    return morphemes > 0 and 4 * morphemes >= len(_INNERMOST.findall(text))


def _with_tagged_morphemes(node: Tree, children: Children) -> Children:
    written, position = " ".join(_words_of(node)), 0
    morphemes: Children = []
    while position < len(written):
        if not (found := _MORPHEME.match(written, position)):
            raise NotInFormat(f"{in_quotes(written)} is not morphemes with their tags, joined by +")
        morphemes.append(Tree(found[2], (found[1],)))
        position = found.end()
    return _same(node, morphemes or children)


FORMATS = {
    each.name: each
    for each in (
        Format(PLAIN, lambda _: False, _same),
        Format("lemmas", _has_lemmas, _without_lemma),
        Format("floresta", _has_bare_punctuation, _with_punctuation),
        Format("indonesian", _has_bracketed_words, _without_word_brackets),
        Format("historical", _is_historical, _without_remarks),
        Format("icepahc", _is_icepahc, _without_joined_lemma),
        Format("spmrl", _has_features, _without_features),
        Format("sejong", _has_morphemes, _with_tagged_morphemes),
    )
}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise unknown_choice("tree format", str(name), FORMATS)
    return FORMATS[name]


def possible_formats(text: str) -> list[Format]:
    """Lists the formats that trees may be in. More than one means that the user must choose."""
    answers = [(each, each.owns(text)) for each in FORMATS.values()]
    certain = [each for each, owns in answers if owns]
    return certain or [*(each for each, owns in answers if owns is None), FORMATS[PLAIN]]
