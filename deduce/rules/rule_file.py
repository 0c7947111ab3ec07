"""A rule file, held in memory with all that it includes."""

import os
import re
from collections.abc import Mapping
from typing import Self

from attrs import evolve, field, frozen

from deduce.errors import DeduceError, Diagnostic, Place, SourceError, did_you_mean, require_type
from deduce.rules.syntax import Program
from deduce.support.files import PathName, locate, read_text, shipped, tidied

# Found with no parser, since a plan that is on disk needs none of the front end.
_INCLUDE = re.compile(r"""[^\S\n]*%include[^\S\n]*("[^"\n]*"|'[^'\n]*'|[“”„][^\n]*?[”“])""")
_LIKE_RULES = re.compile(r"\n|\+=|\)\s*\.$|^\s*%")
_DEEPEST_INCLUDE = 100


@frozen(cache_hash=True)
class Rules:
    """A rule file as it was written, before any planning. It may stand wherever the option `rules` takes a path."""

    text: str = field(repr=False)
    file: str
    links: tuple[str, ...] = field(default=(), repr=False)  # the file that each of its %include lines names
    # Every file that it includes, directly or not. Each is here once, after those that it includes itself.
    included: tuple["Rules", ...] = field(default=(), repr=False)
    params: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # values that replace the defaults

    @staticmethod
    def of(rules: "PathName | Rules", params: Mapping[str, object] | None = None) -> "Rules":
        """Gives what the options `rules` and `params` name. Nothing is checked, since the plan may be on disk."""
        if not isinstance(rules, Rules):
            rules = Rules.unchecked(read_text(locate_rules(rules)), str(rules))
        values = dict(rules.params) | {name: str(value) for name, value in (params or {}).items()}
        return evolve(rules, params=tuple(sorted(values.items()))) if values else rules

    @classmethod
    def unchecked(cls, text: str, file: str) -> Self:
        """Reads the files that a text includes."""
        found: dict[str, Rules] = {}
        links = _links(text, file, {_identity(file): file}, found)
        return cls(text, file, links, tuple(found.values()))

    @classmethod
    def load(cls, path: PathName) -> Self:
        """Reads a file, or a shipped system by its bare name. Only its syntax is checked."""
        return cls.from_string(read_text(locate_rules(path)), str(path))

    @classmethod
    def from_string(cls, text: str, file: str = "<rules>") -> Self:
        require_type(text, str, "the text of a rule file")
        rules = cls.unchecked(text, file)
        rules.program()
        return rules

    @property
    def content(self) -> tuple[str, ...]:
        """All that decides what the rules mean."""
        return (*(own.text for own in (*self.included, self)), *map("=".join, self.params))

    def latex(self) -> str:
        """One display for each rule. It needs no package."""
        from deduce.pictures.inference import rules_latex

        return rules_latex(self.program())

    def _repr_html_(self) -> str:
        from deduce.pictures.inference import rules_html

        return rules_html(self.program())

    def program(self) -> Program:
        """Gives the rules of all the files, as they are written but for the values of the parameters."""
        from deduce.rules.includes import merged_program  # a plan that is on disk needs none of the front end

        return merged_program(self)

    def __str__(self) -> str:
        return self.text


def locate_rules(name: PathName) -> PathName:
    if isinstance(name, str) and _LIKE_RULES.search(name) and not os.path.exists(name):
        raise DeduceError("this is the text of some rules, but a name or a path is wanted; use Rules.from_string(text)")
    return locate(name, ".rules")


def _identity(file: str) -> str:
    return file if "." not in file and file in shipped(".rules") else os.path.realpath(file)


def _links(text: str, file: str, chain: dict[str, str], found: dict[str, Rules]) -> tuple[str, ...]:
    """Adds the files that a text includes to those found. The chain has the files that have led here."""
    links = []
    for number, line in enumerate(tidied(text).split("\n") if "%include" in text else (), 1):
        if not (include := _INCLUDE.match(line)):
            continue
        place = Place(file, number, include.start(1) + 1, len(include[1]), line)
        target = _target(include[1][1:-1], file, place)
        if (identity := _identity(target)) in chain:
            cycle = " → ".join([*list(chain.values())[list(chain).index(identity) :], target])
            raise SourceError(Diagnostic(place, f"the includes form a cycle: {cycle}", "remove this one"))
        if len(chain) > _DEEPEST_INCLUDE:
            raise SourceError(Diagnostic(place, f"includes may be nested at most {_DEEPEST_INCLUDE} deep"))
        if identity not in found:
            try:
                own = read_text(locate(target, ".rules"))
            except DeduceError as error:
                raise SourceError(Diagnostic(place, str(error))) from None
            found[identity] = Rules(own, target, _links(own, target, chain | {identity: target}, found))
        links.append(found[identity].file)
    return tuple(links)


def _target(name: str, file: str, place: Place) -> str:
    """A shipped system's bare name always means it. Any other is a path from the folder of the including file."""
    ours, folder = shipped(".rules"), os.path.dirname(file)
    if name in ours:
        return name
    if os.path.isfile(path := os.path.join(folder, name)):
        return path
    neighbours = next(os.walk(folder or "."), ("", [], []))[2]
    hint = did_you_mean(name, [*ours, *neighbours]) or "name a shipped system, or a path from this file's folder"
    cause = "it is not a file" if os.path.exists(path) else "no such file"
    raise SourceError(Diagnostic(place, f"cannot include {path}: {cause}", hint))
