"""A weighted context-free grammar."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property, reduce
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve, field, fields_dict, frozen

from deduce.errors import DeduceError, Diagnostic, Place, SourceError, did_you_mean, require_type
from deduce.grammar.dialects import Dialect
from deduce.grammar.patterns import Pattern
from deduce.model.symbols import Word, name_text, rule_text
from deduce.model.weights import WIDE, negative_weight
from deduce.support.cache import digest, remembered, uncollected
from deduce.support.files import ENCODING_HINT, PathName, composed, locate, read_text, straightened, write_text
from deduce.support.graphs import reachable
from deduce.support.lazy import lazy

if TYPE_CHECKING:
    from deduce.grammar.language.expansion import Expansion
    from deduce.grammar.language.labels import Labeller
    from deduce.support.source import Source

USUAL_STARTS = ("ROOT", "TOP", "S")


@frozen
class Rule:
    """One alternative of one category. Its body holds categories (strings) and words."""

    category: str
    body: tuple[str | Word, ...]
    weight: Decimal
    place: Place | None = field(default=None, eq=False, repr=False)
    repeats: tuple[Decimal, ...] = field(default=(), eq=False, repr=False, kw_only=True)
    is_free: bool = field(default=False, eq=False, repr=False, kw_only=True)  # it weighs the semiring's one
    name: str | None = field(default=None, repr=False, kw_only=True)

    @property
    def written(self) -> tuple[Decimal, ...]:
        """The weight of each line that writes the rule. `repeats` has them until the rule is given a new weight."""
        return self.repeats if self.repeats and reduce(WIDE.add, self.repeats) == self.weight else (self.weight,)

    def __str__(self) -> str:
        return f"{rule_text(self.category, self.body)}{name_text(self.name)} [{self.weight}]"


class _RuleColumns(NamedTuple):
    categories: list[str]
    bodies: list[tuple[str | Word, ...]]
    weights: str
    places: list[list[Any]]  # a column for each field
    unusual: dict[int, Rule]  # by number: the rules that those do not describe

    @staticmethod
    def of(rules: Sequence[Rule]) -> "_RuleColumns":
        places = [rule.place or Place("", 0) for rule in rules]
        return _RuleColumns(
            [rule.category for rule in rules],
            [rule.body for rule in rules],
            " ".join([str(rule.weight) for rule in rules]),
            [list(map(attrgetter(name), places)) for name in fields_dict(Place)],
            {
                number: rule
                for number, rule in enumerate(rules)
                if rule.repeats or rule.is_free or rule.name or not rule.place
            },
        )

    def rules(self) -> tuple[Rule, ...]:
        weights = map(Decimal, self.weights.split())
        usual = map(Rule, self.categories, self.bodies, weights, map(Place, *self.places))
        return tuple([self.unusual.get(number, rule) for number, rule in enumerate(usual)])


def refuse_negative_weights(rules: Iterable[Rule]) -> None:
    """Guards whatever reads the weights as probabilities with no semiring to ask."""
    for rule in rules:
        if (least := min(rule.written)) < 0:
            message = negative_weight(least)
            raise SourceError(Diagnostic(rule.place, message)) if rule.place else DeduceError(message)


@frozen(slots=False, repr=False, eq=False)
class Grammar:
    """Rules, each once, in the order of their file. Equal grammars have the same rules, start and recipe.

    The rules are plain. Where the file has operators, patterns or features, `expansion` leads back to its own.
    """

    rules: tuple[Rule, ...]
    declared_start: str | None = None
    recipe: str | None = None  # the %induced line: how the grammar was made from a treebank
    dialect: Dialect | None = field(default=None, kw_only=True)  # of the file that it was read from
    notes: tuple[str, ...] = field(default=(), kw_only=True)  # the reader's warnings about that file
    expansion: "Expansion | None" = field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        require_type(self.rules, tuple | list, "rules (for a file use Grammar.load, and for text Grammar.from_string)")

    def __getstate__(self) -> dict[str, Any]:
        """Pickle would take several times as long over a million objects as over their columns."""
        if self.expansion:  # which refers to the rules themselves
            return vars(self)
        state = {name: value for name, value in vars(self).items() if name not in ("rules", "categories", "undefined")}
        return state if "_columns" in state else state | {"_columns": _RuleColumns.of(self.rules)}

    if not TYPE_CHECKING:  # or every name would pass for an attribute

        def __getattr__(self, name):
            """A grammar from the cache makes its rules when they are first read. A parse seldom reads them."""
            if name != "rules" or (columns := vars(self).get("_columns")) is None:
                raise AttributeError(f"'Grammar' object has no attribute {name!r}")
            with uncollected():
                return vars(self).setdefault(name, columns.rules())

    # These modules build this one's classes, so each is imported where it is used.

    @staticmethod
    def load(
        path: PathName, *, encoding: str = "utf-8", lexicon: PathName | None = None, dialect: str | None = None
    ) -> "Grammar":
        """Read a grammar file, or the shipped grammar with this bare name. `lexicon` is a second file, of words."""
        require_type(dialect, str | None, "a dialect's name")
        text = read_text(found := locate(path, ".pcfg"), encoding)
        words = None if lexicon is None else read_text(lexicon, encoding)
        included = _included(text, str(path), found, encoding)
        parts = (part for source in included for part in (source.file, source.text))
        key = digest(text, str(path), repr(words), str(lexicon), dialect or "", *parts)

        def read() -> Grammar:
            from deduce.grammar.reader import read_grammar
            from deduce.support.source import Source

            second = None if words is None else Source(words, str(lexicon), ENCODING_HINT)
            grammar = read_grammar(
                Source(text, str(path), ENCODING_HINT), Dialect.named(dialect or ""), second, included
            )
            grammar.__dict__["digest"] = key  # quicker than from the rules
            _ = grammar.patterns, grammar.guesses, grammar.first_category, grammar.start  # for the cache to hold
            return grammar

        return remembered(("grammar", key), read)

    @staticmethod
    def from_string(
        text: str, *, file: str = "<grammar>", lexicon: str | None = None, dialect: str | None = None
    ) -> "Grammar":
        """Read a grammar, and the text of its lexicon if it has one. `file` is its path, for messages and includes."""
        from deduce.grammar.reader import read_grammar
        from deduce.support.source import Source

        require_type(text, str, "the text of a grammar")
        require_type(lexicon, str | None, "the text of a lexicon")
        require_type(dialect, str | None, "a dialect's name")
        words = None if lexicon is None else Source(lexicon, "<lexicon>", ENCODING_HINT)
        included = _included(text, file, Path(file), "utf-8")
        return read_grammar(Source(text, file, ENCODING_HINT), Dialect.named(dialect or ""), words, included)

    @staticmethod
    def from_nltk(grammar: Any) -> "Grammar":
        """From an nltk.PCFG or nltk.CFG."""
        from deduce.grammar.nltk_bridge import from_nltk

        return from_nltk(grammar)

    def to_nltk(self) -> Any:
        """As an nltk.PCFG, or an nltk.CFG if it is plain."""
        from deduce.grammar.nltk_bridge import to_nltk

        return to_nltk(self)

    def save(self, path: PathName) -> None:
        """Write canonical .pcfg. An existing file is replaced only once the new one is complete."""
        from deduce.grammar.writer import write_grammar

        write_text(path, write_grammar(self))

    def to_cnf(self) -> "Grammar":
        """In Chomsky normal form, with the same inside probability for every sentence."""
        from deduce.grammar.cnf import chomsky_normal_form

        return chomsky_normal_form(self)

    def expanded(self) -> "Grammar":
        """The plain rules that operators and features stand for, as a grammar of their own."""
        if self.expansion is None:
            return self
        rules = tuple(evolve(rule, is_free=False) for rule in self.rules)
        return evolve(self, rules=rules, dialect=self.dialect and evolve(self.dialect, features=None), expansion=None)

    @property
    def outline(self) -> "Grammar":
        """A plain rule for each written one, with its symbols in a row and no features. Reports speak of these."""
        return self.expansion.outline if self.expansion else self

    @property
    def has_features(self) -> bool:
        return self.expansion is not None and self.expansion.written.has_features

    @lazy
    def has_names(self) -> bool:
        return any(rule.name for rule in self.outline.rules)

    @property
    def labeller(self) -> "Labeller | None":
        return self.expansion.labeller if self.expansion else None

    @cached_property
    def digest(self) -> str:
        """Of all that a parser reads from the grammar or says about it."""
        places = [rule.place and (rule.place.file, rule.place.line) for rule in self.rules]
        bodies = [[s if isinstance(s, str) else (s.text,) for s in rule.body] for rule in self.rules]
        rest = [(rule.category, *map(str, rule.written)) for rule in self.rules], self.dialect, self.notes
        written = (self.outline.digest, *map(str, self.expansion.written.rules)) if self.expansion else ()
        return digest(repr((places, bodies, rest)), *written)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is a CFG with no weights."""
        return (self.dialect is None or self.dialect.notation == "plain") and all(r.weight == 1 for r in self.rules)

    @cached_property
    def sums(self) -> dict[str, Decimal]:
        """The total weight of each category's rules."""
        return {name: reduce(WIDE.add, (rule.weight for rule in rules)) for name, rules in self.categories.items()}

    @cached_property
    def categories(self) -> dict[str, list[Rule]]:
        """The rules of each category that has some."""
        rules = defaultdict(list)
        for rule in self.rules:
            rules[rule.category].append(rule)
        return dict(rules)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(s.text for rule in self.outline.rules for s in rule.body if type(s) is Word)

    @cached_property
    def patterns(self) -> tuple[Pattern, ...]:
        return tuple(pattern for pattern in self._all_patterns if not pattern.is_guess)

    @lazy
    def guesses(self) -> tuple[Pattern, ...]:
        """The patterns that match only tokens that the grammar does not know."""
        return tuple(pattern for pattern in self._all_patterns if pattern.is_guess)

    @lazy
    def _all_patterns(self) -> list[Pattern]:
        return list(dict.fromkeys(s for rule in self.outline.rules for s in rule.body if type(s) is Pattern))

    def knows(self, token: str) -> bool:
        """Whether the token is one of the words, or a pattern matches it."""
        return token in self.words or any(pattern.matches(token) for pattern in self.patterns)

    @cached_property
    def undefined(self) -> dict[str, Rule]:
        """Each category that is used but has no rules, with the first rule that uses it."""
        first_use: dict[str, Rule] = {}
        for rule in self.rules:
            for symbol in rule.body:
                if isinstance(symbol, str) and symbol not in self.categories:
                    first_use.setdefault(symbol, rule)
        return first_use

    @lazy
    def first_category(self) -> str:
        if not self.rules:
            raise DeduceError("the grammar has no rules")
        return self.rules[0].category

    @cached_property
    def start(self) -> str:
        """The declared start symbol, else the first category, unless that is cut off from ROOT, TOP or S."""
        if self.declared_start is not None:
            return self.declared_start
        first = self.first_category
        if first in ("ROOT", "TOP"):
            return first
        below = reachable([first], self.children)
        return next((c for c in USUAL_STARTS if c in self.categories and c not in below), first)

    def starting_at(self, category: str) -> "Grammar":
        if self.expansion:
            from deduce.grammar.language.reading import starting_at

            return starting_at(self, composed(category))
        if composed(category) not in self.categories:
            hint = did_you_mean(category, self.categories) or f"the grammar's own is {self.start}"
            raise DeduceError(f"the start symbol {category} has no rules; {hint}")
        return evolve(self, declared_start=composed(category))

    def normalized(self) -> "Grammar":
        """The same rules, with each category's weights scaled to sum to 1."""
        refuse_negative_weights(self.rules)
        if self.expansion:
            from deduce.grammar.language import expansion, weighting

            return expansion.expanded(weighting.normalized(self.expansion.written), self)
        scaled = (evolve(r, weight=WIDE.divide(r.weight, self.sums[r.category] or 1)) for r in self.rules)
        return evolve(self, rules=tuple(scaled))

    def spelling(self, token: str) -> str:
        """The grammar's word for a token that differs from it only in the curl of its quotes; else the token."""
        return token if self.knows(token) else self._straightened_words.get(straightened(token), token)

    @cached_property
    def _straightened_words(self) -> dict[str, str]:
        return {straightened(word): word for word in sorted(self.words, reverse=True)}

    def children(self, category: str) -> list[str]:
        """Lists the categories in the bodies of this one's rules."""
        return [s for rule in self.categories.get(category, ()) for s in rule.body if isinstance(s, str)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grammar) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def _content(self) -> tuple[object, ...]:
        rules = self.expansion.written.rules if self.expansion else self.rules
        return rules, self.start if self.rules else self.declared_start, self.recipe

    def __repr__(self) -> str:
        return f"<Grammar of {len(self.outline.rules)} rules, starting at {self.start}>"


def _included(text: str, file: str, path: Path, encoding: str) -> "list[Source]":
    if not re.search(r"%\s*include", text):  # which spares a grammar in the cache the import of its reader
        return []
    from deduce.grammar.language.includes import included_by

    return included_by(text, file, path, encoding)
