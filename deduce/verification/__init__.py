"""Tests a deduction system: against another, for structures that it builds twice, or against a grammar's trees."""

from deduce.verification.difference import Difference
from deduce.verification.faults import Fault
from deduce.verification.search import Coverage
from deduce.verification.trials import TRIALS, Verdict, verify

__all__ = ["TRIALS", "Coverage", "Difference", "Fault", "Verdict", "verify"]
