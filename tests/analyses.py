"""Lets the tests share the analyses of small grammars, which are each too quick to be kept in the cache on disk."""

import pickle

from deduce.support.cache import remembered

USERS = ["deduce.api.engines", "deduce.estimates.outlooks", "deduce.provers.sweep.runtime"]
_MOST_KEPT = 2000
_kept = {}


def remembered_in_memory(key, compute):
    """The first to ask gets what was computed, and the others get copies, as they would from the disk."""
    if content := _kept.get(key):
        return pickle.loads(content)
    if len(_kept) >= _MOST_KEPT:
        _kept.clear()
    value = remembered(key, compute)
    _kept[key] = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return value
