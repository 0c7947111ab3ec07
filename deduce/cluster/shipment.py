"""All that a worker needs in order to make the client's parser, with no disk in common."""

from collections.abc import Iterable
from typing import Any

from attrs import asdict, evolve, frozen

from deduce.api.parser import Parser
from deduce.grammar.model import Grammar
from deduce.rules.facts import Facts
from deduce.rules.rule_file import Rules
from deduce.support.files import locate, read_text, shipped
from deduce.support.plugins import plugin_file


@frozen
class Shipment:
    grammar: Grammar | None
    options: dict[str, Any]
    texts: dict[str, str]  # of the user's files, by their names on the client
    once: bool  # whether the grammar stays out of the worker's cache

    @staticmethod
    def of(parser: Parser, engine: str, files: Iterable[str], once: bool) -> "Shipment":
        chosen = parser.options
        # The parser's grammar is normalised already. A copy of it leaves its cached properties behind.
        options = asdict(chosen, recurse=False)
        options.update(engine=engine, normalize=False, jobs=1, rules=Rules.of(chosen.rules))
        named = [(name, ".facts") for name in chosen.facts if not isinstance(name, Facts)]
        texts = {str(name): read_text(locate(name, kind)) for name, kind in named if name not in shipped(kind)}
        plugins = [path for key in ("semiring", "priority") if (path := plugin_file(options[key]))]
        texts |= {path: read_text(path) for path in (*plugins, *files)}
        return Shipment(parser.grammar and evolve(parser.grammar), options, texts, once)
