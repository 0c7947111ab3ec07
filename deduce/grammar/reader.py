"""Reads a grammar in any dialect: has it and its lexicon parsed, and gives the tokens their meanings."""

from collections.abc import Sequence, Set
from decimal import Decimal
from functools import reduce

from attrs import evolve
from lark import Token

from deduce.errors import DeduceError, Diagnostic, SourceError, did_you_mean
from deduce.grammar import berkeley, foreign
from deduce.grammar.dialects import NOTATIONS, Dialect
from deduce.grammar.doubts import settle_self_rules
from deduce.grammar.draft import WEIGHT_HINT, Draft, Reading, weight_in
from deduce.grammar.escapes import unescape_name, unescape_word
from deduce.grammar.formats import FORMATS, read_rules, without_dialect_line
from deduce.grammar.language import scanning
from deduce.grammar.lexicons import read_lexicon
from deduce.grammar.model import Grammar, Rule
from deduce.grammar.slips import refuse_stray_weights, slip_notes
from deduce.model.symbols import Word
from deduce.model.weights import ONE, WIDE
from deduce.support.cache import uncollected
from deduce.support.source import Source

_Rules = dict[tuple[str, tuple[str | Word, ...]], Rule]


def read_grammar(
    source: Source, dialect: Dialect, lexicon: Source | None = None, included: Sequence[Source] = ()
) -> Grammar:
    """Reads a grammar's file. `included` are the files that it includes, directly or not."""
    source, declared = without_dialect_line(source)
    dialect = dialect.over(declared)
    with uncollected():
        try:
            grammar = _read(source, dialect, lexicon, included)
            if dialect.notation is None and dialect.words is None:
                foreign.refuse_misreading(grammar, source)
        except SourceError as error:
            raise foreign.blaming_notation(error, source) from None
        if dialect.features is None and _could_have_features(grammar):
            from deduce.grammar.language.lookalikes import refuse_names_that_unify

            return evolve(grammar, notes=(*grammar.notes, *refuse_names_that_unify(grammar.outline, source)))
        return grammar


def _could_have_features(grammar: Grammar) -> bool:
    """Tells whether a grammar that was read without features is in a dialect that has them, and has such names."""
    dialect = grammar.dialect or Dialect()
    if (
        grammar.has_features
        or dialect.words == "bare"
        or dialect.notation in FORMATS
        or dialect.escapes == "nltk-names"
    ):
        return False
    return any(map(scanning.is_like_features, grammar.outline.categories))


def _read(source: Source, dialect: Dialect, lexicon: Source | None, included: Sequence[Source]) -> Grammar:
    words = None if lexicon is None else read_lexicon(lexicon, source, dialect)
    if lexicon is not None and words is None:
        return _read_language(source, dialect, None, [*included, lexicon])
    if words:
        dialect = evolve(dialect, lexicon=words.dialect.lexicon)
        if words.dialect.notation == "berkeley" and berkeley.has_its_rules(source):
            dialect = dialect.over(Dialect("berkeley"))
    tags = words.draft.heads() if words else set()
    if (reading := read_rules(source, dialect, tags)) is None:
        return _read_language(source, dialect, words, included)
    return _grammar_of(reading, words)


def _grammar_of(reading: Reading, words: Reading | None) -> Grammar:
    draft, dialect, notes = reading
    if words and dialect.notation == "berkeley":
        berkeley.keep_unary_rules_apart(draft, words.draft)
    if not draft.alternatives:
        raise DeduceError(f"{draft.source.file}: the grammar has no rules; write one such as S -> 'hello' [1]")
    heads, rules = draft.heads() | (words.draft.heads() if words else set()), _Rules()
    if dialect.words == "bare":
        notes += tuple(settle_self_rules(draft, dialect.self_rules))
    refuse_stray_weights(draft, dialect, heads)
    spellings = _add_rules(draft, dialect, heads, rules)
    if words:
        refuse_stray_weights(words.draft, words.dialect, heads)
        _add_rules(words.draft, words.dialect, heads, rules)
        notes += words.notes
    if dialect.notation in ("pcfg", "plain"):
        is_weighted = any(alternative.weight for alternative in draft.alternatives)
        dialect = evolve(dialect, notation="pcfg" if is_weighted else "plain")
    start = _declared_start(draft, heads)
    return Grammar(
        tuple(rules.values()),
        None if start is None else unescape_name(start, dialect.escapes),
        unescape_name(" ".join(draft.recipes), dialect.escapes) or None,
        dialect=dialect,
        notes=(*notes, *slip_notes(draft, dialect, heads, spellings)),
    )


