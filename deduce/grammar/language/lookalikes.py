"""Finds where it matters that names such as N[+wild] were read as plain names, and not as having features."""

import re
from collections import defaultdict

from deduce.errors import Diagnostic, Place, SourceError
from deduce.grammar.language.instances import Index, atoms_of
from deduce.grammar.language.parsing import parse_category
from deduce.grammar.language.scanning import is_like_features
from deduce.grammar.language.unification import built, unify
from deduce.grammar.model import Grammar, Rule
from deduce.support.source import Source


def refuse_names_that_unify(grammar: Grammar, source: Source) -> list[str]:
    """Refuses a grammar that would have more trees with features, or returns a warning if it seems not to be typed.

    Before there was `%dialect no-features`, `convert --expand` wrote such names, under a `%start` line.
    """
    if (found := _names_that_unify(grammar)) is None:
        return []
    rule, used, defined = found
    place = rule.place or Place(source.file, 1)
    message = f"this file has two readings: with features, the rules for {defined} would serve for {used} too"
    hint = "say --dialect features if they should, or --dialect no-features if these are plain names"
    if re.match(r"\s*%start ", source.text):
        return [f"{place}: warning: {message}; {hint}"]
    raise SourceError(Diagnostic(place, message, hint))


def _names_that_unify(grammar: Grammar) -> tuple[Rule, str, str] | None:
    """Finds a rule, a name in its body, and another name that has rules and unifies with it."""
    stems = {_stem(name) for name in grammar.categories if is_like_features(name)}
    names = (name for name in (*grammar.categories, *grammar.undefined) if _stem(name) in stems)
    bundles = {name: category.bundle for name in names if (category := parse_category(name))}
    defined: dict[str, Index[str]] = defaultdict(Index)
    for name, bundle in bundles.items():
        if name in grammar.categories:
            defined[_stem(name)].add(name, atoms_of(built(bundle, {})))
    first_uses = {name: rule for rule in reversed(grammar.rules) for name in rule.body if name in bundles}
    for used, bundle in bundles.items():
        if used in first_uses:
            for other in defined[_stem(used)].agreeing(atoms_of(built(bundle, {}))):
                if other != used and not unify(built(bundle, {}), built(bundles[other], {})):
                    return first_uses[used], used, other
    return None


def _stem(name: str) -> str:
    return re.split(r"[\[/]", name)[0]
