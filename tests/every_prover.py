"""The three provers, and a parser that fails the test if another runs than the one that was meant."""

import pytest

from deduce import Parser
from deduce.api.job import Job

PROVERS = {
    "python": {"engine": "python"},
    "sweep": {"engine": "native"},
    "agenda": {"engine": "native", "schedule": "agenda"},
}
on_every_prover = pytest.mark.parametrize("prover", PROVERS.values(), ids=list(PROVERS))


class _CheckedJob(Job):
    """A class, since closures would put the job on a cycle, and its charts would wait for the collector."""

    def result(self, semiring, options, began, events=0):
        made = super().result(semiring, options, began, events)
        if not made.cut_short or made.schedule:
            self.parser.check(made, is_ordered=bool(events) or self.parser.is_ordered)
        return made

    def reader(self, semiring, *purpose):
        made = super().reader(semiring, *purpose)
        self.parser.check(made.chart, is_ordered=not self.policies.loses_nothing and self.parser.is_ordered)
        return made


class CheckedParser(Parser):
    """The native engine is meant to sweep, unless an option or a trace needs the agenda."""

    def job(self, *arguments, **keywords):
        job = super().job(*arguments, **keywords)
        job.__class__, job.parser = _CheckedJob, self
        return job

    @property
    def is_ordered(self):
        return bool(self.options.priority or self.options.overparse)

    def check(self, ran, *, is_ordered):
        options = self.options
        has_beam = options.beam is not None or options.beam_delta is not None
        if options.engine != "auto":
            assert ran.engine == options.engine
            assert (
                ran.storage in {"python": ["python"], "native": ["rows", "tables", "spans", "hashed"]}[options.engine]
            )
        if options.engine == "python" or options.schedule == "agenda" or is_ordered or has_beam:
            assert ran.schedule == "agenda"
        elif options.engine == "native" and (options.span_beam, options.prune) == (None, None):  # or the agenda may run
            assert ran.schedule == "sweep"
