"""What the explorer's page shows, in Chromium and in Firefox."""

import math
import os
import re
from functools import cache
from itertools import permutations

import browsers
import numpy as np
import pytest
from explored import PARK, SYSTEMS, TELESCOPE, data_of, page_of_system, parser_of
from programs import PROGRAMS

from deduce import Distribution, Grammar, Lattice, Parser, Rules
from deduce.explorer import cells, explore, timeline

AWKWARD = ["<script>alert(1)</script>", '"', "<!--", "&amp;", "$data", "<img/src=x>"]
THIRTY_WORDS = f"{PARK} and the dog saw a woman with a telescope in the park near the house with a dog in London"
SCREENS = [(1024, 768), (1280, 800)]
NOTEBOOK_FRAME = 800, 720  # in JupyterLab, on a screen 1280 wide
TWO_PATHS = "0 1 a 0.1\n0 2 a 0.9\n1 3 b 0.2\n2 3 b 0.1\n3"  # which spell the same words

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=browsers.PROGRAMS)
def browser(request, tmp_path_factory):
    with browsers.started(request.param, tmp_path_factory.mktemp("pages")) as started:
        yield started


@pytest.fixture
def show(browser):
    yield browser.open
    browser.check()


@cache
def page_of(sentence, *priorities, **options):
    return explore(parser_of(**options), sentence, priorities)


def page_under(grammar, sentence, **options):
    return explore(Parser(Grammar.from_string(grammar), engine="python", **options), sentence)


def about(weight):
    """The page writes three digits."""
    return pytest.approx(weight, rel=0.006, abs=0)


def pops_of(sentence, **options):
    return [step for step in parser_of(**options).trace(sentence).steps if step.action == "pop"]


def cell(place):
    return f'#chart [data-place="{place}"]'


def middle(box):
    return box["x"] + box["width"] / 2


def lies_in(box, frame):
    before, after = ("left", "top"), ("right", "bottom")
    return all(box[side] >= frame[side] - 1 for side in before) and all(box[side] <= frame[side] + 1 for side in after)


def overlap(one, other):
    return all(a["left"] < b["right"] and a["top"] < b["bottom"] for a, b in permutations([one, other]))


# Trees, the chart and proofs


def test_steps_through_the_best_trees(show):
    page = show(page_of(TELESCOPE))
    for derivation in parser_of().forest(TELESCOPE).kbest(2):
        assert page.texts("#tree .label") == re.findall(r"\((\S+)", str(derivation.tree))
        weight = re.search(r"probability (\S+)", page.text("#parse-weight"))[1]
        assert float(weight) == about(math.exp(derivation.log_value))
        page.click("#next-parse")


def test_a_cell_lists_its_items_and_an_item_its_proof(show):
    page, forest, item = show(page_of(TELESCOPE), SCREENS[1]), parser_of().forest(TELESCOPE), 'phrase("NP", 2, 7)'
    page.click(cell("2:7"))
    short, inside, outside, posterior = page.rows("#items")[0]
    assert (short, page.text("#item-text")) == ("NP 2:7", item)
    assert [float(inside), float(outside)] == about([math.exp(log) for log in forest.items()[item]])
    assert posterior == f"{forest.marginals()['NP', 2, 7]:.1%}"
    page.click("#open-proof")
    page.click("#open-all")
    assert page.texts("#proof .rule")[0].startswith("phrase(A, I, J) += binary(A, B, C) * ")
    leaves = page.texts("#proof .leaf code")
    assert 'binary("NP", "NP", "PP")' in leaves
    assert [text.split('"')[1] for text in leaves if text.startswith("word(")] == TELESCOPE.split()[2:]


def test_each_node_of_a_unary_chain_chooses_its_own_item(show):
    page = show(page_of(TELESCOPE))
    for label, factor in ("NP", 'unary("NP", "PRP")'), ("PRP", 'lexical("PRP", "I")'):
        page.click("#tree .label", label)
        assert (page.text("#item-text"), page.rows("#factors")[0][0]) == (f'phrase("{label}", 0, 1)', factor)


