"""The conventions by which parses are scored, and the reader of EVALB's parameter files, which state them."""

from typing import Any

from attrs import frozen

from deduce.errors import DeduceError, Diagnostic, SourceError, did_you_mean, in_quotes
from deduce.support.files import PathName, read_text, require_text
from deduce.support.source import Source

_ENCODING_HINT = "save the file as UTF-8"
_NUMBERS = {"CUTOFF_LEN": "cutoff", "LABELED": "labelled", "MAX_ERROR": "max_errors", "DEBUG": None}
_LABELS = {"DELETE_LABEL": "deleted", "DELETE_LABEL_FOR_LENGTH": "not_in_length", "QUOTE_LABEL": "quote_tags"}
_PAIRS = {"EQ_LABEL": "equal_labels", "EQ_WORD": "equal_words"}


@frozen(kw_only=True)
class Parameters:
    """What a parameter file says. The defaults are EVALB's own, for a key that the file lacks."""

    cutoff: int = 40
    labelled: bool = True
    max_errors: int = 10
    deleted: frozenset[str] = frozenset()
    not_in_length: frozenset[str] = frozenset()
    quote_tags: frozenset[str] = frozenset()
    # Each pair is here in both orders. As in EVALB, two pairs that share a member do not make a third.
    equal_labels: frozenset[tuple[str, str]] = frozenset()
    equal_words: frozenset[tuple[str, str]] = frozenset()


COLLINS = Parameters(
    deleted=frozenset({"TOP", "-NONE-", ",", ":", "``", "''", "."}),
    not_in_length=frozenset({"-NONE-"}),
    equal_labels=frozenset({("ADVP", "PRT"), ("PRT", "ADVP")}),
)


def read_parameters(path: PathName) -> Parameters:
    """Reads a .prm file: a key and its values on each line, and # before a comment line."""
    source = Source(read_text(path), str(path), _ENCODING_HINT)
    numbers: dict[str, Any] = {}
    sets: dict[str, set[Any]] = {}
    mistakes = []
    lines = [(number, line) for number, line in enumerate(source.lines, 1) if line.strip()[:1] not in ("", "#")]
    for number, line in lines:
        require_text(line, source.place_at(number), _ENCODING_HINT)
        key, *values = line.split()
        place = source.place_at(number, line.index(key) + 1, len(key))
        count = 2 if key in _PAIRS else 1
        if values[count : count + 1] and values[count].startswith("#"):  # a first value of # is the Penn tag
            del values[count:]
        if key not in (keys := [*_NUMBERS, *_LABELS, *_PAIRS]):
            hint = did_you_mean(key, keys) or "the keys are " + ", ".join(keys)
            mistakes.append(Diagnostic(place, f"unknown key {in_quotes(key)}", hint))
        elif len(values) != count:
            wanted = "two values" if key in _PAIRS else "one value"
            mistakes.append(Diagnostic(place, f"{key} takes {wanted}, not {len(values)}", "write one on each line"))
        elif key in _LABELS:
            sets.setdefault(_LABELS[key], set()).add(values[0])
        elif key in _PAIRS:
            sets.setdefault(_PAIRS[key], set()).update({tuple(values), tuple(reversed(values))})
        elif not (values[0].isdecimal() and len(values[0]) < 20):
            mistakes.append(Diagnostic(place, f"{key} takes a whole number, not {in_quotes(values[0])}"))
        elif name := _NUMBERS[key]:
            numbers[name] = bool(int(values[0])) if key == "LABELED" else int(values[0])
    if mistakes:
        raise SourceError(*mistakes[:10])
    if not lines:
        raise DeduceError(f"there are no parameters in {path}; a line looks like DELETE_LABEL TOP")
    settings: dict[str, Any] = numbers | {name: frozenset(members) for name, members in sets.items()}
    return Parameters(**settings)
