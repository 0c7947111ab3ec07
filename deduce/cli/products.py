"""The kinds of file that commands write. Each replaces only a file of its own kind.

The ledger cannot see an input that comes through a pipe, nor one that stands where a forgotten output's name should.
"""

import re
from collections.abc import Callable

from attrs import frozen

from deduce.errors import DeduceError
from deduce.support.files import is_stream, read_lines, read_text
from deduce.support.ledger import identity_of, new_ledger

_ARROW = re.compile("-->|->|→|=>|::=")


@frozen
class Product:
    name: str
    is_in: Callable[[str], bool]  # given the path of a file that is not blank

    def require_replaceable(self, output: str | None) -> None:
        if output is None or output == "-" or identity_of(output) is None or is_stream(output):
            return
        with new_ledger():  # looking at the file does not make it an input
            try:
                if not any(line.strip() for line in read_lines(output)) or self.is_in(output):
                    return
            except DeduceError:
                pass
        raise DeduceError(
            f"{output} does not look like {self.name}, so it is not replaced; give -o another name, or delete the file"
        )


def _holds_a_grammar(path: str) -> bool:
    """Goes by the lines' shapes. Loading can take a minute, and a table of words and counts would load too."""
    has_rule, is_continued = False, False
    for line in read_lines(path):
        if line.strip()[:1] in ("", "#", "%"):
            continue
        if _opens_a_rule(line):
            has_rule = True
        elif not (has_rule and (is_continued or line[0] == "|" or line[0].isspace())):
            return False
        is_continued = line.rstrip().endswith(("\\", "|"))
    return has_rule


def _opens_a_rule(line: str) -> bool:
    """Before the arrow stands one category, perhaps with a weight before it and features after it."""
    head, *body = _ARROW.split(line, maxsplit=1)
    names = head.strip().lstrip("[(").partition("[")[0].split()
    return bool(body) and (len(names) <= 1 or (len(names) == 2 and names[0].lstrip("-.")[:1].isdigit()))


def _holds_facts(path: str) -> bool:
    from deduce.rules.reader import read_program

    program = read_program(read_text(path), path)
    if program.directives or not all(rule.is_fact for rule in program.rules):
        return False
    return any(fact.head.arguments or fact.weights for fact in program.rules)  # "go." is a sentence too


def _holds_arrays(path: str) -> bool:
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            return all(name.endswith(".npy") for name in archive.namelist())
    except zipfile.BadZipFile:
        return False


def _holds_a_page(path: str) -> bool:
    return next(read_lines(path)).lower().startswith("<!doctype html")


GRAMMAR = Product("a grammar with arrows", _holds_a_grammar)
FACTS = Product("a file of facts", _holds_facts)
ARRAYS = Product("a file of arrays", _holds_arrays)
PAGE = Product("a web page", _holds_a_page)