def test_works_from_the_keyboard(show):
    page = show(page_of(TELESCOPE))
    page.press("c", "ARROW_DOWN", "ARROW_RIGHT")
    assert page.places("#chart .chosen") == ["1:7"]
    page.press("ARROW_UP", "ENTER", "ARROW_DOWN", "ENTER")
    assert page.texts("#proof code")[0] == page.each("#items .item", "e.title")[1]
    page.press("ESCAPE", *"]..,")
    assert page.text("#clock").startswith("pop 1 of")
    page.press("p")
    page.wait_for(lambda: not page.text("#clock").startswith("pop 1 of"))
    page.press("p")
    assert page.text("#play") == "Play"
    page.press("1")
    assert page.text("#parse-number") == "rank 2 of 2 parses"


def test_the_focus_follows_a_factors_link(show):
    page = show(page_of(TELESCOPE))
    page.click("#factors button")
    assert page.each("#items :focus .item", "e.title") == page.texts("#item-text") == ['phrase("S", 0, 7)']
    page.press("ENTER")
    assert page.texts("#proof code")[0] == 'phrase("S", 0, 7)'


def test_a_flatter_tree_is_marked(show):
    page = show(page_under("S -> X 'c' [0.6] | 'a' 'b' 'c' [0.4]\nX -> 'a' 'b' [1]", "a b c"))
    assert page.texts("#tree :is(.added, .regrouped), #tree-legend span") == []
    page.press("]")
    assert page.texts("#tree text.regrouped") == ["S"]
    assert page.texts("#tree-legend span") == ["other children than in rank 1", "only in rank 1: X 0:2"]


def test_another_word_of_a_lattice_is_marked(show):
    lattice = Lattice.from_string("0 1 a 0.1\n1 2 b 0.1\n1 2 c 0.9\n2")
    page = show(page_under("S -> 'a' X [1]\nX -> 'b' [0.5] | 'c' [0.5]", lattice))
    page.press("2", "]")
    assert (page.texts("#tree text.added"), page.texts("#tree-legend span")) == (["c"], ["not in rank 1"])


def test_each_parse_has_its_own_path_though_they_spell_the_same_words(show):
    page = show(page_under("S -> A B [1]\nA -> 'a' [1]\nB -> 'b' [1]", Lattice.from_string(TWO_PATHS), samples=1))
    for costs in [0.1, 0.2], [0.9, 0.1]:
        taken = [title.split(", ") for title in page.each("#lattice .taken", "e.firstChild.textContent")]
        assert [float(weight.split()[1]) for *_, weight in taken] == about([math.exp(-cost) for cost in costs])
        assert {span for _, span, _ in taken} < set(page.places("#chart .in-parse"))
        page.press("]")
    assert (page.text("#parse-number"), page.boxes("#lattice .taken")) == ("sample 1", [])
    page.press("2")
    assert "its words do not tell its path" in page.text("#tree-legend")
    page.press("[")
    assert page.texts("#tree .label.added") == ["A", "B"]


def test_a_lattice_is_drawn_above_its_chart(show):
    page = show(explore(parser_of("speech"), Lattice.load("speech")))
    assert page.boxes("#lattice")[0]["bottom"] <= min(box["top"] for box in page.boxes("#chart .cell"))
    assert page.texts("#lattice .taken .word") == ["people", "can", "easily", "recognise", "speech"]
    page.press("]")
    assert page.texts("#lattice .taken .word")[3:] == ["wreck", "a", "nice", "beach"]


@pytest.mark.parametrize(
    ("lattice", "names"),
    [
        # State 5 is on no complete path, and only an empty arc enters 8.
        (Lattice.from_string("70 3 a\n70 5 a\n3 8 <eps>\n8 12345 b\n3 12345 b\n12345"), ["70", "3", "12345"]),
        (Lattice.from_string("N=3 L=2\nI=0\nI=1\nI=2\nJ=0 S=2 E=0 W=a\nJ=1 S=0 E=1 W=b"), ["2", "0", "1"]),
        (Lattice.from_arcs([("<i>", "middle", "a"), ("middle", (1, 2), "b")]), ["<i>", "middle", "(1, 2)"]),
    ],
    ids=["openfst", "slf", "arcs"],
)
def test_states_have_the_names_that_the_user_gave_them(show, lattice, names):
    page = show(page_under("S -> 'a' 'b' [1]", lattice))
    assert page.texts("#lattice .state text") == names
    assert page.each("#lattice .state", "e.firstChild.textContent")[1] == f"state {names[1]}, at position 1"
    assert page.each("#lattice .state", "e.querySelectorAll('ellipse').length") == [1, 1, 2]
    assert all(map(lies_in, page.boxes("#lattice .state text"), page.boxes("#lattice ellipse:last-of-type")))


