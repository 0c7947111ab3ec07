"""Reads the rule files that lie beside the tools which run them."""

from functools import cache
from pathlib import Path

from deduce.rules.rule_file import Rules


@cache
def own_rules(name: str) -> Rules:
    """The name is a path from the folder of the tools."""
    path = Path(__file__).parent / name
    return Rules.unchecked(path.read_text(encoding="utf-8"), path.name)
