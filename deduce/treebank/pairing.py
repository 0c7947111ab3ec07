"""Pairs each gold tree with its parse."""

from itertools import groupby

from deduce.errors import DeduceError
from deduce.model.tree import Tree, printed
from deduce.treebank.crossing import sentence_of
from deduce.treebank.reader import Entry, Gap, Treebank, Trees, entries
from deduce.treebank.transforms import stripped

_Parts = list[Entry | Gap]


def paired(gold: Trees, parsed: Trees) -> list[tuple[Entry, Entry | Gap]]:
    """Pairs the trees in order. A blank line among the parses comes back as a sentence with no parse.

    A blank line may be a failed parse or mere layout, and a skipped gold tree may or may not have been given to the
    parser. The gaps that count are the fewest kinds that make the two sides equally long. If none do, the parses on one
    line are one sentence with no root, as they are to EVALB. The caller compares the words of each pair, so a wrong
    pairing cannot pass unseen.
    """
    truths: _Parts = gold.with_gaps() if isinstance(gold, Treebank) else [*entries(gold)]
    guesses: _Parts = parsed.with_gaps(blanks_suffice=True) if isinstance(parsed, Treebank) else [*entries(parsed)]
    gold_readings, parsed_readings = _readings(truths), _readings(guesses)
    for theirs in parsed_readings + _readings(_joined_by_line(guesses)):
        for ours in gold_readings:
            shared = min(len(ours), len(theirs))
            if all(map(_is_blank, ours[shared:] + theirs[shared:])):
                return [
                    (truth, Entry(None, guess.where) if _is_blank(guess) else guess)
                    for truth, guess in zip(ours, theirs, strict=False)
                    if isinstance(truth, Entry)
                ]
    counts = f"the gold trees number {len(gold_readings[0])} and the parsed ones {len(parsed_readings[0])}"
    place = _first_difference(gold_readings[0], parsed_readings[0])
    raise DeduceError(f"{counts}, and {place}; write () or one blank line for a sentence with no parse")


def _joined_by_line(parts: _Parts) -> _Parts:
    joined: _Parts = []
    for where, group in groupby(parts, key=lambda part: part.where):
        on_line = list(group)
        trees = tuple(part.tree for part in on_line if isinstance(part, Entry) and part.tree)
        joined += [Entry(Tree("", trees), where)] if len(trees) == len(on_line) > 1 else on_line
    return joined


def _first_difference(truths: _Parts, guesses: _Parts) -> str:
    """Says where two sides of different lengths fall out of step."""
    for truth, guess in zip(truths, guesses, strict=False):
        if _words(guess) and _words(guess) != _words(truth):
            return f"the parse at {guess.where} is the first with other words than its gold tree, at {truth.where}"
    if len(truths) > len(guesses):
        return f"the gold tree at {truths[len(guesses)].where} is the first with no parse"
    return f"the parse at {guesses[len(truths)].where} is the first with no gold tree"


def _words(part: Entry | Gap) -> list[str]:
    tree = stripped(part.tree) if isinstance(part, Entry) and part.tree else None
    return [printed(word) for word in sentence_of(tree)] if tree else []


def _readings(parts: _Parts) -> list[_Parts]:
    """Lists the trees alone, then with the skipped ones, then with the blank lines too."""
    return [[part for part in parts if isinstance(part, Entry)], [part for part in parts if not _is_blank(part)], parts]


def _is_blank(part: Entry | Gap) -> bool:
    return isinstance(part, Gap) and part.reason is None
