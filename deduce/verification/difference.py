"""An input on which a check fails, in the forms in which a user can run it again."""

import math
import shlex
from typing import TYPE_CHECKING, Any

from deduce.errors import printable
from deduce.verification.checks import Finding
from deduce.verification.faults import ARRAYS_FILE, FACTS_FILE, GRAMMAR_FILE
from deduce.verification.inputs.model import Fact, Input
from deduce.verification.inputs.sorts import Sorts
from deduce.verification.subject import Key

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Difference:
    """`structure` lists the facts of a structure that shows the fault, or is None if there is none to name."""

    def __init__(self, sorts: Sorts, given: Input, finding: Finding) -> None:
        self.fault, self.finding, self.structure = finding.fault, finding.summary, finding.structure
        self.sentence = " ".join(given.words)
        self.length = given.lengths if sorts.sequences == 2 else given.lengths[0]
        self._sorts, self._given, self._finding = sorts, given, finding

    def __repr__(self) -> str:
        return f"<{self.fault}: {self.finding}>"

    @property
    def grammar(self) -> str:
        """As the text of a .pcfg file. It is empty if the rules read no grammar."""
        return self._given.grammar_text

    @property
    def facts(self) -> str:
        """As the text of a .facts file."""
        keys = [key for key in self._sorts.supplied if key not in self._sorts.arrays]
        return "\n".join(f"{fact} += {weight}." for key in keys for fact, weight in self._facts_of(key))

    @property
    def arrays(self) -> "dict[str, NDArray[Any]]":
        """As `Parser.parse` and `Distribution` take them."""
        import numpy as np

        arrays = {}
        for key, shape in self._sorts.shapes(self._given).items():
            if self._sorts.is_index(key):
                arrays[key[0]] = np.full(shape, -1)
                for index, fact in self._sorts.entries(self._given, key).items():
                    arrays[key[0]][index] = fact.arguments[-1]
                continue
            is_mask = self._sorts.is_mask(key)
            arrays[key[0]] = np.full(shape, False if is_mask else -np.inf)
            for index, fact in self._sorts.entries(self._given, key).items():
                arrays[key[0]][index] = is_mask or math.log(self._given.facts[fact])
        return arrays

    def report(self, rules: str | None = None) -> str:
        """It ends with lines to paste into a shell. `rules` is another name or path for the system under test."""
        names = [subject.name for subject in self._sorts.subjects]
        lines = [f"{self.fault}: {self.finding}", f"the input: {self._described()}", *self._finding.details, ""]
        for file, text in (GRAMMAR_FILE, self.grammar), (FACTS_FILE, self.facts):
            lines += [f"cat > {file} <<'END'", *text.split("\n"), "END"] if text else []
        lines += self._array_script() if self._sorts.arrays else []
        pairs = zip([rules or names[0], *names[1:]], self._sorts.subjects, strict=True)
        lines += [self._command(name) + subject.flags for name, subject in pairs]
        return "\n".join(map(printable, lines))

    def _described(self) -> str:
        sorts = self._sorts
        if sorts.has_words:
            return f'"{self.sentence}"'
        if sorts.sequences:
            return f"of length {' and '.join(map(str, self._given.lengths))}"
        return "the facts below" if self._given.facts else "no facts"

    def _facts_of(self, key: Key) -> list[tuple[Fact, float]]:
        own = [pair for pair in self._given.facts.items() if (pair[0].relation, len(pair[0].arguments)) == key]
        return sorted(own, key=lambda pair: str(pair[0]))

    def _array_script(self) -> list[str]:
        lines = ["python - <<'END'", "import numpy as np", "arrays = {}"]
        for key, shape in self._sorts.shapes(self._given).items():
            is_mask, array = self._sorts.is_mask(key), f'arrays["{key[0]}"]'
            if self._sorts.is_index(key):
                lines.append(f"{array} = np.array({self.arrays[key[0]].tolist()})")
                continue
            lines.append(f"{array} = np.full({shape}, {False if is_mask else '-np.inf'})")
            for fact, weight in self._facts_of(key):
                index = ", ".join(map(str, fact.arguments)) or "()"
                lines.append(f"{array}[{index}] = {is_mask or f'np.log({weight})'}")
        return [*lines, f'np.savez("{ARRAYS_FILE}", **arrays)', "END"]

    def _command(self, rules: str) -> str:
        sorts, query = self._sorts, self._sorts.subjects[0].query
        words = [self._finding.command, GRAMMAR_FILE] if sorts.has_grammar else ["run", rules]
        words += [self.sentence] * sorts.has_words + ["--rules", rules] * sorts.has_grammar
        words += ["--facts", FACTS_FILE] * bool(self.facts) + ["--arrays", ARRAYS_FILE] * bool(sorts.arrays)
        if sorts.sequences and not sorts.has_words:
            words += ["--length", ",".join(map(str, self._given.lengths))]
        return f"deduce {shlex.join([*words, *(['--query', query] if query else [])])} {self._finding.flags}".rstrip()