def test_says_how_many_parses_the_best_ten_are_of(show):
    count = parser_of(semiring="counting").parse(THIRTY_WORDS).value
    assert count > 1000
    assert show(page_of(THIRTY_WORDS)).text("#parse-number") == f"rank 1 of {count:,} parses; the best 10 are here"


def test_an_expected_count_above_one_is_no_percentage(show):
    page = show(page_under("S -> S [0.005] | 'a' [0.995]", "a"))
    assert page.rows("#items")[0][-1] == "1.005×"
    assert page.texts("#weights dt")[-1] == "expected uses"


def test_a_failed_parse_shows_where_the_chart_stops(show):
    page = show(page_of("the man z0rk the telescope"))
    assert page.text("#verdict").startswith("No parse: unknown word")
    assert page.places("#chart .piece") == ["0:2", "3:5"]
    assert page.texts("#chart .unknown") == ["z0rk"]


@pytest.mark.parametrize("options", [{}, {"beam": 3}], ids=str)
def test_the_heading_and_the_chart_name_the_same_pieces(show, options):
    words = "John loves Mary loves John loves the"
    page = show(page_of(words, **options))
    spans = sorted(tuple(map(int, place.split(":"))) for place in page.places("#chart .piece"))
    named = re.findall(r"\[\S+ ([^]]+)\]", page.text("#verdict"))
    assert [" ".join(words.split()[start:end]) for start, end in spans] == named != []


def test_pieces_that_a_beam_lost_are_named_and_said_to_come_from_another_search(show):
    page = show(page_of("I saw the the man with in the park", beam=3))
    assert page.text("#verdict").endswith("these pieces come from a search with no beam")
    labels = dict(zip(page.places("#chart .piece"), page.texts("#chart .piece text"), strict=True))
    assert labels == {"0:2": "ROOT", "2:3": "DT", "3:5": "NP", "5:6": "IN", "6:9": "PP"}
    assert set(page.places("#chart .lost")) == labels.keys() - {"2:3"}
    assert page.text("#no-items") == "The search kept nothing here. A search with no beam finds ROOT here."


# The agenda


def test_the_heading_says_which_search_failed_and_the_page_has_the_others_tree(show):
    page, found = (
        show(page_of(PARK, "inside", "boundary", beam=10)),
        parser_of(beam=10, priority="boundary").parse(PARK),
    )
    assert page.texts("header .failed") == ["The inside search found no parse: its beam dropped 1 entry."]
    assert page.texts("#outcomes span")[1].startswith("The boundary search found rank 1,")
    assert page.texts("#tree .label") == re.findall(r"\((\S+)", str(found.tree))
    assert len(page.places("#chart .dropped")) > 1


@pytest.mark.parametrize(("kbest", "link"), [(None, "rank 4"), (2, "a parse that is not ranked here")])
def test_the_heading_leads_to_the_tree_that_an_inexact_search_found(show, kbest, link):
    page, found = show(page_of(PARK, priority="per-word", kbest=kbest)), parser_of(priority="per-word").parse(PARK)
    assert float(page.text("#verdict").split()[2]) == about(parser_of().parse(PARK).value) != found.value
    said = re.fullmatch(rf"The per-word search found {link}, of weight (\S+)\.", page.text("#outcomes"))
    assert float(said[1]) == about(found.value)
    page.click("#outcomes button")
    assert page.texts("#tree .label") == re.findall(r"\((\S+)", str(found.tree))


def test_the_goal_has_the_weight_of_its_pop_and_the_best_comes_later(show):
    sentence = "I gave her cat food"
    page, pops = show(page_of(sentence, "boundary")), pops_of(sentence, priority="boundary")
    first, best = [step.item for step in pops].index("goal") + 1, parser_of().parse(sentence).value
    page.press("g")
    said = r"Reached the goal at pop (\d+), with weight (\S+)\. The search goes on\. "
    said += r"Its best parse, (\S+), arrives at pop (\d+)\."
    at, found, promised, arrival = map(float, re.fullmatch(said, page.text(".status")).groups())
    assert (at, found, promised) == (first, about(2 ** -pops[first - 1].cost), about(best))
    assert found < best / 2
    for pop in arrival - 1, arrival:
        stopped = parser_of(priority="boundary", overparse=max(1, (pop - 0.01) / first)).parse(sentence)
        assert (stopped.stats.pops, stopped.value == about(best)) == (pop, pop == arrival)
    page.press("g")
    assert page.text(".status").endswith(f"arrived at pop {arrival:.0f}.")


