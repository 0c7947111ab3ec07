"""A parser's state after some words, which can be advanced by one more as often as one likes."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Self

from deduce.api.stepping import Prefix
from deduce.errors import DeduceError, in_quotes
from deduce.forest.answers import Answers, Spelling, shown, within
from deduce.forest.reader import Reader
from deduce.forest.result import Diagnosis, Result
from deduce.model.symbols import FIRST_SYMBOL, FIRST_TERM, plain_text
from deduce.provers.common.chart import Stats
from deduce.rules.clauses import Item
from deduce.rules.syntax import Constant, Term
from deduce.support import clock
from deduce.support.files import composed


class State(Prefix):
    """It never changes, and threads may share it. `Parser.start()` makes the first.

    Every method raises LimitError if it passes one of the parser's limits. The state is none the worse for that.
    """

    def advance(self, word: str) -> Self:
        """Gives the state after one more token, which is taken as it is. The two share all the work up to here."""
        if not isinstance(word, str):
            raise DeduceError(f"advance takes one token as a string, not {word!r}")
        if " " in word and len(word.split()) > 1 and word not in self._stepper.system.word_codes:
            raise DeduceError(f"advance takes one token, but {in_quotes(word)} is several; advance by each in turn")
        after = type(self)(self._stepper, self, word if word.isascii() else composed(word))
        self._stepper.step(after, self._stepper.limits())
        return after

    def result(self) -> Result:
        """Gives what `parse` would for the words so far. For a tree, or any option that reads one, it parses them."""
        stepper, began, words = self._stepper, clock.now(), self.words
        parser, semiring, options = stepper.parser, stepper.parser.semiring, stepper.parser.options
        if not stepper.is_in_columns or options.reads_forest or options.fallback:
            return parser.parse(words)
        values = stepper.items(self, parser.plan.goal, stepper.limits()).values
        if values and parser.builds_trees:
            return parser.parse(words)
        items, log = stepper.count_items(self), semiring.proved_in.log
        return Result(
            input=" ".join(words),
            parsed=bool(values),
            value=shown(values, semiring)[0] if values else semiring.shown(semiring.zero),
            log_value=(log and log(values[0])) if values else -math.inf,
            exact=True,
            reason=None if values else "the words so far have no proof",
            semiring=semiring.name,
            engine="native",
            schedule="sweep",
            storage="columns",
            stats=Stats(items, items, items, seconds=clock.now() - began),
            answers=None if options.query is None else self.query(options.query),
            diagnosis=None if values else _diagnosis(partial(parser.parse, words)),
        )

    def query(self, pattern: str) -> Answers:
        """Gives the items that match a pattern, such as `phrase(A, 0, 3)`, as the option `query` would."""
        stepper, number, terms, paths = self._stepper.asked(pattern)
        relation, reader = stepper.system.plan.relations[number], stepper.reader(self)
        last = terms[relation.positions[-1]] if terms and relation.positions else None
        end = last.value if isinstance(last, Constant) and isinstance(last.value, int) else None
        items, values, term = stepper.items(self, number, stepper.limits(), end)
        rows = [row for row, item in enumerate(items) if _matches(item, terms, reader)]
        arguments = [[items[row][1 + column] for row in rows] for column in range(relation.arity)]
        variables = [[within(term, path, code) for code in arguments[column]] for column, *path in paths]
        spelling = Spelling.of(list({code for column in (*arguments, *variables) for code in column}), reader, term)
        values = shown([values[row] for row in rows], stepper.parser.semiring)
        return Answers(relation.name.removesuffix("?"), arguments, variables, values, spelling)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} after {in_quotes(' '.join(self.words))}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Its columns hold addresses, so a copy proves them again."""
        return type(self).after, (self._stepper, self.words)


def _diagnosis(parse: Callable[[], Result]) -> Diagnosis:
    """Parses the words whole, if it is read."""
    whole = cache(lambda: parse().diagnosis or Diagnosis(lambda: None, lambda: None))
    return Diagnosis(lambda: whole().joined_pieces, lambda: whole().stuck)


def _matches(item: Item, terms: Sequence[Term], reader: Reader) -> bool:
    bound: dict[Term, int] = {}
    for term, code in zip(terms, item[1:], strict=False):
        if not isinstance(term, Constant):
            is_same = bound.setdefault(term, code) == code
        elif FIRST_SYMBOL <= code < FIRST_TERM:
            is_same = term.value == plain_text(reader.sentence.symbols.decode(code))
        else:
            is_same = term.value == code
        if not is_same:
            return False
    return True
