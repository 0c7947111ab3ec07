"""Runs what the README says of its rules, and each cell of its table on every shipped system over words."""

import re

import pytest
from array_oracle import SYSTEMS as OVER_ARRAYS
from manual import BLOCK, ROOT
from programs import INDEXED, STACK_PARSERS

from deduce import DeduceError, Grammar, Lattice, Parser, train, verify

README = (ROOT / "README.md").read_text(encoding="utf-8")
GRAMMAR = Grammar.from_string("S -> S S [0.4] | 'a' [0.5] | 'a' 'a' [0.1]")
OWN_SENTENCES = {
    "ccg": "Mary might love John",
    "hmm": "they can fish",
    "lcfrs": "a a b b c c d d",
    "eisner": "she saw stars with telescopes",
    "dmv": "D N V D N P N",
    "edit-distance": "a b / b c",
}


def promises():
    """For each system and feature, whether the table says that it works."""
    header, _, *rows = (
        line.split("|")[1:-1] for line in re.search(r"(?m)^\| \| needs.*(\n\|.*)+", README)[0].split("\n")
    )
    return {
        (system, feature.replace("`", "").strip()): {"yes": True, "no": False}[cell.strip()]
        for features, _, *cells in rows
        for feature in features.split(",")
        for systems, cell in zip(header[2:], cells, strict=True)
        for system in re.findall(r"`(.+?)`", systems)
    }


class System:
    def __init__(self, name):
        self.name, self.words = name, OWN_SENTENCES.get(name, "a a a").split()
        self.options = {"rules": name, "facts": [name] * (name in OWN_SENTENCES), "engine": "python"}

    def parse(self, given=None, **options):
        grammar = None if self.name in OWN_SENTENCES else GRAMMAR
        return Parser(grammar, **self.options, **options).parse(given or self.words)

    def is_the_best(self, result):
        best = self.parse()
        return best.parsed and (result.tree, result.value) == (best.tree, pytest.approx(best.value))

    def path(self):
        return Lattice.from_arcs([(k, k + 1, word) for k, word in enumerate(self.words)])

    def weighs_its_nodes(self):
        result = self.parse(marginals=True)
        if result.heads:
            return all(0 < result.arc_marginals[arc] < 1 + 1e-9 for arc in result.annotation.arcs)
        labels = {child.label for child in result.tree.children}
        return labels and labels <= {key[0] for key, count in result.marginals.items() if 0 < count < 1 + 1e-9}

    def learns(self):
        grammar = None if self.name in OWN_SENTENCES else GRAMMAR
        start = {"facts": [], "fill": True} if self.name == "edit-distance" else {}  # its facts are each alone in a sum
        first, second = train(grammar, [self.words], iterations=2, **self.options | start)
        return second.log_likelihood > first.log_likelihood


TRIALS = {"edit-distance": 100}  # one of its rules is seldom used, and a verdict needs them all
WORKS = {
    "k-best lists": lambda s: s.parse(kbest=2).kbest[0].tree == s.parse().tree is not None,
    "beams": lambda s: s.is_the_best(s.parse(beam=10_000)) and s.parse(beam=1).stats.pruned > 0,
    "marginals": System.weighs_its_nodes,
    "samples": lambda s: s.parse(samples=1, seed=0).samples[0] in [tree for _, tree in s.parse(kbest=100).kbest],
    "lattices": lambda s: s.is_the_best(s.parse(s.path())),
    "A*": lambda s: s.is_the_best(s.parse(priority="astar")),
    "training": System.learns,
    "deduce verify --against": lambda s: verify(s.name, against=s.name, trials=TRIALS.get(s.name, 20), length=4),
    "plain deduce verify": lambda s: verify(s.name, trials=1, length=4),
}


def test_the_table_has_every_shipped_system_and_feature():
    over_words = {path.stem for path in (ROOT / "specs").glob("*.rules")} - {*OVER_ARRAYS, *INDEXED}
    over_words -= {*STACK_PARSERS, "error-correcting"}  # the table leaves them to the manual
    assert promises().keys() == {(system, feature) for system in over_words for feature in WORKS}


def test_the_systems_over_arrays_are_named():
    assert re.findall(r"`(.+?)`", re.search(r"(?s)systems over arrays: (.*?)\.", README)[1]) == [*OVER_ARRAYS, *INDEXED]


@pytest.mark.slow
@pytest.mark.parametrize(("system", "feature"), promises())
def test_each_cell_of_the_table_is_true(system, feature):
    if promises()[system, feature]:
        assert WORKS[feature](System(system))
    else:
        with pytest.raises(DeduceError, match=r"grammar|lattice"):
            WORKS[feature](System(system))


def printed_rules(opening):
    return next(block["body"] for block in BLOCK.finditer(README) if block["body"].startswith(opening))


def test_the_chain_as_printed_is_the_shipped_one():
    assert (ROOT / "specs" / "chain.rules").read_text(encoding="utf-8").endswith(printed_rules("%array"))


def test_the_rules_as_printed_give_a_tree(tmp_path):
    (tmp_path / "printed.rules").write_text(printed_rules("%tree"))
    result = Parser(Grammar.load("john-loves-mary"), rules=tmp_path / "printed.rules").parse("John loves Mary")
    assert str(result.tree) == "(S (NP (Name John)) (VP (V loves) (NP (Name Mary))))"