@pytest.mark.parametrize("size", [NOTEBOOK_FRAME, SCREENS[0]], ids=str)
def test_the_status_of_each_of_two_agendas_is_shown_whole(show, size):
    page = show(page_of(PARK, "inside", "boundary"), size)
    for _ in range(3):
        page.press("g")
        assert page.each(".agenda .heading", "e.scrollHeight - e.clientHeight") == [0, 0]


def test_two_long_agendas_share_one_clock_on_a_scale_that_is_shown(show, monkeypatch):
    monkeypatch.setattr(timeline, "_MOST_SINGLE_POPS", 200)  # so that a step has many pops, as on a treebank
    ends = [len(pops_of(THIRTY_WORDS, priority=priority)) for priority in ("inside", "astar")]
    page = show(explore(parser_of(), THIRTY_WORDS, ["inside", "astar"]))
    page.press(".")
    assert page.texts(".list.popped th:first-child") == ["1 popped", "1 popped"]
    for scale in "linear", "log":
        page.click(f"#{scale}")
        ticks = dict(zip(page.texts("#scale span"), page.boxes("#scale span"), strict=True))
        page.click_at(middle(ticks["100"]), page.boxes("#time")[0]["y"] + 8)
        time = int(page.text("#clock").split()[1])
        assert time == pytest.approx(100, rel=0.2)
        assert page.texts(".list.popped th:first-child") == [f"{min(time, end)} popped" for end in ends]
    page.press("END")
    assert page.texts(".list.popped th:first-child") == [f"{end} popped" for end in ends]


def test_under_a_beam_shares_are_of_the_parses_kept_and_of_all(show):
    page = show(page_of(PARK, "astar", beam_delta=2))
    best, total = (parser_of(semiring=name).parse(PARK).value for name in ("viterbi", "inside"))
    kept = parser_of(semiring="inside", priority="astar", beam_delta=2).parse(PARK).value
    assert page.text("#parse-weight").endswith(
        f"{best / kept:.1%} of the parses kept · {best / total:.1%} of all parses"
    )
    weights = re.search(r"the parses kept weigh (\S+) · all parses would weigh (\S+)", page.text("#verdict"))
    assert list(map(float, weights.groups())) == about([kept, total])


def test_says_that_the_beam_was_widened(show):
    page, said = show(page_of(TELESCOPE, beam=3, widen=True)), "beam 3 lost the parse; this search has beam 12"
    assert said in page.text("#verdict")
    page.press("2")
    assert page.text(".widening") == said


@pytest.mark.parametrize("options", [{"beam": 3}, {"beam_delta": 6, "priority": "astar"}], ids=str)
def test_every_dropped_entry_can_be_found_with_its_pop(show, options):
    drops, pops = [], 0
    for step in parser_of(**options).trace(PARK).steps:
        pops += step.action == "pop"
        if step.action == "prune":
            drops.append((step.item.split('"')[1], "{}:{}".format(*step.span), pops))
    page, (label, place, pop) = show(page_of(PARK, **options)), drops[0]
    assert {place for _, place, _ in drops} <= set(page.places("#chart .dropped"))
    page.click(cell(place))
    assert [f"{label} {place}", str(pop)] in [row[::2] for row in page.rows("#drops")]
    assert "Nothing was proved" not in page.text("#cell")
    page.click("#drops button")
    assert page.each(":focus", "e.id") == ["time"]
    times = sorted({pop for *_, pop in drops})
    assert len(page.boxes("#marks .drop")) == len(times)
    for time in times:
        listed = [(f"{label} {place}", str(pop)) for label, place, pop in reversed(drops) if pop <= time]
        assert page.text("#clock").startswith(f"pop {time} of")
        assert [(row[0], row[-1]) for row in page.rows(".list.dropped")] == listed
        page.click("#next-drop")


