"""Looks in a parsed file for what is neither a weight nor a symbol, and for words that are spelt like their tags."""

import re
from collections import defaultdict
from collections.abc import Set
from itertools import pairwise

from lark import Token

from deduce.grammar.draft import Alternative, Draft
from deduce.grammar.slips import is_fraction, is_loose, is_number

_PUNCTUATION_TAG = re.compile(r"[^\w\s]+|-[A-Z]+-")


def refuse_column_of_numbers(draft: Draft, heads: Set[str]) -> None:
    """Refuses a second number beside every weight, such as a count or a cost, which would pass for a word.

    Whole numbers are everyday words, as in `S -> 0 S 1 | 0 1`, so they count only in a grammar that has others.
    """
    rules = draft.alternatives
    if len(rules) < 2 or any(rule.weight is None or len(rule.symbols) < 2 for rule in rules):
        return
    for position in 0, -1:
        column = [rule.symbols[position] for rule in rules]
        if all(is_number(token) and is_loose(token, heads) for token in column):
            others = {token.value for rule in rules for token in rule.symbols if not is_number(token)}
            if any(map(is_fraction, column)) or (len(draft.heads()) > 1 and others - draft.heads()):
                hint = "remove this column, or say --dialect bare if these numbers are words"
                raise draft.source.error(column[0], "every rule has a second number here, beside its weight", hint)


def refuse_column_after_tab(draft: Draft, heads: Set[str]) -> None:
    """Refuses what a tab sets off from a rule's symbols, in a file that puts only spaces between them."""
    if "\t" not in draft.source.text:
        return
    has_spaces, strays = False, []
    for rule in draft.alternatives:
        is_spaced = False
        for before, token in pairwise(rule.symbols):
            if "\t" not in _text_between(before, token, draft):
                has_spaces = is_spaced = True
            elif is_loose(token, heads) and (is_spaced or is_number(token)):
                strays.append(token)
                break
            else:
                return  # tabs serve as spaces here
    if strays and has_spaces:
        draft.source.checked(strays[0])
        hint = "remove it, or put a space before it if it is a word"
        raise draft.source.error(strays[0], "this is an extra column: a tab sets it off from the rule's symbols", hint)


def _text_between(first: Token, second: Token, draft: Draft) -> str:
    if first.line is None or first.line != second.line:
        return ""
    return draft.source.lines[first.line - 1][(first.column or 1) - 1 + len(first) : (second.column or 1) - 1]


def refuse_weights_inside_rules(draft: Draft, heads: Set[str]) -> None:
    """Refuses a plain grammar with a number in every rule. A remark after each weight would make it look like that."""
    numbers = []
    for rule in draft.alternatives:
        found = [token for token in rule.symbols if is_number(token) and is_loose(token, heads)]
        if rule.weight is not None or not found:
            return
        numbers += found
    if len(draft.alternatives) > 1 and (fraction := next(filter(is_fraction, numbers), None)):
        hint = "end each rule with its weight and open a remark with #, or say --dialect plain if they are words"
        raise draft.source.error(fraction, "every rule holds a number that is not where a weight would be", hint)


def refuse_odd_first_column(draft: Draft, tags: Set[str], notation: str) -> None:
    """Refuses a file in columns whose would-be categories are numbers or kinds of line, which no rule uses."""
    rules, heads = draft.alternatives, draft.heads()
    if not rules or any(token.value in heads for rule in rules for token in rule.symbols if not is_number(token)):
        return
    if all(map(is_number, heads)):
        is_odd = any(map(is_fraction, heads)) or heads.isdisjoint(t.value for rule in rules for t in rule.symbols)
    else:
        firsts = {rule.symbols[0].value for rule in rules if rule.symbols}
        later = {token.value for rule in rules for token in rule.symbols[1:]}
        is_odd = 2 * sum(name[0].isupper() for name in (firsts & later) - tags) >= len(firsts) > 1
    if is_odd:
        head = rules[0].head
        draft.source.checked(head)
        hint = f"remove it, or say --dialect {notation} if it does hold categories"
        raise draft.source.error(head, f"the column of {head} seems to hold neither weights nor categories", hint)


def refuse_unlike_rules(draft: Draft, tags: Set[str], notation: str) -> None:
    """Refuses lines that hold a number but are unlike a grammar's: a lexicon's, or trees with their scores."""
    refuse_odd_first_column(draft, tags, notation)
    heads = draft.heads()
    used = heads & {token.value for rule in draft.alternatives for token in rule.symbols}
    if len(heads) > 2 * len(used) + 1 or any(re.match(r"\(\w", head) for head in heads):
        hint = f"give a lexicon with --lexicon; if these are rules, say --dialect {notation}"
        first = draft.alternatives[0].head
        raise draft.source.error(first, "no line has an arrow, and few use the names that open the others", hint)


def settle_self_rules(draft: Draft, choice: str | None) -> list[str]:
    """Decides whether a bare `X -> X` gives the word X or is a loop, and returns any warning.

    It may be a word if X is a tag. It surely is if X is punctuation, and then so are the file's other such rules.
    """
    own = [rule for rule in draft.alternatives if len(rule.symbols) == 1 and rule.symbols[0].value == rule.head.value]
    if not own or choice == "self-loop":
        return []
    tags, no_words = _tags_of(draft), draft.heads() | {"ε"}
    if choice is None and all(token.value in no_words for rule in draft.alternatives for token in rule.symbols):
        return []  # a file with no other word is not known to leave its words bare
    own = [rule for rule in own if rule.head.value in tags]
    if choice == "self-word" or any(_PUNCTUATION_TAG.fullmatch(rule.head) for rule in own):
        for rule in own:
            rule.symbols[0] = rule.symbols[0].update("LEXEME")
        return []
    for head, (word,), _, _ in own:
        if head.value != draft.alternatives[0].head.value:
            cure = f"say --dialect self-word if {head} is also a word, or else --dialect self-loop"
            return [f"{draft.source.place(word)}: warning: {head} -> {head} is read as a loop; {cure}"]
    return []


def _tags_of(draft: Draft) -> set[str]:
    """Finds the categories whose every rule could be one word."""
    rules: dict[str, list[Alternative]] = defaultdict(list)
    for rule in draft.alternatives:
        rules[rule.head.value].append(rule)

    def may_be_word(token: Token, tag: str) -> bool:
        return token.value == tag or token.value not in rules or bool(_PUNCTUATION_TAG.fullmatch(token))

    return {tag for tag in rules if all(len(r.symbols) == 1 and may_be_word(r.symbols[0], tag) for r in rules[tag])}
