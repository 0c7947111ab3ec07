"""The weights of links in SLF, from their likelihoods or else from their posteriors."""

import math
from collections.abc import Callable

import numpy as np

from deduce.lattice.columns import Column
from deduce.lattice.graph import Arcs
from deduce.lattice.groups import Floats, Ints
from deduce.lattice.reading import Reading, is_sentence_marker
from deduce.lattice.slf_records import ABSENT, Part, Records

# The header's name for the scale of each likelihood.
_SCALES = {"a": "acscale", "l": "lmscale", "n": "ngscale", "r": "prscale", "ds": "duscale"}
_SCALES |= {f"x{k}": f"x{k}scale" for k in range(1, 10)}
_SRILM_PAUSE = "-pau-"


class Scales:
    """Turns likelihoods into scores, as the header and the user direct."""

    def __init__(self, records: Records, reading: Reading) -> None:
        header = records.header
        self._values = records.values
        self._is_srilm = reading.format == "srilm"
        scales = {name: _setting(header, scale, 1.0) for name, scale in _SCALES.items()}
        chosen = {"a": reading.acoustic_scale, "l": reading.lm_scale, "n": reading.lm_scale}
        scales |= {name: scale for name, scale in chosen.items() if scale is not None}
        self._scales = {name: scale for name, scale in scales.items() if name in records.links or name in records.nodes}
        self._base = _setting(header, "base", math.e)
        if self._base < 0:
            raise header["base"].field(0).error("base= must be the base of a logarithm, or 0 for plain probabilities")
        if self._base == 1:  # as in HTK
            self._base = math.e
        # SRILM gives the penalty as it gives a likelihood. For HTK it is a natural log, whatever the base.
        self._word_penalty = _setting(header, "wdpenalty", 0.0)
        if self._is_srilm and "wdpenalty" in header:
            self._word_penalty = float(self._logs(header["wdpenalty"])[0])

    def scores(self, find: Callable[[str], Ints], penalties: Floats) -> Floats:
        """Adds some records' likelihoods to their penalties. `find` gives their fields of a name, as a Part does."""
        scores = np.zeros(len(penalties))
        with np.errstate(over="ignore", invalid="ignore"):  # `bounded` refuses what these give
            for name, scale in self._scales.items():
                fields = find(name)
                logs = self._logs(self._values[fields[fields != ABSENT]])
                if scale:
                    scores[fields != ABSENT] += scale * logs
            return scores + penalties

    def has_likelihood(self, find: Callable[[str], Ints]) -> bool:
        return any(self._logs(self._values[fields[fields != ABSENT]]).any() for fields in map(find, self._scales))

    def penalty(self, label: str) -> float:
        is_free = not label or (self._is_srilm and (is_sentence_marker(label) or label == _SRILM_PAUSE))
        return 0.0 if is_free else self._word_penalty

    def _logs(self, column: Column) -> Floats:
        likelihoods = column.numbers("a likelihood")
        if not self._base and (odd := column.first(likelihoods < 0)):
            raise odd.error("with base=0 this is a probability, which cannot be negative")
        with np.errstate(over="ignore", divide="ignore"):
            return column.bounded(likelihoods * math.log(self._base) if self._base else np.log(likelihoods))


def _setting(header: Part, name: str, default: float) -> float:
    value = float(header[name].numbers(f"{name}=")[0]) if name in header else default
    if math.isinf(value):
        raise header[name].field(0).error(f"{name}= must be finite")
    return value


def by_posteriors(records: Records, arcs: Arcs, on_nodes: Ints) -> Floats:
    """Weighs each link by its share of the posterior that leaves its node. `on_nodes` finds the p= of each one's end.

    A path's weight is then its probability. The product of the posteriors themselves would count a choice again
    at each link that follows from it.
    """
    fields = records.links.find("p")
    fields = np.where((fields == ABSENT) & (np.bincount(arcs.ends)[arcs.ends] == 1), on_nodes, fields)
    is_given = fields != ABSENT
    if odd := records.links["J"].first(~is_given & (np.bincount(arcs.starts)[arcs.starts] > 1)):
        message = "the lattice's only weights are posteriors, but this link has none"
        raise odd.error(message, "give each link p=, or likelihoods such as a=")
    posteriors = np.ones(len(fields))
    posteriors[is_given] = _posteriors(records.values[fields[is_given]])
    totals, is_possible = np.bincount(arcs.starts, posteriors)[arcs.starts], posteriors > 0
    scores = np.full(len(fields), -math.inf)
    scores[is_possible] = np.log(posteriors[is_possible]) - np.log(totals[is_possible])
    return scores


def _posteriors(column: Column) -> Floats:
    posteriors = column.numbers("a posterior")
    # Recognisers' rounding takes some past 1, but none this far.
    if odd := column.first((posteriors < 0) | (posteriors >= 2)):
        raise odd.error("a posterior is a probability, from 0 to 1", "p= is no logarithm, whatever the base")
    return posteriors