def test_drops_of_no_width_are_marked(show):
    page = show(page_of("John loves Mary", name="john-loves-mary", beam=3))
    assert page.places("#chart .dropped") == ["0:0", "1:1", "2:2", "3:3"]
    page.press("2")
    page.slide(1000)
    assert page.places("#agendas .cell.dropped") == ["0:0", "1:1", "2:2", "3:3"]


def test_the_chart_and_the_agenda_have_the_same_drops_and_their_marks_cover_no_label(show):
    options = {"priority": "astar", "beam_delta": 8}
    dropped = parser_of(**options).parse(THIRTY_WORDS).stats.pruned
    assert 0 < dropped < parser_of(overparse=math.inf, **options).parse(THIRTY_WORDS).stats.pruned
    page = show(page_of(THIRTY_WORDS, **options))
    count = "(e.dispatchEvent(new Event('click', { bubbles: true })), document.getElementById('drops').rows.length)"
    assert sum(page.each("#chart .cell.dropped", count)) == dropped
    labelled = "#chart .cell.dropped:has(text:not(:empty))"
    marks, labels = page.boxes(f"{labelled} path"), page.boxes(f"{labelled} text")
    capitals = 0.73 * 11  # their height, about the middle of the text's box
    assert min(m["top"] - (t["y"] + (t["height"] + capitals) / 2) for m, t in zip(marks, labels, strict=True)) >= 0
    page.press("3")
    page.slide(10**6)
    assert page.text(".list.dropped th:first-child") == f"{dropped} dropped"


def test_a_cost_is_rounded_once(show):
    costs = {"a": 1.249, "b": 1.251, "c": 1.349, "d": 1.451}
    rules = [f"{word.upper()} -> '{word}' [{2**-cost}]" for word, cost in costs.items()]
    page = show(page_under("\n".join(["S -> A B C D [1]", *rules]), "a b c d"))
    page.press("2")
    assert [row[1] for row in page.rows(".list.waiting")] == ["1.2", "1.3", "1.3", "1.5"]


def test_one_entry_is_not_entries(show):
    page = show(page_of(PARK, beam=10))
    page.click("#chart .dropped")
    assert page.text("#drop-count") == "1 entry dropped"
    assert "dropped 1 entry and" in page.text("#verdict")


def test_costs_have_a_unit_and_an_impossible_priority_is_infinite(show):
    page = show(page_of("I saw", "astar", "per-word"))
    page.press("2")
    assert page.texts(".list.waiting small") == ["bits", "bits", "bits", "bits/word"]
    page.slide(2)
    assert "∞" in [priority for *_, priority in page.rows(".agenda:first-child .list")]


def test_the_slider_and_the_lists_agree_after_going_back(show):
    page = show(page_of(TELESCOPE))
    page.press("2")
    page.slide(9)
    assert page.text(".list.popped th:first-child") == "9 popped"
    page.leave_and_go_back()
    page.press("2")
    assert [f"{pop} popped" for pop in page.each("#time", "Math.round(e.value)")] == page.texts(
        ".popped th:first-child"
    )


# A long sentence on a projector


@pytest.fixture
def long_page(request):
    """A treebank's chart is fuller and its labels are longer, so it is taken where the data is at hand."""
    if not os.environ.get("DEDUCE_CORPORA"):
        return page_of(THIRTY_WORDS, "inside", "boundary")
    folder = request.getfixturevalue("corpora") / "wsj"
    lines = (folder / "wsj-dev.txt").read_text(encoding="utf-8").splitlines()
    sentence = next(line for line in lines if len(line.split()) == 30)
    return page_of(sentence, "inside", "boundary", name=folder / "wsj.pcfg", engine="native")


def assert_legible(page, picture):
    """All type has 11 pixels, only panels scroll, and the picture is whole with its words apart."""
    scaled = "parseFloat(getComputedStyle(e).fontSize) * Math.hypot(e.getCTM?.().a ?? 1, e.getCTM?.().b ?? 0)"
    assert min(page.each("body :not(:empty, g, svg, title)", scaled)) >= 10.99
    assert page.run("const e = document.documentElement; return [e.scrollWidth, e.scrollHeight]") == list(page.size)
    assert lies_in(page.boxes(f"{picture} svg")[0], page.boxes(f"{picture} .window")[0])
    assert len(page.texts(f"{picture} .word")) == 30
    assert page.collisions(f"{picture} :is(.word, .label)") == []


