"""A rule file, held in memory."""

from typing import Self

from attrs import field, frozen

from deduce.errors import require_type
from deduce.rules.syntax import Program
from deduce.support.files import PathName, locate, read_text


@frozen
class Rules:
    """A rule file as it was written, before any planning. It may stand wherever the option `rules` takes a path."""

    text: str = field(repr=False)
    file: str

    @staticmethod
    def of(rules: "PathName | Rules") -> "Rules":
        """Gives what the option `rules` names. Nothing is checked, since the plan may be on disk already."""
        return rules if isinstance(rules, Rules) else Rules(read_text(locate(rules, ".rules")), str(rules))

    @classmethod
    def load(cls, path: PathName) -> Self:
        """Reads a file, or a shipped system by its bare name. Only its syntax is checked."""
        found = cls.of(path)
        return cls.from_string(found.text, found.file)

    @classmethod
    def from_string(cls, text: str, file: str = "<rules>") -> Self:
        require_type(text, str, "the text of a rule file")
        rules = cls(text, file)
        rules._program()
        return rules

    def latex(self) -> str:
        """One display for each rule. It needs no package."""
        from deduce.pictures.inference import rules_latex

        return rules_latex(self._program())

    def _repr_html_(self) -> str:
        from deduce.pictures.inference import rules_html

        return rules_html(self._program())

    def _program(self) -> Program:
        from deduce.rules.reader import read_program  # a plan that is on disk needs none of the front end

        return read_program(self.text, self.file)

    def __str__(self) -> str:
        return self.text
