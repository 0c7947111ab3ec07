"""Races deduce against the tools that do one job: lark, SciPy and OpenFst. A peer that is not installed is skipped.

Each time is from the user's input to the answer as the user reads it, and the answers must agree.
"""

import random
import sys

import numpy as np
from timing import least_times, main, report, timed

from deduce import Facts, Grammar, Lattice, Parser, Rules

LISTS = {"left": "{0} ',' {1} | {1}", "right": "{1} ',' {0} | {1}"}
ONE_SOURCE = Rules.from_string("far(0).\nfar(B) += far(A) * road(A, B).")
ALL_PAIRS = Rules.from_string("far(A, B) += road(A, B).\nfar(A, C) += far(A, B) * road(B, C).")
PATHS = Rules.from_string("at(0).\nat(J) += at(I) * word(_, I, J).\ngoal += at(N) * final(N).")


def race(what, ours, theirs, peer, agree):
    if not agree(ours(), theirs()):
        sys.exit(f"{what}: deduce and {peer} disagree")
    report(what, *least_times(timed(ours), timed(theirs)), peer)


def json_rules(lean):
    return {
        "value": "object | array | 's' | 'n'",
        "object": "'{' members '}'",
        "array": "'[' elements ']'",
        "pair": "'s' ':' value",
        "members": LISTS[lean].format("members", "pair"),
        "elements": LISTS[lean].format("elements", "value"),
    }


def json_text(tokens):
    """Gives a list of small records, in which each token is one character."""
    chance = random.Random(0)

    def record():
        fields = (chance.choice(["s", "n", "n", "[n,n]", "[{s:s}]"]) for _ in range(chance.randint(1, 4)))
        return "{" + ",".join(f"s:{field}" for field in fields) + "}"

    records, size = [], 1
    while (size := size + len(another := record()) + 1) <= tokens:
        records.append(another)
    return f"[{','.join(records)}]"


def long_input(*_):
    import lark

    text = json_text(50_000)
    for lean in LISTS:
        rules = json_rules(lean)
        grammar = Grammar.from_string("\n".join(f"{name} -> {bodies}" for name, bodies in rules.items()))
        notation = "\n".join(f"{name}: {bodies}" for name, bodies in rules.items()).replace("'", '"')
        peer = lark.Lark(notation, start="value", parser="lalr", keep_all_tokens=True)
        for system in "cky", "earley-fast":
            parser = Parser(grammar, rules=system)
            race(
                f"JSON, {lean} lists, {system}, the tree as text",
                lambda parser=parser: str(parser.parse(list(text)).tree),
                lambda peer=peer: peer.parse(text),
                "lark's LALR",
                lambda ours, theirs: ours.count("(") == sum(1 for _ in theirs.iter_subtrees()),
            )


def random_roads(places, count):
    chance = np.random.default_rng(0)
    return *np.divmod(chance.choice(places * places, count, replace=False), places), chance.integers(1, 100, count)


def shortest_paths(*_):
    from scipy.sparse import csgraph, csr_array

    for what, rules, query, places, count, sources in (
        ("from one of 20,000 places", ONE_SOURCE, "far(X)", 20_000, 100_000, 0),
        ("between all of 400 places", ALL_PAIRS, "far(X, Y)", 400, 4_000, None),
    ):
        tails, heads, costs = random_roads(places, count)

        def ours(rules=rules, query=query, columns=(tails, heads), costs=costs):
            roads = Facts.from_columns("road", *columns, weights=costs)
            parser = Parser(None, rules=rules, facts=[roads], query=query, semiring="min-plus")
            return parser.parse().answers.to_columns()

        def theirs(graph=(costs, (tails, heads)), places=places, sources=sources):
            return csgraph.dijkstra(csr_array(graph, (places, places), float), indices=sources)

        def agree(found, table):  # SciPy counts the empty path from a place to itself
            return np.all((table[found[0]] == found[1]) | (table[found[0]] == 0))

        race(f"shortest paths {what}", ours, theirs, "SciPy", agree)


def walks(*_):
    from scipy.sparse import csc_array, identity, linalg

    places = 2_000
    tails, heads, _ = random_roads(places, 5 * places)
    chances = 0.85 / np.bincount(tails)[tails]

    def ours():
        roads = Facts.from_columns("road", tails, heads, weights=chances)
        parser = Parser(None, rules=ONE_SOURCE, facts=[roads], query="far(X)", semiring="inside")
        return parser.parse().answers.to_columns()

    def theirs():
        steps = csc_array((chances, (heads, tails)), (places, places))
        return linalg.spsolve(identity(places, format="csc") - steps, np.eye(1, places)[0])

    def agree(found, table):
        return np.allclose(table[found[0]], found[1], rtol=1e-9, atol=0)

    race("all walks from one of 2,000 places, with cycles", ours, theirs, "SciPy's sparse LU", agree)


def lattices(*_):
    import pywrapfst

    chance, states = random.Random(0), 10_000
    ends = [(start, min(states, start + chance.randint(1, 1 + 2 * k))) for start in range(states) for k in range(10)]
    arcs = (
        f"{start} {end} {(word := chance.randrange(1, 1000))} {word} {chance.uniform(0, 8):.3f}" for start, end in ends
    )
    text = "\n".join([*arcs, f"{states}\n"])
    for semiring, arc_type in ("viterbi", "standard"), ("inside", "log64"):
        parser = Parser(None, rules=PATHS, semiring=semiring)

        def read_theirs(arc_type=arc_type):
            compiler = pywrapfst.Compiler(arc_type=arc_type)
            compiler.write(text)
            return compiler.compile()

        def read_ours():
            return Lattice.from_string(text, format="transducer")

        def theirs(graph, semiring=semiring):
            graph = pywrapfst.shortestpath(graph) if semiring == "viterbi" else graph
            return -float(pywrapfst.shortestdistance(graph, reverse=True, delta=1e-12)[graph.start()])

        def ours(lattice, parser=parser):
            return parser.parse(lattice).log_value

        what, lattice, graph = f"a lattice of 100,000 arcs, {semiring}", read_ours(), read_theirs()
        race(f"{what}, loaded", lambda x=lattice: ours(x), lambda x=graph: theirs(x), "OpenFst", np.isclose)
        race(f"{what}, from text", lambda: ours(read_ours()), lambda: theirs(read_theirs()), "OpenFst", np.isclose)


if __name__ == "__main__":
    main(__doc__, long_input, shortest_paths, walks, lattices)
