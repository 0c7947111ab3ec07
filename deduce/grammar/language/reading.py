"""Reads a grammar in the whole language, from its file and those that it includes."""

from collections.abc import Iterable, Sequence
from itertools import count

from attrs import evolve

from deduce.errors import DeduceError, Diagnostic, Place, SourceError, did_you_mean
from deduce.grammar.detection import detect_notation
from deduce.grammar.dialects import Dialect
from deduce.grammar.draft import WEIGHT_HINT
from deduce.grammar.language.expansion import expanded
from deduce.grammar.language.parsing import Alternative, FileParser, parse_category
from deduce.grammar.language.scanning import Scanner, declares_features, heads_of, signs_in
from deduce.grammar.language.syntax import Bundle, Category, Group, Item, WrittenGrammar, WrittenRule, has_meaning
from deduce.grammar.model import Grammar, Rule
from deduce.grammar.patterns import Pattern
from deduce.model.symbols import Word
from deduce.model.weights import ONE, WIDE
from deduce.support.source import Source


def read_language(files: Sequence[tuple[Source, Dialect]], others: Sequence[Grammar]) -> Grammar:
    """Reads the main file, which is the first, and the rest. `others` were read in dialects that have only words."""
    tags = {category for other in others for category in other.categories}
    names = tags.union(*(heads_of(source, has_features=False) for source, _ in files))
    has_features = files[0][1].features != "no-features" and any(
        declares_features(source, dialect) or signs_in(source, names, is_quoted=True).features
        for source, dialect in files
    )
    if has_features:
        names = {_category(tag, True).name for tag in tags}.union(*(heads_of(s, has_features=True) for s, _ in files))
    scanner, numbers = Scanner(names), count()
    parsers, dialects, notes = [], [], [note for other in others for note in other.notes]
    for source, dialect in files:
        if dialect.words == "bare":
            raise DeduceError(f"{source.file}: features and %include need quoted words, but the dialect is bare")
        if dialect.notation is None:
            verdict = detect_notation(scanner.without_signs(source), names)
            dialect, notes = evolve(dialect, notation=verdict.notation), [*notes, *verdict.notes]
        dialects.append(evolve(dialect, words="quoted", features="features" if has_features else None))
        parsers.append(FileParser(source, dialects[-1], scanner.masked(source), numbers))
        parsers[-1].parse()
    alternatives = [alternative for parser in parsers for alternative in parser.alternatives]
    alternatives += [a for other in others for a in _alternatives_of(other, names - tags, has_features)]
    if not alternatives:
        raise DeduceError(f"{files[0][0].file}: the grammar has no rules; write one such as S -> 'hello' [1]")
    is_weighted = any(parser.has_weights for parser in parsers) or not all(other.is_plain for other in others)
    start = _start(next((p.starts for p in parsers if p.starts or p.alternatives), []), alternatives, has_features)
    written = WrittenGrammar(_merged(alternatives), start, is_weighted, has_features)
    dialect = dialects[0]
    if dialect.notation in ("pcfg", "plain"):
        dialect = evolve(dialect, notation="pcfg" if is_weighted else "plain")
    recipe = next((" ".join(parser.recipes) for parser in parsers if parser.recipes), None)
    grammar = expanded(written, Grammar((), None, recipe, dialect=dialect, notes=tuple(notes)))
    return grammar.outline if _is_plain(written) else grammar


def _is_plain(written: WrittenGrammar) -> bool:
    """Tells whether plain rules can say all. They cannot hold two rules that differ only in their names."""
    items = (item for rule in written.rules for item in rule.body)
    if written.has_features or any(isinstance(i, Group) or (isinstance(i, Pattern) and not i.is_guess) for i in items):
        return False
    return len({(rule.head, rule.body) for rule in written.rules}) == len(written.rules)


def starting_at(grammar: Grammar, text: str) -> Grammar:
    """Gives a grammar with operators or features another start symbol, which may have features too."""
    written, outline = as_written(grammar), grammar.outline
    if text == grammar.start and written.start:
        return grammar
    start = _category(text, written.has_features)
    outline.starting_at(start.name)  # which refuses a name with no rules
    return expanded(evolve(written, start=start), grammar)


def as_written(grammar: Grammar) -> WrittenGrammar:
    """Gives any grammar's rules in the terms of the whole language."""
    if grammar.expansion:
        return grammar.expansion.written
    rules = tuple(
        WrittenRule(Category(r.category), _body(r, set(), False), r.weight, r.place, name=r.name) for r in grammar.rules
    )
    return WrittenGrammar(rules, Category(grammar.start), not grammar.is_plain, has_features=False)


def _category(name: str, has_features: bool) -> Category:
    return (has_features and ("[" in name or "/" in name) and parse_category(name)) or Category(name)


def _body(rule: Rule, categories: set[str], has_features: bool) -> tuple[Item, ...]:
    """Gives a plain rule's body. Its words are taken for categories if they are among these."""
    names = (s.text if isinstance(s, Word) and s.text in categories else s for s in rule.body)
    return tuple(_category(symbol, has_features) if isinstance(symbol, str) else symbol for symbol in names)


def _alternatives_of(grammar: Grammar, elsewhere: set[str], has_features: bool) -> Iterable[Alternative]:
    """Converts a plain grammar's rules. Where its words are bare, one that has rules `elsewhere` is a category."""
    is_bare = grammar.dialect is not None and grammar.dialect.words == "bare"
    for rule in grammar.rules:
        head, body = _category(rule.category, has_features), _body(rule, elsewhere if is_bare else set(), has_features)
        for weight in [None] if grammar.is_plain else rule.written:
            yield Alternative(head, body, weight, rule.place or Place("", 1), rule.name)


def _merged(alternatives: list[Alternative]) -> tuple[WrittenRule, ...]:
    """Makes one rule of each that is written twice, under the same name or none."""
    weighted = {a.head.name for a in alternatives if a.weight is not None}
    message = "this rule has no weight, but other rules for {} have one"
    lacking = [a for a in alternatives if a.weight is None and a.head.name in weighted]
    if lacking:
        raise SourceError(*(Diagnostic(a.place, message.format(a.head.name), WEIGHT_HINT) for a in lacking[:10]))
    rules: dict[object, WrittenRule] = {}
    for head, body, weight, place, name in alternatives:
        rule = WrittenRule(head, body, ONE if weight is None else weight, place, name=name)
        if (earlier := rules.setdefault((head, body, name), rule)) is not rule and weight is not None:
            repeats = *(earlier.repeats or [earlier.weight]), weight
            rules[head, body, name] = evolve(earlier, weight=WIDE.add(earlier.weight, weight), repeats=repeats)
    return tuple(rules.values())


def _start(
    declared: list[tuple[Category, Place]], alternatives: list[Alternative], has_features: bool
) -> Category | None:
    """Chooses the start symbol. As in NLTK, with features it is by default the first rule's head, features and all."""
    heads = {alternative.head.name for alternative in alternatives}
    for start, place in declared:
        if start.name not in heads:
            hint = did_you_mean(start.name, heads)
            raise SourceError(Diagnostic(place, f"the start symbol {start.name} has no rules", hint))
        if start != declared[0][0]:
            raise SourceError(
                Diagnostic(place, f"the start symbol is already {declared[0][0]}", "keep one %start line")
            )
    if declared or not has_features:
        return declared[0][0] if declared else None
    head = alternatives[0].head  # its meaning is what the rule computes, and no demand on a sentence
    return evolve(head, bundle=Bundle(tuple(pair for pair in head.bundle.features if not has_meaning(pair[1]))))
