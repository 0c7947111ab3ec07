"""The notebooks in examples/, run in a real kernel, and what a Distribution shows in one."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from array_oracle import SYSTEMS
from programs import PROGRAMS

from deduce import Distribution, Rules

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a notebook, and then a cell that asserts what its text claims. Gives all that the cells displayed."""
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    for variable in "IPYTHONDIR", "JUPYTER_DATA_DIR":  # so that the kernel is this Python, with no user's settings
        monkeypatch.setenv(variable, str(tmp_path))

    def outputs(name, *claims):
        notebook = nbformat.read(EXAMPLES / name, as_version=4)
        nbformat.validate(notebook)
        notebook.cells.append(nbformat.v4.new_code_cell("\n".join(f"assert {claim}" for claim in claims)))
        nbclient.execute(notebook, cwd=str(tmp_path))
        return [output.data for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]

    return outputs


def test_the_lecture_on_figures_of_merit(run):
    pytest.importorskip("matplotlib")
    shown = run(
        "figures_of_merit.ipynb",
        'work["inside"] > 0.9 * work["fifo"]',
        'work["inside"] > work["per-word"] > max(work["astar"], work["boundary"])',
        "hasty.tree != best.tree == patient.tree",
        "rows[2].best == 1 > rows[3].best and rows[1].pops > 2 * rows[2].pops",
        "[Parser(grammar, beam=beam).parse(sentence).parsed for beam in (11, 10)] == [True, False]",
    )
    assert [sum(kind in data for data in shown) for kind in ("image/png", "image/svg+xml")] == [2, 2]
    (page,) = [data for data in shown if data.get("text/html", "").startswith("<iframe")]
    assert page["text/plain"] == "<the explorer's page>"


def test_a_new_algorithm_is_trained(run):
    pytest.importorskip("torch")
    shown = run("new_algorithm.ipynb", "counts(first_try)[-1] > motzkin[-1]", "before < 0.1 and after > 0.95")
    assert arcs_in(shown[-1]["text/html"])[:4] == ["1 → 8", "2 → 4", "5 → 7", "9 → 10"]


def arcs_in(html):
    return re.findall(r"<title>(\d+ → \d+)</title>", html)


def heat_maps(distribution):
    """Gives each figure's caption and cells. A cell has its value, and whether it is outlined."""
    return [
        (
            figure.find("figcaption").text,
            {
                place: (float(value), "stroke" in cell.find(f"{SVG}rect").attrib)
                for cell in figure.iterfind(f".//{SVG}g[{SVG}rect]")
                for place, value in [cell.find(f"{SVG}title").text.split(": ")]
            },
        )
        for figure in ElementTree.fromstring(distribution._repr_html_()).iter("figure")
    ]


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_array_of_a_shipped_system_has_a_heat_map(system):
    example = PROGRAMS[system].given
    distribution = Distribution(system, example.arrays, example.length, engine="python")
    totals = {
        caption.partition("(")[0]: sum(v for v, _ in cells.values()) for caption, cells in heat_maps(distribution)
    }
    for name, marginals in distribution.marginals.items():
        assert totals[name] == pytest.approx(marginals.sum(), rel=0.01)


def test_a_batch_shows_its_first_inputs_without_their_padding():
    arc = np.random.default_rng(0).normal(size=(5, 6, 6))
    arc[0, 4:] = arc[0, :, 4:] = np.nan
    trees = Distribution("dependencies", {"arc": arc}, [3, 0, 5, 5, 5], engine="python")
    html, (caption, cells) = trees._repr_html_(), heat_maps(trees)[1]
    marginals, best = trees.marginals["arc"][0, :4, :4], trees.argmax["arc"][0]
    assert caption == "arc(Head, Dependent)"
    assert cells == {
        f"Head {h}, Dependent {d}": (pytest.approx(marginals[h, d], rel=0.01), best[h, d]) for h, d in np.ndindex(4, 4)
    }
    assert arcs_in(html)[:3] == [f"{head} → {dependent}" for head, dependent in np.argwhere(best)]
    assert "<b>input 1</b>: no proof" in html
    assert html.endswith("<p>and 2 more</p></div>")


def test_says_which_lines_of_a_large_array_it_draws():
    rules = Rules.from_string(
        "%array emit(Start, Tag)\nat(0).\nat(J) += at(I) * emit(I, _) if J = I + 1.\ngoal += at(N) * final(N)."
    )
    emit = np.full((61, 70), -np.inf)
    emit[:, 65] = 0
    ((caption, cells),) = heat_maps(Distribution(rules, {"emit": emit}, 61, engine="python"))
    assert caption == "emit(Start, Tag), only the 10 likeliest labels, only the first 60 positions"
    assert (len(cells), cells["Tag 65, Start 59"]) == (600, (1, True))


def test_a_distribution_that_has_no_answers_shows_why():
    broken = Distribution("chain", {"emit": np.full((1, 1), np.nan), "move": np.zeros((1, 1))}, 1, engine="python")
    assert re.search(r"emit\W+0, 0\W+ is nan", broken._repr_html_(), re.IGNORECASE)
