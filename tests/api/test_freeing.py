"""A chart's memory serves the next sentence only if nothing keeps the chart waiting for the garbage collector."""

import weakref

import pytest
from every_prover import PROVERS, on_every_prover

from deduce import Grammar, Parser
from deduce.support.cache import uncollected

ENGLISH = Grammar.load("english")
EXTRAS = [{}, {"kbest": 5}, {"marginals": True}, {"samples": 3}, {"entropy": True}, {"decode": "max-recall"}]


@on_every_prover
@pytest.mark.parametrize("extras", EXTRAS, ids=str)
def test_a_result_frees_its_charts_at_once(prover, extras, monkeypatch):
    parser, charts = Parser(ENGLISH, **prover, **extras), []
    prove = parser.engines.prove

    def watched(*arguments):
        charts.append(weakref.ref(chart := prove(*arguments)))
        return chart

    monkeypatch.setattr(parser.engines, "prove", watched)
    with uncollected():
        results = [parser.parse(sentence) for sentence in ("I saw the man with the telescope", "saw the the")]
        assert [result.parsed for result in results] == [True, False]
        assert results[0].schedule == ("sweep" if prover == PROVERS["sweep"] else "agenda")
        assert len(charts) >= 2
        assert not any(chart() for chart in charts)
