"""A chart in the user's terms: labels, words and items as text."""

import contextlib
import copy
import math
import threading
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from deduce.grammar.model import Grammar
from deduce.grammar.rule_book import RuleBook
from deduce.model.symbols import FIRST_TERM, Prefix, as_written, plain_text
from deduce.model.weights import NEAR_OVERFLOW, out_of_range, short_text
from deduce.provers.common.chart import Chart, Node, OutsideWeights, Proof
from deduce.provers.common.exactness import Certainty, certainty_of
from deduce.provers.common.sentence import Sentence
from deduce.provers.common.system import System
from deduce.rules.chains import Chains, NotAChain, proofs_are_in_order
from deduce.rules.clauses import WEIGHTS, Item, span_of
from deduce.rules.inputs import WORD
from deduce.rules.syntax import CONS, NIL
from deduce.semirings import INSIDE, VITERBI, Semiring
from deduce.support.lazy import lazy

if TYPE_CHECKING:
    from deduce.treebank.projection import Projection

TermFinder = Callable[[int], Item]
NO_CHART: Any = None  # for a reader that only names items
_LONGEST_TERM = 2000  # in parts; terms share subterms, so one may be far larger than the chart


class Naming:
    """What the %tree lines say, for every sentence. `rename` may change a label, or hide it with None.

    The grammar's labeller knows the categories that were invented for its operators and features.
    """

    def __init__(self, system: System, rename: Callable[[str], str | None], grammar: Grammar | None = None) -> None:
        self.system, self.rename = system, rename
        self._grammar = grammar
        self.rule_book = RuleBook(grammar, system.word_codes)
        labeller = grammar.labeller if grammar else None
        self._written_names = labeller.names if labeller else {}
        # Features are read off a whole tree of the grammar's own categories.
        is_by_category = all(len(pattern.label) == 1 for pattern in system.plan.trees)
        self.labeller = labeller if labeller and labeller.rules and is_by_category else None
        self._patterns = []
        for pattern in system.plan.trees:
            place = {column: 1 + k for k, column in enumerate(system.plan.relations[pattern.relation].labels)}
            required = [(place[column], system.code(constant)) for column, constant in pattern.required]
            self._patterns.append((pattern.relation, required, [place[column] for column in pattern.label]))
        self.usual_name = cache(lambda label: self.name(label, lambda code: plain_text(system.symbols.decode(code))))
        self.usual_category = cache(
            lambda label: self.name(label, lambda code: plain_text(system.symbols.decode(code)), as_proved=True)
        )
        self.per_thread = threading.local()  # for what the compiled readers keep from one tree to the next
        self.chains: Chains | None = None
        with contextlib.suppress(NotAChain):
            self.chains = Chains.of(system.plan)
        self.is_in_order = self.chains is not None or proofs_are_in_order(system.plan)

    @lazy
    def needs_known_words(self) -> bool:
        """Whether one unknown word is sure to leave a sentence with no parse."""
        from deduce.rules.paths import path_faults  # only a failure needs it

        return bool(self.chains and self.chains.ignores_unknown_words) and not any(path_faults(self.system.plan))

    @lazy
    def projection(self) -> "Projection":
        from deduce.treebank.projection import Projection  # few runs need it

        return Projection(self._grammar)

    @lazy
    def coarse_codes(self) -> Sequence[int]:
        """By symbol: the code of the one that stands for it once annotations are left out. It is empty with none."""
        from deduce.treebank.projection import coarse_codes

        projection = self.projection
        return array("i", () if projection.changes_nothing else coarse_codes(self.system.symbols, projection.category))

    def name(self, label: Item, text_of: Callable[[int], str], *, as_proved: bool = False) -> str | None:
        """None unless the label is a tree node's. Pieces of binarised rules and dotted rules never are."""
        symbols = self.system.symbols
        for relation, required, places in self._patterns:
            if relation == label[0] and all(label[place] == code for place, code in required):
                codes = [label[place] for place in places]
                if not any(symbols.is_symbol(code) and isinstance(symbols.decode(code), Prefix) for code in codes):
                    parts = [text if as_proved else self._written_names.get(text, text) for text in map(text_of, codes)]
                    name = ":".join(filter(None, parts)) or self.system.plan.relations[relation].name
                    return None if None in parts else name if as_proved else self.rename(name)
        return None


