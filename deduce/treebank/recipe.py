"""What is done to a treebank's trees before counting, and the `%induced` line that records it.

Grammar files hold these lines, so version v1 must keep its meaning: that of this module, of annotation.py and of
word_classes.py. A change to how any of them names a category or a class needs a new version.
"""

import re
from typing import Any

from attrs import asdict, fields_dict, frozen

from deduce.errors import DeduceError, unknown_choice

VERSION = "v1"
_COUNTS = ("markov", "unknown", "split_merge", "seed")
_LARGEST_COUNT = 999_999_999
_MOST_ROUNDS = 6  # of split-merge. Each takes about four times the memory of the last
_WITH_SPLIT_MERGE: dict[str, Any] = {"strip": True, "unknown": 1, "smooth": True, "seed": 0}
PRESETS: dict[str, dict[str, Any]] = {
    "parsing": {
        "strip": True,
        "parent": True,
        "split_tags": True,
        "mark_unary": True,
        "english": True,
        "markov": 1,
        "unknown": 1,
        "smooth": True,
    }
}


@frozen(kw_only=True)
class Recipe:
    """The options of `deduce induce`."""

    strip: bool = False
    parent: bool = False
    split_tags: bool = False
    mark_unary: bool = False
    english: bool = False
    markov: int | None = None
    unknown: int | None = None
    smooth: bool = False
    split_merge: int | None = None
    seed: int | None = None

    @staticmethod
    def of(preset: str | None = None, **options: Any) -> "Recipe":
        """A preset's options, overridden by those that are given and not None."""
        if preset is not None and preset not in PRESETS:
            raise unknown_choice("preset", preset, PRESETS)
        given = {name: value for name, value in options.items() if value is not None}
        for name, value in given.items():
            if name not in fields_dict(Recipe):
                raise unknown_choice("option", name, fields_dict(Recipe))
            flag, most = name.replace("_", "-"), _MOST_ROUNDS if name == "split_merge" else _LARGEST_COUNT
            if name in _COUNTS and not (type(value) is int and 0 <= value <= most):
                raise DeduceError(f"{flag} must be a whole number from 0 to {most:,}, not {value!r}")
            if name not in _COUNTS and not isinstance(value, bool):
                raise DeduceError(f"{flag} must be true or false, not {value!r}")
        chosen = PRESETS.get(preset or "", {}) | given
        if "split_merge" in chosen:
            # The English marks need pieces that know which marks they must earn.
            pieces: dict[str, Any] = {"markov": 0} if chosen.get("english") else {}
            return Recipe(**_WITH_SPLIT_MERGE | pieces | chosen)
        if "seed" in chosen:
            raise DeduceError("a seed is for --split-merge; nothing else in induction is random")
        return Recipe(**chosen)

    @staticmethod
    def from_line(line: str) -> "Recipe":
        version, *steps = line.split() or [""]
        advice = "upgrade deduce, or induce the grammar again"
        if version != VERSION:
            raise DeduceError(f"the grammar's %induced line has version {version!r}, not {VERSION}; {advice}")
        options: dict[str, Any] = {}
        for step in steps:
            found = re.fullmatch(r"([a-z-]+)(?:=([0-9]{1,9}))?", step)
            name = found[1].replace("-", "_") if found else ""
            if not found or name not in fields_dict(Recipe) or name in options or bool(found[2]) != (name in _COUNTS):
                raise DeduceError(f"cannot understand {step!r} in the grammar's %induced line; {advice}")
            options[name] = int(found[2]) if found[2] else True
        return Recipe(**options)

    def __str__(self) -> str:
        used = {name: value for name, value in asdict(self).items() if value is not None and value is not False}
        steps = (name.replace("_", "-") + ("" if value is True else f"={value}") for name, value in used.items())
        return " ".join([VERSION, *steps])

    @property
    def annotates(self) -> bool:
        """Whether the grammar's categories differ from the treebank's labels."""
        marks = self.parent or self.split_tags or self.mark_unary or self.english
        return marks or self.smooth or self.markov is not None or self.split_merge is not None