def _read_language(source: Source, dialect: Dialect, words: Reading | None, included: Sequence[Source]) -> Grammar:
    """Reads a grammar with operators, patterns, features or includes. Files in columns or with bare words have none."""
    from deduce.grammar.language.reading import read_language

    files, others = [(source, dialect)], []
    for file in included:
        part, own = without_dialect_line(file)
        inherited = Dialect(weights=own.weights or dialect.weights)
        if own.words == "bare" or not scanning.has_arrows(part):
            others.append(read_grammar(file, inherited))
        else:
            files.append((part, own.over(inherited)))
    if words:
        _add_rules(words.draft, words.dialect, words.draft.heads(), rules := _Rules())
        notation = "tabs" if any(entry.weight for entry in words.draft.alternatives) else "plain"
        others.append(Grammar(tuple(rules.values()), dialect=Dialect(notation)))
    return read_language(files, others)


def _add_rules(draft: Draft, dialect: Dialect, heads: Set[str], rules: _Rules) -> list[Token]:
    """Returns the first use of each different symbol."""
    _check_weights_are_all_or_none(draft, dialect)
    source = draft.source
    # Each spelling is interpreted once, and all its uses share the result.
    meanings: dict[tuple[str, str], str | Word | None] = {}
    spellings = []
    weights: dict[str, Decimal] = {}
    repeats: dict[tuple[str, tuple[str | Word, ...]], list[Decimal]] = {}
    for head, tokens, written, mark in draft.alternatives:
        category = unescape_name(source.checked(head), dialect.escapes)
        body = []
        for token in tokens:
            if (key := (token.type, token.value)) not in meanings:
                meanings[key] = _symbol(token, heads, dialect, source)
                spellings.append(token)
            if (symbol := meanings[key]) is not None:
                body.append(symbol)
        if written is None:
            weight = ONE
        elif (known := weights.get(written.value)) is None:
            weight = weights[written.value] = weight_in(written, source, dialect)
        else:
            weight = known
        rule = Rule(
            category, tuple(body), weight, source.place(written if written is not None and weight < 0 else mark)
        )
        if (earlier := rules.setdefault((category, rule.body), rule)) is not rule and written is not None:
            repeats.setdefault((category, rule.body), list(earlier.written)).append(weight)
            rules[category, rule.body] = rule if weight < 0 else earlier
    for same, each in repeats.items():
        rules[same] = evolve(rules[same], weight=reduce(WIDE.add, each), repeats=tuple(each))
    return spellings


def _symbol(token: Token, heads: Set[str], dialect: Dialect, source: Source) -> str | Word | None:
    """The category or word that a token names, or None for the empty string."""
    text = source.checked(token)
    if token.type == "LEXEME":
        return Word(text)
    if token.type == "WORD":
        return Word(unescape_word(text[1:-1], dialect.escapes)) if len(text) > 2 else None
    if text == "ε" and text not in heads:
        return None
    name = unescape_name(text, dialect.escapes)
    return Word(name) if dialect.words == "bare" and text not in heads else name


def _check_weights_are_all_or_none(draft: Draft, dialect: Dialect) -> None:
    unweighted = [alternative for alternative in draft.alternatives if alternative.weight is None]
    weighted = {a.head.value for a in draft.alternatives if a.weight is not None} if unweighted else set()
    hint = WEIGHT_HINT if dialect.notation in ("pcfg", "plain") else f"as in {NOTATIONS[str(dialect.notation)]}"
    diagnostics = [
        Diagnostic(draft.source.place(mark), f"this rule has no weight, but other rules for {head} have one", hint)
        for head, _, _, mark in unweighted
        if head.value in weighted
    ]
    if diagnostics:
        raise SourceError(*diagnostics[:10])
    if len(unweighted) == len(draft.alternatives) and dialect.notation not in ("pcfg", "plain"):
        raise draft.source.error(unweighted[0].mark, f"no rule has a weight in the {dialect.notation} dialect", hint)


def _declared_start(draft: Draft, heads: Set[str]) -> str | None:
    start = None
    for name in draft.starts:
        if draft.source.checked(name) not in heads:
            raise draft.source.error(name, f"the start symbol {name} has no rules", did_you_mean(name, heads))
        if start not in (None, name):
            raise draft.source.error(name, f"the start symbol is already {start}", "keep one %start line")
        start = str(name)
    return start
