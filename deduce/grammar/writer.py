"""Writes a grammar as canonical .pcfg: one rule a line, in order. It reads back as the same grammar."""

import re
from decimal import Decimal

from deduce.errors import DeduceError
from deduce.grammar.escapes import escape, survives
from deduce.grammar.language.scanning import has_variable, is_like_features
from deduce.grammar.language.syntax import text_of
from deduce.grammar.model import Grammar, Rule
from deduce.grammar.patterns import Pattern
from deduce.model.symbols import Word, name_text
from deduce.model.weights import MAX_EXPONENT
from deduce.support.characters import as_letters

# A name with rules may hold anything but a space, so long as it does not open like something else.
_DEFINED_NAME = re.compile(r"""(?!ε$|->|-->|→|=>|::=)(?:#$|#[|^]|''|[^\s'"‘’“”„#|%\[])\S*""")
_UNDEFINED_NAME = re.compile(r"""(?!ε$|->|-->|→|=>|::=)[^\s'"‘’“”„#|%\[\]][^\s#|\[\]]*""")
# With no rules, a name must not look like an operator, a group, a pattern or the end of a continued line.
_SIGN = re.compile(r"[()?*+]|\{.*\}$|^/|\\$")
_NAME_BESIDE_OPERATORS = re.compile(r"(?!ε$)\w[\w$^-]*")


def write_grammar(whole: Grammar) -> str:
    """Writes the rules in the form in which they were read, with any operators and features, as one file."""
    grammar, written = whole.outline, whole.expansion and whole.expansion.written
    is_plain = not written.is_weighted if written else grammar.is_plain
    symbols = {symbol for rule in grammar.rules for symbol in rule.body}.union(grammar.categories, [grammar.start])
    recipe = grammar.recipe
    is_escaped = not all(_is_writable(symbol, whole) for symbol in symbols) or bool(
        recipe and (not survives(recipe) or "#" in recipe or recipe != recipe.strip())
    )
    spelling = {symbol: _spell(symbol, whole, is_escaped) for symbol in symbols}
    # Left to itself, the reader could take numbers for weights, or undefined categories for bare words.
    needs = {
        "plain": is_plain and any(c.isdigit() for text in spelling.values() for c in text),
        "quoted": bool(grammar.undefined or written or _has_signs(grammar)) and not grammar.words,
        "features": whole.has_features,
        "no-features": not whole.has_features and any(map(is_like_features, grammar.categories)),
        "escaped": is_escaped,
    }
    lines = ["%dialect " + ",".join(name for name in needs if needs[name])] if any(needs.values()) else []
    start = text_of([written.start], spelling.__getitem__) if written and written.start else spelling[grammar.start]
    lines.append(f"%start {start}")
    if recipe:
        unsafe = "#\\" if recipe == recipe.strip() else "# \\"
        lines.append("%induced " + (escape(recipe, lambda c: c not in unsafe) if is_escaped else recipe))
    if written:
        sides = [[text_of(side, spelling.__getitem__) for side in ([r.head], r.body)] for r in written.rules]
    else:
        sides = [[spelling[r.category], " ".join([spelling[symbol] for symbol in r.body])] for r in grammar.rules]
    for rule, (head, body) in zip(grammar.rules, sides, strict=True):
        lines.append(f"{head} -> {body or 'ε'}{name_text(rule.name)}" + ("" if is_plain else f" [{_weight(rule)}]"))
    return "\n".join(lines) + "\n"


def _has_signs(grammar: Grammar) -> bool:
    """Tells whether plain rules will be read back in the whole language."""
    return bool(grammar.patterns or grammar.guesses) or grammar.has_names


def _is_writable(symbol: str | Word, grammar: Grammar) -> bool:
    if isinstance(symbol, Word):
        return isinstance(symbol, Pattern) or survives(symbol.text)
    if symbol in grammar.outline.categories:
        is_safe = None if has_variable(symbol) else _DEFINED_NAME.fullmatch(symbol)
    elif grammar.expansion or _has_signs(grammar):
        is_safe = _NAME_BESIDE_OPERATORS.fullmatch(as_letters(symbol))
    else:
        is_safe = None if _SIGN.search(symbol) else _UNDEFINED_NAME.fullmatch(symbol)
    return survives(symbol) and bool(is_safe)


def _spell(symbol: str | Word, grammar: Grammar, is_escaped: bool) -> str:
    if isinstance(symbol, Pattern):
        return str(symbol)
    if isinstance(symbol, Word):
        quote = '"' if "'" in symbol.text and '"' not in symbol.text else "'"
        text = symbol.text.replace("\\", "\\\\").replace(quote, "\\" + quote)
        return quote + (text if survives(text) else escape(text, lambda _: True)) + quote
    if is_escaped and ("\\" in symbol or not _is_writable(symbol, grammar)):
        return escape(symbol, lambda c: (c.isalnum() and c != "ε") or c in "_^")
    return symbol


def _weight(rule: Rule) -> str:
    weight = Decimal(rule.weight)
    if not weight.is_finite() or weight < 0 or (weight and abs(weight.adjusted()) > MAX_EXPONENT):
        raise DeduceError(f"cannot write {rule}: a weight is 0, or from 1e-{MAX_EXPONENT} to 1e{MAX_EXPONENT}")
    return str(weight).lower()