@pytest.mark.parametrize("size", SCREENS, ids=str)
def test_thirty_words_are_legible(show, long_page, size):
    assert len(long_page.encode()) < 5_000_000
    page, screen = show(long_page, size), {"left": 0, "top": 0, "right": size[0], "bottom": size[1]}
    assert_legible(page, "#chart")
    labels = page.each("#chart .in-parse", "[e.children[1].textContent, e.children[2].textContent.split(/: |, /)[1]]")
    assert all(text == label if len(label) <= 3 else text[:2] == label[:2] for text, label in labels)
    assert any(len(label) == 3 for _, label in labels)

    page.click(cell("3:4"))
    assert page.text("#place") == "3:4"
    assert all(lies_in(page.boxes(part)[0], screen) for part in ("#items tr", "#item", "#open-proof"))
    assert page.boxes("#items")[0]["left"] > page.boxes("#chart")[0]["right"]

    page.press("2")
    assert_legible(page, "#tree")
    page.click("#tree .label")
    page.click("#open-proof")
    assert page.boxes("#proof")[0]["width"] > 0.9 * size[0]
    page.press("ESCAPE")
    assert page.boxes("#proof") == []

    page.press("g")
    assert_legible(page, ".agenda:last-child")
    cells = page.boxes(".list td:first-child")
    assert len(cells) == 24
    assert all(map(lies_in, page.boxes(".list .item > :last-child"), cells))
    assert all(lies_in(box, screen) for box in cells)
    assert all(re.search(r" \d+:\d+$|^goal$", text) for text in page.texts(".list .item"))


def test_a_tree_is_fitted_to_the_room_that_the_side_panel_leaves(show):
    page = show(page_of(f"{PARK} with a dog in London"))
    page.press("2")
    (before,) = page.boxes("#tree svg")
    page.click("#tree .label")
    (window,) = page.boxes("#tree .window")
    assert before["width"] > window["width"]
    assert lies_in(page.boxes("#tree svg")[0], window)


def test_the_zoom_buttons_cover_no_picture(show):
    page = show(page_of(PARK, "inside", "boundary", beam=10))
    for tab in "12":
        page.press(tab)
        buttons, windows = page.boxes(".zoom"), page.boxes(".window")
        assert len(buttons) == len(windows) == 2
        assert not any(overlap(one, other) for one in buttons for other in windows)


def test_zooms_and_pans(show):
    page = show(page_of(THIRTY_WORDS))
    (fitted,), (frame,) = page.boxes(cell("10:20")), page.boxes("#chart")
    page.click("#chart-bar .zoom-in")
    page.press("+")
    (zoomed,) = page.boxes(cell("10:20"))
    assert zoomed["width"] > 1.8 * fitted["width"]
    page.drag(middle(frame), frame["y"] + frame["height"] / 2, -80, -60)
    (dragged,) = page.boxes(cell("10:20"))
    assert [dragged[axis] - zoomed[axis] for axis in "xy"] == pytest.approx([-80, -60], abs=2)
    assert page.text("#place") == "0:30"
    page.press("0")
    assert page.boxes(cell("10:20")) == [fitted]


# Other programs


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("browser", ["chromium"], indirect=True)  # the tests below show each kind of page in both
def test_every_shipped_system_shows_its_chart_and_its_search(show, system):
    page = show(page_of_system(system))
    assert page.places("#chart .in-parse")
    assert page.rows("#items")
    page.run("for (const button of document.querySelectorAll('#chart-sheets button, #tabs button')) button.click()")
    page.press("g")
    assert page.text(".status").startswith("Reached the goal")


def test_marginals_are_a_heat_map_for_each_relation(show):
    example, page = PROGRAMS["chain"].given, show(page_of_system("chain"))
    place = "emit · Tag = {1} · Start = {0}".format
    tags = Distribution("chain", example.arrays, example.length, engine="python")
    assert page.texts("#chart-sheets button") == ["emit", "move", "tags", "goal"]
    assert page.texts("#chart .axis") == ["↓ Tag", "→ Start"]
    shown = dict(page.each("#chart .cell", "[e.dataset.place, e.children[1].textContent]"))
    for (start, tag), marginal in np.ndenumerate(tags.marginals["emit"]):
        assert float(shown[place(start, tag)].strip("<%") or 0) == pytest.approx(100 * marginal, abs=0.51)
    best = {place(start, tag) for start, tag in np.argwhere(tags.argmax["emit"])}
    assert set(page.places("#chart .in-parse")) == best
    page.click("#chart-sheets button", "move")
    assert page.texts("#chart .axis") == ["↓ Tag", "→ Next"]


