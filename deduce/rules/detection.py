"""Tells a deduction system from a grammar. It goes by content, since some grammars are named .rules."""

import re
from pathlib import Path

from deduce.errors import DeduceError, did_you_mean
from deduce.rules.inputs import SENTENCE_INPUTS
from deduce.rules.rule_file import Rules
from deduce.support.characters import as_letters
from deduce.support.files import locate, read_text, shipped

_HEAD = r"(?:\w+[ \t]*:[ \t]*)?\w+"
_DIRECTIVE = re.compile(r"(?m)^[ \t]*%(?:tree|facts)\b")
_INCLUDE = re.compile(r"""(?m)^[ \t]*%include[ \t]*["']([^"'\n]*)""")
_RULE = re.compile(rf"(?m)^[ \t]*{_HEAD}\s*(?:\([^\n]*\)\s*)?(?:\+=|(?<=[)\s])(?:if\b|min=|max=))")
_FULL_STOP = re.compile(r"(?m)[\w)\"]\.[ \t]*(?:#.*)?$")
# A fact, or a rule in some other notation: the reader of rules has the better advice for these.
_DRAFT = re.compile(rf"(?m)^[ \t]*(?:goal\b|{_HEAD}\()(?!.*(?:->|→|::=))")
_ARROW = re.compile(r"(?m)^[^#%\"\n]*(?:->|→|::=)")
_COMMENT = re.compile(r"(?m)^[ \t]*#.*")


def holds_rules(file: str, encoding: str = "utf-8") -> bool:
    """`file` is a path, or the bare name of a shipped system or grammar."""
    if file in shipped(".rules") or file.endswith(".rules"):
        text = _COMMENT.sub("", as_letters(read_text(locate(file, ".rules"), encoding)))
        return not text.strip() or bool(_DRAFT.search(text)) or _is_plainly_rules(text)
    try:
        return _is_plainly_rules(as_letters(read_text(locate(file, ".pcfg"), encoding)))
    except DeduceError:
        if (hint := did_you_mean(file, shipped(".rules"))) and not Path(file).exists():
            raise DeduceError(f"cannot read {file}: no such file; {hint}") from None
        raise


def _is_plainly_rules(text: str) -> bool:
    """A lexicon in columns may have += or if for a word, but its lines do not end in full stops."""
    if any(name in shipped(".rules") or name.endswith(".rules") for name in _INCLUDE.findall(text)):
        return not _ARROW.search(text)  # a grammar may include a file of any name
    return bool(_DIRECTIVE.search(text) or (_RULE.search(text) and _FULL_STOP.search(text)))


def reads_words(file: str) -> bool:
    """Whether a rule file has a use for sentences: it reads their words or their lengths."""
    program = Rules.of(file).program()
    own = {atom.relation for atom in (*program.declared, *program.arrays, *(rule.head for rule in program.rules))}
    return any(atom.relation in SENTENCE_INPUTS.keys() - own for rule in program.rules for atom in rule.body)