class Reader:
    def __init__(self, naming: Naming, sentence: Sentence, chart: Chart) -> None:
        self.naming, self.system, self.sentence, self.chart = naming, naming.system, sentence, chart
        self.name: Callable[[Item], str | None] = naming.usual_name
        self.category: Callable[[Item], str | None] = naming.usual_category  # the plain grammar's
        self.has_usual_names = not sentence.has_unknown_words and not self.system.plan.has_terms
        if not self.has_usual_names:
            self.name = cache(lambda label: naming.name(label, self.plain))
            self.category = cache(lambda label: naming.name(label, self.plain, as_proved=True))

    def detached(self) -> "Reader":
        """Gives one that can still name items which have no terms, and keeps neither the chart nor the arrays alive."""
        sentence = copy.copy(self.sentence)
        vars(sentence).pop("facts", None)
        sentence.arrays = None
        return Reader(self.naming, sentence, NO_CHART)

    @lazy
    def outside(self) -> OutsideWeights:
        return self.chart.outside()

    @lazy
    def _constants(self) -> dict[Item, str]:
        """The weights in each rule, as written."""
        plan, code = self.system.plan, self.system.code
        return {
            (fact.relation, *map(code, fact.arguments)): " * ".join(short_text(w.number) for w in fact.weights)
            for fact in plan.written_facts
            if plan.relations[fact.relation].name == WEIGHTS
        }

    @property
    def is_whole(self) -> bool:
        """Whether the chart is sure to hold every parse."""
        return certainty_of(self.chart) is Certainty.EVERY_ITEM

    def total(self, semiring: Semiring[Any]) -> Any:
        """Gives the value of a goal that was proved. Raises LimitError if its log has left the range of a float."""
        total = semiring.checked(self.chart.values([self.chart.goal])[0])
        if semiring in (VITERBI, INSIDE) and total == math.inf and self._comes_near_overflow(semiring):
            raise out_of_range()
        return total

    def _comes_near_overflow(self, semiring: Semiring[Any]) -> bool:
        """A sum that diverges is infinite at once, whereas a log that overflows grows step by step."""
        plan, chart = self.system.plan, self.chart
        weighted = (r for r in (*plan.arrays, *plan.dynamic.derived) if not plan.relations[r].boolean)
        logs = chart.values([node for relation in weighted for node in chart.nodes(relation)])
        return any(NEAR_OVERFLOW < log < math.inf for log in (*logs, *self.system.values(semiring).values()))

    def word(self, node: Node) -> str:
        """The token that the user gave."""
        return self.sentence.token(*self.chart.item(node)[1:])

    def is_word(self, node: Node) -> bool:
        return self.chart.label(node)[0] == WORD

    def span(self, node: Node) -> tuple[int, int]:
        return span_of(self.chart.item(node), self.system.plan.relations, self.sentence.length)

    def text(self, item: Item, term: TermFinder | None = None) -> str:
        """The item as a rule file would write it."""
        name = self.system.plan.relations[item[0]].name.removesuffix("?")
        if name == WEIGHTS:
            return self._constants[item]
        arguments = [self.written(code, term) for code in item[1 : 1 + self.system.plan.relations[item[0]].arity]]
        return f"{name}({', '.join(arguments)})" if arguments else name

    def written(self, code: int, term: TermFinder | None = None) -> str:
        symbol = self._symbol
        if code < FIRST_TERM:
            return symbol(code)
        return "".join([part if isinstance(part, str) else symbol(part) for part in self._parts(code, term)])

    @lazy
    def _symbol(self) -> Callable[[int], str]:
        decode = self.sentence.symbols.decode
        return cache(lambda code: as_written(decode(code)))

    def plain(self, code: int) -> str:
        """Square brackets, since round ones belong to the tree."""
        decode, marks = self.sentence.symbols.decode, str.maketrans("()", "[]", " ")
        return "".join(p.translate(marks) if isinstance(p, str) else plain_text(decode(p)) for p in self._parts(code))

    def content(self, proof: Proof) -> tuple[object, ...]:
        """Orders tied proofs by what they say, and so in the same way for every prover."""
        items = [self.chart.item(child) for child in proof.children]
        if not self.system.plan.has_terms:
            return proof.clause, items
        return proof.clause, [[(c, "") if c < FIRST_TERM else (FIRST_TERM, self.written(c)) for c in i] for i in items]

    def _parts(self, code: int, term: TermFinder | None = None) -> list[str | int]:
        """An argument from left to right, as functors and punctuation, and the codes of its constants."""
        parts = list(islice(self._walk(code, term or self._term), _LONGEST_TERM + 1))
        return parts if len(parts) <= _LONGEST_TERM else [*parts[:-1], "…"]

    def _term(self, code: int) -> Item:
        return self.chart.term(code)

    def _list_parts(self, code: int, term: TermFinder) -> list[str | int]:
        """Gives what stands between a list's brackets."""
        relations, parts = self.system.plan.relations, list[str | int]()
        while code > FIRST_TERM and relations[term(code)[0]].name == CONS and len(parts) <= _LONGEST_TERM:
            _, first, code = term(code)
            parts += [", ", first]
        is_closed = code > FIRST_TERM and relations[term(code)[0]].name == NIL
        return parts[1:] if is_closed else [*parts[1:], " | ", code]

    def _walk(self, code: int, term: TermFinder) -> Iterator[str | int]:
        pending: list[str | int] = [code]
        while pending:
            part = pending.pop()
            if isinstance(part, str) or part < FIRST_TERM:
                yield part
                continue
            functor, *arguments = term(part)
            if (name := self.system.plan.relations[functor].name) in (CONS, NIL):
                yield "["
                pending += ["]", *reversed(self._list_parts(part, term))]
                continue
            yield name + "("
            separated: list[str | int] = [piece for argument in arguments for piece in (argument, ", ")]
            pending += [")", *reversed(separated[:-1])]