@pytest.mark.parametrize("system", ["eisner", "dependencies"])
def test_dependencies_are_drawn_as_arcs(show, system):
    page, result = show(page_of_system(system)), PROGRAMS[system].parse(kbest=2)
    first, second = ({f"{head}>{k}" for k, head in enumerate(d.tree.annotation.heads, 1)} for d in result.kbest)
    assert set(page.each("#arcs .arc.taken", "e.dataset.ends")) == first
    page.press("]")
    assert set(page.each("#arcs .arc.added", "e.dataset.ends")) == second - first
    assert set(page.each("#arcs .arc.rival", "e.dataset.ends")) >= first - second
    words = page.boxes("#arcs :is(.root, .word)")
    arrows = dict(zip(page.each("#arcs .arc", "e.dataset.ends"), page.boxes("#arcs .arc .head"), strict=True))
    assert list(map(middle, arrows.values())) == pytest.approx([middle(words[int(e[-1])]) for e in arrows], abs=15)
    page.click("#arcs .arc.added text")
    assert page.each("#arcs .arc.chosen", "e.dataset.ends")[0] in second - first
    assert page.each("#arcs .arc.chosen", "e.firstChild.textContent")[0].endswith(page.texts("#weights dd")[-1])


def test_every_arc_of_thirty_words_has_its_number_and_nested_arcs_do_not_cross(show):
    scores = {"arc": 2 * np.random.default_rng(0).normal(size=(31, 31))}
    text = explore(Parser(None, rules="dependencies", engine="python", kbest=1), arrays=scores, length=30)
    page = show(text)
    page.press("2")
    shares = {f"{arc['head']}>{arc['dependent']}": arc["posterior"] for arc in data_of(text)["marks"]["arcs"]}
    for ends, caption in page.each("#arcs .arc", "[e.dataset.ends, e.lastChild.textContent]"):
        assert float(caption.strip("<%")) == pytest.approx(100 * shares[ends], abs=1)
    assert page.collisions("#arcs text") == []
    assert lies_in(page.boxes("#arcs svg")[0], page.boxes("#arcs .window")[0])
    points = "Array.from({ length: 19 }, (_, k) => e.getPointAtLength((e.getTotalLength() * (k + 1)) / 20))"
    for kind in "taken", "rival":
        lines = f"#arcs .{kind} .line"
        spans = [sorted(map(int, ends.split(">"))) for ends in page.each(lines, "e.parentNode.dataset.ends")]
        arcs = f"[...document.querySelectorAll('{lines}')]"
        is_under = page.each(lines, f"((own) => {arcs}.map((arc) => own.every((p) => arc.isPointInFill(p))))({points})")
        nested = [
            is_under[inner][outer]
            for (inner, (start, end)), (outer, (left, right)) in permutations(enumerate(spans), 2)
            if left <= start and end <= right and end - start < right - left
        ]
        assert nested
        assert all(nested)


@pytest.mark.parametrize("system", ["spans", "semi-markov", "dense-pcfg"])
def test_parses_that_differ_only_in_labels_have_different_pictures(show, system):
    page, pictures = show(page_of_system(system)), set()
    for _ in range(4):
        pictures.add(tuple(page.texts(":is(#tree, #arcs) text")))
        assert page.collisions(":is(#tree, #arcs) text") == []
        page.press("]")
    assert len(pictures) == 4


def test_rules_that_name_no_nodes_show_their_proofs(show):
    rules = Rules.from_string("""%array score(Start, End, Label)
        tree(I, J) += score(I, J, _) if J = I + 1.
        tree(I, J) += score(I, J, _) * tree(I, K) * tree(K, J).
        goal += tree(0, N) * final(N).""")
    score = np.zeros((3, 3, 2))
    score[0, 1, 1], score[1, 2, 0], score[0, 2, 1] = 3, 2, 1
    page = show(explore(Parser(None, rules=rules, engine="python"), arrays={"score": score}, length=2))
    entries = {text for text in page.texts("#tree .label") if text.startswith("score")}
    assert entries == {"score(0, 1, 1)", "score(1, 2, 0)", "score(0, 2, 1)"}
    page.press("]")
    page.click("#tree .label.added")
    assert page.texts("#tree .label.added") == page.texts("#item-text") == ["score(0, 2, 0)"]


