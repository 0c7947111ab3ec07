"""What the readers of the two languages share: a text, places in it, and lark's errors in our words."""

from collections.abc import Callable
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from deduce.errors import Diagnostic, Place, SourceError
from deduce.support.characters import as_letters
from deduce.support.files import require_text, tidied

# From the terminals that could have come next and the rest of the line, to a message and a hint.
Explainer = Callable[[set[str], str], tuple[str, str]]


class Source:
    """The text of a grammar or a rule file."""

    def __init__(self, text: str, file: str, encoding_hint: str) -> None:
        self.file = file
        self.text = tidied(text)
        self.lines = self.text.split("\n")
        self._encoding_hint = encoding_hint

    def edited(self, text: str) -> "Source":
        return Source(text, self.file, self._encoding_hint)

    def place(self, token: Token) -> Place:
        return self.place_at(token.line or 1, token.column or 1, len(token))

    def place_at(self, line: int, column: int = 1, length: int = 1) -> Place:
        return Place(self.file, line, column, length, self.lines[line - 1])

    def place_of(self, offset: int, length: int) -> Place:
        before = self.text[:offset]
        return self.place_at(before.count("\n") + 1, offset - before.rfind("\n"), length)

    def error(self, token: Token, message: str, hint: str = "") -> SourceError:
        return SourceError(Diagnostic(self.place(token), message, hint))

    def error_at(self, line: int, column: int, message: str, hint: str) -> SourceError:
        """Blames the text from here to the next space, unless the rest of the line could not be decoded."""
        rest = self.lines[line - 1][column - 1 :]
        require_text(rest, self.place_at(line, column), self._encoding_hint)
        place = self.place_at(line, column, len(rest.split()[0]) if rest.strip() else 1)
        return SourceError(Diagnostic(place, message, hint))

    def checked(self, token: Token) -> str:
        """The token's text, which must have been decoded whole."""
        if not token.isprintable():
            require_text(token, self.place(token), self._encoding_hint)
        return str(token)

    def parse(self, parser: Lark, explain: Explainer, masked: str | None = None) -> Any:
        """`masked` is parsed in place of the text, and has each token in the same place. Tokens come unmasked."""
        masked = as_letters(masked or self.text)
        try:
            tree = parser.parse(masked + "\n")
        except UnexpectedInput as error:
            line, column = min(max(error.line, 1), len(self.lines)), max(error.column, 1)
            token = getattr(error, "token", None)
            if token is not None and token.type == "$END":
                column += len(token)
            expected = getattr(error, "accepts", None) or getattr(error, "allowed", None) or ()
            raise self.error_at(line, column, *explain(set(expected), self.lines[line - 1][column - 1 :])) from None
        if masked != self.text:
            self._unmask(tree)
        return tree

    def _unmask(self, tree: Tree[Token]) -> None:
        for node in tree.iter_subtrees():
            for index, child in enumerate(node.children):
                if isinstance(child, Token) and (own := self.text[child.start_pos : child.end_pos]) != child.value:
                    node.children[index] = child.update(value=own)
