"""Tries a parser on one grammar after another, and keeps the counterexample that says most."""

import logging
from functools import partial
from itertools import islice

from deduce.rules.rule_file import Rules
from deduce.verification.context_free import generation
from deduce.verification.context_free.counterexample import Counterexample, Evidence
from deduce.verification.context_free.judge import judge
from deduce.verification.context_free.shrinking import shrunk
from deduce.verification.faults import GRAMMAR_FILE


def against_trees(rules: Rules, cnf: bool, seed: int, trials: int) -> tuple[int, int, Counterexample | None]:
    """Gives the numbers of grammars and of sentences that were tried, and what was found."""

    def is_about_another_grammar(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith(GRAMMAR_FILE)

    log = logging.getLogger("deduce")
    log.addFilter(is_about_another_grammar)  # the weights of the trial grammars do not sum to 1, on purpose
    try:
        grammars, sentences, found = _search(rules, cnf, seed, trials)
        return grammars, sentences, found and shrunk(found, partial(judge, rules), cnf)
    finally:
        log.removeFilter(is_about_another_grammar)


def _search(rules: Rules, cnf: bool, seed: int, trials: int) -> tuple[int, int, Counterexample | None]:
    sentences, found = 0, []
    for grammars, cases in enumerate(islice(generation.trials(seed, cnf), trials), 1):
        for case in cases:
            sentences += 1
            if counterexample := judge(rules, case):
                if counterexample.evidence is Evidence.ANSWER:
                    return grammars, sentences, counterexample
                found.append(counterexample)
    return trials, sentences, min(found, key=lambda c: (c.evidence, c.case.size), default=None)
