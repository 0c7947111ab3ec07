"""Reads the grammar and the lexicon that the Berkeley parser's WriteGrammarToTextFile writes.

A category is a label and the number of a latent subcategory, as in NP_3. The unary rules in the file are closed: each
stands for the best chain of one or two, `X -> X 1.0` stands for none, and that parser takes exactly one over each
span. Here rules chain freely, so under a unary rule X becomes X', which has X's other rules only.
"""

import re
from collections.abc import Iterator

from lark import Token

from deduce.grammar.draft import Alternative, Draft
from deduce.grammar.terminals import ARROW
from deduce.support.characters import with_ascii_separators
from deduce.support.source import Source

ROOT = "ROOT_0"

_CATEGORY = r"\S+_[0-9]++"
_RULE = re.compile(rf"\s*+({_CATEGORY})\s++->\s++({_CATEGORY})(?:\s++({_CATEGORY}))?\s++(\S++)\s*+")
_ENTRY = re.compile(r"\s*+(\S++)\s++(\S++)\s++\[([^\[\]]*+)\]\s*+", re.ASCII)  # a word may hold other spaces
_ENTRY_WITH_NO_ARROW = re.compile(rf"(?!.*{ARROW}){_ENTRY.pattern}", re.ASCII)
_OWN_MARK = re.compile(rf"\^g_[0-9]|^\s*+({_CATEGORY})\s++->\s++\1\s++1\.0\s*$", re.MULTILINE)


def is_grammar(source: Source) -> bool:
    """Tells whether a file has ROOT_0, no words, and a mark of this parser's: ^g, or `X -> X 1.0`."""
    if ROOT not in source.text or not _OWN_MARK.search(source.text):
        return False
    return all(_RULE.fullmatch(line) or line.strip()[:1] in ("", "#") for line in source.lines)


def has_its_rules(source: Source) -> bool:
    """Tells whether the rules have this form, which is proof enough beside a lexicon in this parser's form."""
    return _most_match(_RULE, source)


def is_lexicon(source: Source) -> bool:
    return _most_match(_ENTRY_WITH_NO_ARROW, source)


def parse_grammar(source: Source) -> Draft:
    draft = Draft(source)
    shared: dict[str, Token] = {}  # a real grammar has a million rules, over a thousand names
    for number, rule in _lines(_RULE, source, "expected a rule", "as in NP_3 -> DT_0 NN_1 0.5"):
        if rule[3] is None and rule[1] == rule[2] and rule[4] in ("1.0", "1"):
            continue
        for group in 1, 2, 3:
            if rule[group] and rule[group] not in shared:
                shared[rule[group]] = _token("NAME", number, rule, group)
        weight = _token("NUMBER", number, rule, 4)
        body = [shared[name] for name in rule.group(2, 3) if name]
        draft.alternatives.append(Alternative(shared[rule[1]], body, weight, weight))
    draft.starts += [shared[ROOT]] if ROOT in draft.heads() else []
    return draft


def parse_lexicon(source: Source) -> Draft:
    """Reads lines such as `NN owl [0.25, 0.5]`, whose weights are those of NN_0 and NN_1."""
    draft = Draft(source)
    for number, entry in _lines(_ENTRY, source, "expected a tag, a word and its weights", "as in NN owl [0.25, 0.5]"):
        word, column = _token("LEXEME", number, entry, 2), entry.start(3) + 1
        for subcategory, written in enumerate(entry[3].split(",")):
            tag = Token("NAME", f"{entry[1]}_{subcategory}", line=number, column=entry.start(1) + 1)
            weight = Token("NUMBER", written, line=number, column=column)
            draft.alternatives.append(Alternative(tag, [word], weight, word))
            column += len(written) + 1
    return draft


def keep_unary_rules_apart(grammar: Draft, lexicon: Draft) -> None:
    """Rewrites both drafts so that no unary rule can stand on another."""
    unary = [rule for rule in grammar.alternatives if len(rule.symbols) == 1]
    chained = {rule.head.value for rule in unary} & {rule.symbols[0].value for rule in unary}
    primed: dict[str, Token] = {}
    for draft in grammar, lexicon:
        others = [rule for rule in draft.alternatives if draft is lexicon or len(rule.symbols) > 1]
        for rule in others:
            if (name := rule.head.value) in chained:
                if name not in primed:
                    primed[name] = rule.head.update(value=name + "'")
                draft.alternatives.append(rule._replace(head=primed[name]))
    # A category with unary rules alone cannot stand under one: the file has the whole chain as another rule.
    barren = chained - primed.keys()
    kept = [rule for rule in grammar.alternatives if len(rule.symbols) > 1 or rule.symbols[0].value not in barren]
    for rule in unary:
        rule.symbols[0] = primed.get(rule.symbols[0].value, rule.symbols[0])
    grammar.alternatives = kept


def _most_match(pattern: re.Pattern[str], source: Source) -> bool:
    lines = [line for line in source.lines if line.strip()[:1] not in ("", "#")]
    return 2 * sum(bool(pattern.fullmatch(with_ascii_separators(line))) for line in lines) > len(lines)


def _lines(pattern: re.Pattern[str], source: Source, message: str, hint: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Yields each line's number and parts. A line that opens with # is a comment only if it does not match."""
    for number, line in enumerate(source.lines, 1):
        if found := pattern.fullmatch(with_ascii_separators(line)):
            yield number, found
        elif line.strip()[:1] not in ("", "#"):
            whole = Token("LINE", line, line=number, column=1)
            source.checked(whole)
            raise source.error(whole, f"{message} in the Berkeley parser's form", hint)


def _token(kind: str, number: int, found: re.Match[str], group: int) -> Token:
    return Token(kind, found[group], line=number, column=found.start(group) + 1)
