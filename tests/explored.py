"""Inputs for the explorer's tests: a few sentences, and an example for each shipped system."""

import json
import re
from functools import cache

from programs import PROGRAMS, STACK_PARSERS

from deduce import Grammar, Parser
from deduce.explorer import explore
from deduce.support.files import shipped

TELESCOPE = "I saw the man with the telescope"
PARK = f"{TELESCOPE} in the park"
SYSTEMS = sorted(shipped(".rules").keys() - STACK_PARSERS)


def parser_of(name="english", **options):
    return Parser(Grammar.load(name), **{"engine": "python"} | options)


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*)</script>', page)[1])


def example_of(system):
    """Gives a parser and an input. A system that is not among the programs must read a grammar."""
    if system in PROGRAMS:
        return PROGRAMS[system].parser(), PROGRAMS[system].given
    return parser_of("john-loves-mary", rules=system), "John loves Mary"


@cache
def page_of_system(system):
    return explore(*example_of(system))
