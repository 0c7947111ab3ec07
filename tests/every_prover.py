"""The three provers, and a parser that fails the test if another runs than the one that was meant."""

import pytest

from deduce import Parser

PROVERS = {
    "python": {"engine": "python"},
    "sweep": {"engine": "native"},
    "agenda": {"engine": "native", "schedule": "agenda"},
}
on_every_prover = pytest.mark.parametrize("prover", PROVERS.values(), ids=list(PROVERS))


class CheckedParser(Parser):
    """The native engine is meant to sweep, unless an option or a trace needs the agenda."""

    def job(self, *arguments, **keywords):
        job = super().job(*arguments, **keywords)
        make_result, make_reader = job.result, job.reader

        def result(semiring, options, began, events=0):
            made = make_result(semiring, options, began, events)
            if not made.cut_short or made.schedule:
                self._check(made, is_ordered=bool(events) or self._is_ordered)
            return made

        def reader(semiring, *purpose):
            made = make_reader(semiring, *purpose)
            self._check(made.chart, is_ordered=not job.policies.loses_nothing and self._is_ordered)
            return made

        job.result, job.reader = result, reader
        return job

    @property
    def _is_ordered(self):
        return bool(self.options.priority or self.options.overparse)

    def _check(self, ran, *, is_ordered):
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
