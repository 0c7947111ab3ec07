"""What a command's first argument names: a grammar, or a rule file that reads none, as `deduce run` takes."""

from functools import cached_property
from pathlib import Path
from typing import Any

import click
from attrs import evolve, frozen

from deduce.api.parser import Parser
from deduce.cli.config import Settings
from deduce.cli.sentences import Sentences
from deduce.errors import DeduceError, printable
from deduce.grammar.model import Grammar
from deduce.rules.detection import holds_rules, reads_words
from deduce.rules.supply import missing_facts
from deduce.support.files import shipped

subject_argument = click.argument("file", metavar="GRAMMAR|RULES")


@frozen(slots=False)
class Subject:
    """For a rule file, the settings' options have it as their `rules`."""

    name: str
    settings: Settings
    is_program: bool

    @staticmethod
    def of(name: str, settings: Settings, rules_flag: Any = None) -> "Subject":
        """Tells the two apart by content. `rules_flag` is what was typed after --rules, which needs a grammar."""
        # A pipe can be read only once, so it is taken for a grammar unseen.
        if settings.lexicon or settings.dialect or Path(name).is_fifo() or not holds_rules(name, settings.encoding):
            return Subject(name, settings, is_program=False)
        if rules_flag:
            raise DeduceError(f"{name} is a rule file, so it takes no --rules; give a grammar first, or drop --rules")
        return Subject.program(name, settings)

    @staticmethod
    def program(name: str, settings: Settings) -> "Subject":
        return Subject(name, evolve(settings, options=settings.options | {"rules": name}), is_program=True)

    @cached_property
    def grammar(self) -> Grammar | None:
        return None if self.is_program else self.settings.grammar(self.name)

    def parser(self) -> Parser:
        parser = Parser(self.grammar, **self.settings.options)
        if self.is_program and (missing := missing_facts(parser.plan)):
            example = f"; try --facts {self.name}" if self.name in shipped(".facts") else ""
            note = f"note: nothing can be proved until --facts supplies {', '.join(missing)}{example}"
            click.echo(printable(note), err=True)
        return parser

    def sentences(self) -> Sentences:
        """With no input given, a grammar reads standard input, and a rule file runs once."""
        return self.settings.sentences(self.grammar, otherwise=[""] * self.is_program)

    def corpus(self) -> Sentences:
        """With no input given it is standard input, unless the rules read no words."""
        is_closed = self.is_program and not reads_words(self.name)
        return self.settings.sentences(self.grammar, otherwise=[""] * is_closed)
