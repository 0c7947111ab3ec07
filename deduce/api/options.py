"""A parser's options. The keywords of `Parser`, the flags and the keys of a config file are all these."""

from collections.abc import Callable, Collection, Mapping
from numbers import Number
from os import PathLike
from typing import Any

from attrs import field, fields_dict, frozen

from deduce.errors import DeduceError, unknown_choice
from deduce.rules.facts import Facts
from deduce.rules.rule_file import Rules
from deduce.search.policy import OwnPriority
from deduce.search.priorities import PRIORITIES
from deduce.semirings import SEMIRINGS, Semiring
from deduce.support.files import PathName
from deduce.support.limits import MAX_ITEMS, MAX_MEMORY, MAX_WORDS
from deduce.support.plugins import is_plugin

ENGINES = ("auto", "python", "native")
SCHEDULES = ("auto", "sweep", "agenda")
WIDTHS = ("overparse", "beam", "beam_delta", "span_beam", "prune")  # of a search
LIMITS = ("max_items", "max_memory", "max_words", "timeout")  # on one sentence
FALLBACKS = ("pieces",)
DECODERS = ("best", "max-recall", "max-rule")
_MOST_ITEMS = 200_000_000  # the compiled agenda numbers items in 28 bits

_Validator = Callable[[Any, Any, Any], None]


def _must_be(description: str, holds: Callable[[Any], bool]) -> _Validator:
    def validate(_options: Any, option: Any, value: Any) -> None:
        if not (value is None and option.default is None) and not holds(value):
            raise DeduceError(f"{option.name.replace('_', '-')} must be {description}, not {value!r}")

    return validate


def _one_of(choices: Collection[str], is_own: Callable[[Any], bool] = lambda _: False) -> _Validator:
    def validate(_options: Any, option: Any, value: Any) -> None:
        if not (value is None and option.default is None) and not is_own(value) and value not in list(choices):
            raise unknown_choice(option.name, str(value), [*choices, *["FILE.py:NAME"] * is_own("FILE.py:NAME")])

    return validate


def _count(most: int) -> _Validator:
    return _must_be(f"a whole number from 1 to {most:,}", lambda value: type(value) is int and 0 < value <= most)


def _number_from(least: int) -> _Validator:
    return _must_be(f"a number, {least} or more", lambda value: type(value) in (int, float) and value >= least)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike)


def _is_rules(value: Any) -> bool:
    return _is_path(value) or isinstance(value, Rules)


def _is_facts(value: Any) -> bool:
    return _is_path(value) or isinstance(value, Facts)


def _is_params(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return False
    return all(
        isinstance(name, str) and isinstance(own, int | str | Number) and not isinstance(own, bool)
        for name, own in value.items()
    )


_PARAMS = _must_be('numbers by name, as in {"width": 12}', _is_params)
_TEXT = _must_be("a string", lambda value: isinstance(value, str))
_SWITCH = _must_be("true or false", lambda value: isinstance(value, bool))
_PATHS = _must_be("a list of paths", lambda value: isinstance(value, list | tuple) and all(map(_is_facts, value)))


@frozen(kw_only=True)
class Options:
    semiring: str | Semiring[Any] = field(
        default="viterbi", validator=_one_of(SEMIRINGS, lambda value: isinstance(value, Semiring) or is_plugin(value))
    )
    rules: PathName | Rules = field(default="cky", validator=_must_be("a name or a path, or a Rules", _is_rules))
    facts: Collection[PathName | Facts] = field(default=(), validator=_PATHS)
    params: Mapping[str, Any] = field(factory=dict, validator=_PARAMS, hash=False)
    engine: str = field(default="auto", validator=_one_of(ENGINES))
    schedule: str = field(default="auto", validator=_one_of(SCHEDULES))
    start: str | None = field(default=None, validator=_TEXT)
    normalize: bool = field(default=False, validator=_SWITCH)
    unk: str | None = field(default=None, validator=_TEXT)
    tagged: bool = field(default=False, validator=_SWITCH)

    priority: str | OwnPriority | None = field(
        default=None, validator=_one_of(PRIORITIES, lambda value: callable(value) or is_plugin(value))
    )
    overparse: float | None = field(default=None, validator=_number_from(1))
    beam: int | None = field(default=None, validator=_count(10**18))
    beam_delta: float | None = field(default=None, validator=_number_from(0))
    span_beam: float | None = field(default=None, validator=_number_from(0))
    prune: float | None = field(default=None, validator=_number_from(0))
    widen: bool = field(default=False, validator=_SWITCH)

    kbest: int | None = field(default=None, validator=_count(10**9))
    marginals: bool = field(default=False, validator=_SWITCH)
    rule_counts: bool = field(default=False, validator=_SWITCH)
    fact_counts: bool = field(default=False, validator=_SWITCH)
    entropy: bool = field(default=False, validator=_SWITCH)
    decode: str = field(default="best", validator=_one_of(DECODERS))
    fallback: str | None = field(default=None, validator=_one_of(FALLBACKS))
    samples: int | None = field(default=None, validator=_count(10**9))
    seed: int | None = field(default=None, validator=_must_be("a whole number", lambda value: type(value) is int))
    query: str | None = field(default=None, validator=_TEXT)

    max_items: int = field(default=MAX_ITEMS, validator=_count(_MOST_ITEMS))
    max_memory: int = field(default=MAX_MEMORY, validator=_count(10**7))
    max_words: int = field(default=MAX_WORDS, validator=_count(10**9))
    timeout: float | None = field(default=None, validator=_number_from(0))
    jobs: int = field(default=1, validator=_count(1024))

    @property
    def rules_name(self) -> str:
        """What messages call the rules."""
        return self.rules.file if isinstance(self.rules, Rules) else str(self.rules)

    @property
    def reads_forest(self) -> bool:
        """Whether a result has anything that depends on more parses than the best."""
        counts = self.marginals or self.rule_counts or self.fact_counts or self.entropy
        return bool(counts or self.kbest or self.samples or self.decode != "best")

    @staticmethod
    def of(keywords: dict[str, Any]) -> "Options":
        for name in keywords:
            if name not in fields_dict(Options):
                raise unknown_choice("option", name, fields_dict(Options))
        return Options(**keywords)
