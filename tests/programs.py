"""One input for each shipped system that reads no grammar, as the command and as a Parser take it."""

import numpy as np
import pytest
from array_oracle import SYSTEMS

from deduce import Parser, WithArrays

SENTENCES = {
    "ccg": "Mary might love John",
    "dmv": "D N V D N P N",
    "edit-distance": "c e e / k i a",
    "eisner": "she saw stars with telescopes",
    "hmm": "they can fish",
    "lcfrs": "Jan Piet zag zwemmen",
}
_CHANCE = np.random.default_rng(0)
# The systems that have index arrays.
INDEXED = {
    "ctc": WithArrays(arrays={"score": _CHANCE.normal(size=(5, 3)), "target": np.array([1, 2])}, length=(5, 2)),
    "affine-alignment": WithArrays(
        arrays={"source": np.array([0, 1, 1]), "target": np.array([1, 0]), "swap": _CHANCE.normal(size=(2, 2))}
        | {"open": np.array(-2.0), "extend": np.array(-0.5)},
        length=(3, 2),
    ),
}
# These build no tree, and end only on some grammars.
STACK_PARSERS = {"top-down", "shift-reduce"}


class Program:
    def __init__(self, name):
        self.name, self.facts = name, [name] * (name in SENTENCES)
        self.given = SENTENCES.get(name) or INDEXED.get(name)
        if name in SYSTEMS:
            _, shapes, _, lengths = SYSTEMS[name]
            chance = np.random.default_rng(0)
            arrays = {array: chance.normal(size=shape) for array, shape in shapes.items()}
            self.given = WithArrays(arrays=arrays, length=lengths[-1])

    @property
    def words(self):
        """An input that is only a length has numbers for its words."""
        if self.facts:
            return self.given.split()
        length = self.given.length
        return [str(k + 1) for k in range(length[0] if isinstance(length, tuple) else length)]

    def parser(self, **options):
        return Parser(None, **{"rules": self.name, "facts": self.facts, "engine": "python"} | options)

    def parse(self, **options):
        return self.parser(**options).parse(self.given)

    def flags(self, folder):
        """Gives what follows the rule file on a command line."""
        if self.facts:
            (folder / "input.txt").write_text(self.given)
            return "--engine", "python", "--facts", self.name, "--input", folder / "input.txt"
        np.savez(folder / "input.npz", **self.given.arrays)
        length = ",".join(map(str, np.atleast_1d(self.given.length)))
        return "--engine", "python", "--arrays", folder / "input.npz", "--length", length


PROGRAMS = {name: Program(name) for name in (*SENTENCES, *SYSTEMS, *INDEXED)}


def on_programs(*names):
    return pytest.mark.parametrize("program", [PROGRAMS[name] for name in names or PROGRAMS], ids=lambda p: p.name)