def test_tags_with_no_words_are_numbered_as_their_heat_map_is(show):
    page = show(page_of_system("chain"))
    assert page.texts("#arcs .word") == ["0:1", "1:2", "2:3"]
    page.click("#arcs .tag")
    assert page.text("#place").endswith("Start = 0")


def test_tags_lie_under_their_words(show):
    page = show(page_of_system("hmm"))
    assert page.texts("#arcs .tag text") == ["Noun", "100%", "Modal", "94%", "Verb", "87%"]
    tags, words = (list(map(middle, page.boxes(f"#arcs {part}"))) for part in (".tag", ".word"))
    assert tags == pytest.approx(words, abs=3)


def test_an_item_with_four_positions_keeps_them_and_branches_cross(show):
    page = show(page_of_system("lcfrs"))
    words = sorted(zip(map(middle, page.boxes("#tree .word")), page.texts("#tree .word"), strict=True))
    assert [word for _, word in words] == PROGRAMS["lcfrs"].words != page.texts("#tree .word")
    assert page.texts("#chart .axis") == ["↓ I, with the word that starts there", "→ J, with the word that ends there"]
    page.click("#chart-sheets button", "two")
    page.click("#chart .in-parse")
    assert re.fullmatch(r"two\(\w+(, \d){4}\)", page.rows("#items")[0][0])


def test_a_users_own_rules(show, deduce, tmp_path):
    rules = """first: seen(just(W), J) += 1/2 * word(W, 0, J).
               later: seen(and(T, W), J) += seen(T, I) * word(W, I, J).
               goal += seen(_, N) * final(N)."""
    assert deduce("explore", "my.rules", "John loves", "-o", "page.html", files={"my.rules": rules}).returncode == 0
    page = show((tmp_path / "page.html").read_text(encoding="utf-8"))
    page.click("#chart-sheets button", "goal")
    page.click("#open-proof")
    assert page.texts("#proof .name") == ["goal", "later", "first"]
    assert 'seen(and(just("John"), "loves"), 2)' in page.texts("#proof code")


# Awkward inputs


def test_words_stay_text(show):
    page = show(page_under("S -> " + " ".join(f"'{word}'" for word in AWKWARD), iter(AWKWARD), rule_counts=True))
    assert page.text("h1") == " ".join(AWKWARD)
    assert page.texts("#tree .word") == AWKWARD
    assert page.run("return [document.scripts.length, document.images.length]") == [2, 0]


def test_works_in_a_notebooks_frame(show):
    page = show(f'<meta charset="utf-8"><meta name="notebook">{page_of(TELESCOPE)._repr_html_()}')
    page.driver.switch_to.frame(0)
    words = page.texts("#tree .word")
    page.driver.switch_to.default_content()
    assert words == TELESCOPE.split()


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
@pytest.mark.parametrize(
    ("grammar", "sentence", "expected"),
    [
        ("S -> 'a' [0.5] | [0.5]", "", "ε"),
        ("S -> 'a' [1]", "", "No parse"),
        ("S -> S [2] | 'a' [1]", "a", "a cycle gains weight"),
        ("S -> S [1] | 'a' [1]", "a", "no outside weights"),
        ("S -> 'a' S [1e-200] | 'a' [1e-200]", "a a a", "probability 1.00e-600"),
    ],
)
def test_edge_cases(show, grammar, sentence, expected):
    assert expected in "".join(show(page_under(grammar, sentence)).texts("header, #parse-bar, main"))


def test_says_what_it_left_out(show, monkeypatch):
    monkeypatch.setattr(cells, "_MOST_BYTES", 1000)
    monkeypatch.setattr(timeline, "_MOST_BYTES", 3000)
    page = show(explore(parser_of(), TELESCOPE))
    page.press("3")
    assert re.search(r"lists \d+ of its \d+ items.*has \d+ steps for \d+ pops", page.text("#notes"))
