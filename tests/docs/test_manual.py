import doctest
import re

import manual
import pytest

pytestmark = pytest.mark.slow

every_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)


@every_page
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    assert manual.refreshed(page, tmp_path) == text
    monkeypatch.chdir(tmp_path)
    python = "\n".join(block["body"] for block in manual.BLOCK.finditer(text) if block["language"] == "pycon")
    assert not doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(python, {}, page.name, None, 0)).failed


@every_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", manual.BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@every_page
def test_links_name_headings_that_exist(page):
    def prose(path):
        return manual.BLOCK.sub("", path.read_text(encoding="utf-8"))

    def anchors(path):
        headings = re.findall(r"(?m)^#+ (.*)", prose(path))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = re.findall(r"\]\(([^)#:]*)#([^)]+)\)", prose(page))
    assert [(file, name) for file, name in links if name not in anchors(page.parent / (file or page.name))] == []


def test_the_readme_shows_the_shipped_cky():
    rules = (manual.ROOT / "specs" / "cky.rules").read_text(encoding="utf-8").rpartition("\n\n")[2]
    assert rules in manual.PAGES[0].read_text(encoding="utf-8")
