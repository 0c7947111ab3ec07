"""`Distribution`: what some rules say about a batch of arrays."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from deduce.api.arrays.cores import Core, Known, Traced, TracedStructure
from deduce.api.arrays.libraries import outside_any_graph, tracer_of
from deduce.api.arrays.parsed import with_grammar
from deduce.api.arrays.probes import item_relations
from deduce.api.arrays.program import Program, program_of
from deduce.api.arrays.structures import Structure
from deduce.errors import DeduceError, require_type
from deduce.grammar.model import Grammar
from deduce.support.lazy import lazy


class Distribution:
    """The proofs of the goal, each with a probability in proportion to its weight, for each input of a batch.

        tags = Distribution("chain", {"emit": emit, "move": move}, lengths=[40, 31, 12])

    The rules are a path, a shipped name or a `Rules`. Arrays hold natural logs of weights, or booleans. One with more
    axes than its relation has arguments is a batch, and any other is shared. Given PyTorch's tensors or JAX's arrays,
    answers are of that kind, with gradients. Each is computed when first asked for, in nats. The options are `facts`,
    `engine`, `schedule`, `jobs`, `max_memory`, `max_items` and `timeout`, as for `Parser`.

    The arrays are copied, unless `copy` is false, which is a promise not to change them.

    With a `grammar` and a batch of `sentences`, the array named "grammar" has the log weight of each of its rules.
    """

    def __init__(
        self,
        rules: Any,
        arrays: Mapping[str, Any],
        lengths: Any = None,
        *,
        grammar: Grammar | None = None,
        sentences: Iterable[Any] | None = None,
        copy: bool = True,
        **options: Any,
    ) -> None:
        if type(arrays) is not dict:
            require_type(arrays, Mapping, 'the arrays by name, as in {"emit": emit}')
        if type(copy) is not bool:
            raise DeduceError(f"copy must be True or False, not {copy!r}")
        given = rules, arrays, lengths, grammar, sentences, copy, options
        tracer = tracer_of([*arrays.values(), lengths])
        self._core: Core
        if tracer is None or not tracer.is_compiling():
            self._core = _core_of(*given, tracer)
        elif grammar is None and sentences is None and "facts" not in options:
            program, names = tracer.compiled_program(rules, options)
            self._core = Traced(tracer, program, names, arrays, lengths, copy)
        else:
            self._core = _core_of(*given, None)

    def __getstate__(self) -> tuple[Program, dict[str, Any], Any]:
        """A copy has the rules' text and the arrays' values. It finds its own answers, which have no gradients."""
        core = self._core.known("a copy of a Distribution")
        core.library.check()
        return core.inputs.program, core.library.as_given(), core.lengths

    def __setstate__(self, state: tuple[Program, dict[str, Any], Any]) -> None:
        self._core = Known(*state, copy=True)

    def __repr__(self) -> str:
        if not isinstance(self._core, Known):
            return "<Distribution under a transform>"
        batch, shapes = self._core.inputs.batch, self._core.inputs.shapes
        inputs = f"a batch of {' by '.join(map(str, batch))}" if batch else "one input"
        return f"<Distribution for {inputs}: {str(shapes) or 'no arrays'}>"

    def _repr_html_(self) -> str:
        from deduce.api.arrays.display import inputs_html  # only a notebook should pay for the pictures
        from deduce.pictures.notebook import html_text

        try:
            core = self._core.known("a picture")
            core.library.check()
            shown = inputs_html(core.inputs.posterior)
        except DeduceError as error:
            shown = f"<p>{html_text(str(error))}</p>"
        return f"<div><p><b>{html_text(repr(self)[1:-1])}</b></p>{shown}</div>"

    @property
    def schedule(self) -> str:
        """`sweep` or `agenda`: the one that gives the answers."""
        return self._core.known("schedule").inputs.posterior.batch.schedule

    @lazy
    def log_partition(self) -> Any:
        """The log of the total weight of the proofs: [batch]."""
        return self._core.ask("log_partition")[0]

    @lazy
    def max(self) -> Any:
        """The log weight of the best proof: [batch]."""
        return self._core.ask("best_scores", None)[0]

    @lazy
    def count(self) -> Any:
        """The number of proofs, as a float: [batch]."""
        return self._core.ask("count")[0]

    @lazy
    def entropy(self) -> Any:
        """[batch]"""
        return self._core.ask("entropy")[0]

    @lazy
    def marginals(self) -> dict[str, Any]:
        """Each entry's expected number of uses: [batch, *the relation's axes], also for a shared array."""
        return dict(zip(self._core.weighted, self._core.ask("marginals"), strict=True))

    @lazy
    def inside(self) -> Mapping[str, Any]:
        """By a relation's name, the log of the total weight of each item's proofs: [batch, *its arguments]."""
        return _ByRelation(self._core, "inside")

    @lazy
    def posteriors(self) -> Mapping[str, Any]:
        """By a relation's name, each item's expected number of uses: [batch, *its arguments]."""
        return _ByRelation(self._core, "posteriors")

    @lazy
    def argmax(self) -> Structure:
        """Each entry's uses in the best proof, in the shape of the marginals."""
        return self.kbest(1)[0]

    @property
    def trees(self) -> Any:
        """A list with the tree of each input's best proof, or None where it has no proof."""
        return self.argmax.trees

    @lazy
    def heads(self) -> Any:
        """Each word's head in the best proof: [batch, length]. It is 0 for the root, and -1 for none."""
        return self.argmax.heads if isinstance(self._core, Known) else self._core.ask("by_word", True)[0]

    @lazy
    def tags(self) -> Any:
        """Each word's tag in the best proof: [batch, length]. It is -1 for none."""
        return self.argmax.tags if isinstance(self._core, Known) else self._core.ask("by_word", False)[0]

    def sample(self, count: int, seed: int | None = None) -> list[Structure]:
        """Draws proofs, each in the form of `argmax`. With no seed, one comes from NumPy's or PyTorch's generator."""
        _require_count(count, "samples")
        if seed is not None and (isinstance(seed, bool) or not isinstance(seed, (int, np.integer))):
            raise DeduceError(f"the seed must be a whole number, not {seed!r}")
        return self._core.structures(int(count), self._core.seed() if seed is None else int(seed) % 2**63)

    def kbest(self, count: int) -> list[Structure]:
        """Gives the best proofs in order, each in the form of `argmax`. Past the last proof they are all zeros."""
        _require_count(count, "proofs")
        return self._core.structures(int(count), None)

    def kmax(self, count: int) -> Any:
        """Gives the log weights of the best proofs: [count, batch]."""
        _require_count(count, "proofs")
        return self._core.last_axis_first(self._core.ask("best_scores", int(count))[0])

    def log_prob(
        self,
        gold: Mapping[str, Any] | None = None,
        *,
        within: Mapping[str, Any] | None = None,
        heads: Any = None,
        tags: Any = None,
    ) -> Any:
        """Gives the log probability of gold: [batch].

        Gold is a structure from `argmax`, `sample` or `kbest`, which is one proof. Or it marks entries of some arrays,
        and is the proofs that use just those; failing that, it is a partial annotation. With `within` in its place,
        the answer is that a proof uses, of each array that is named, only entries that are not 0 there. With `heads`,
        `tags` or both, it is that a proof has those.
        """
        words = {name: own for name, own in (("heads", heads), ("tags", tags)) if own is not None}
        if (gold is not None) + (within is not None) + (len(words) > 0) != 1:
            raise DeduceError("log_prob takes either gold or within=masks, or else heads= or tags=")
        if words:
            return self._core.ask("log_prob", "words", None, gold=words)[0]
        if isinstance(gold, TracedStructure):
            return self._core.ask("log_prob", "gold", gold.source, other=gold.core, gold=gold)[0]
        if isinstance(gold, Structure):
            return self._core.ask("log_prob", "gold", gold.proofs, gold=gold.held)[0]
        given: Any = within if gold is None else gold
        if type(given) is not dict:
            require_type(given, Mapping, 'gold by the names of arrays, as in {"emit": gold}')
        return self._core.ask("log_prob", "within" if gold is None else "gold", None, gold=given)[0]

    def kl(self, other: "Distribution") -> Any:
        """Gives the Kullback-Leibler divergence of the other from this: [batch]. Both must have the same rules."""
        require_type(other, Distribution, "another Distribution")
        return self._core.ask("divergence", False, other=other._core)[0]

    def cross_entropy(self, other: "Distribution") -> Any:
        """Gives the expected value, under this distribution, of minus the log probability under the other: [batch]."""
        require_type(other, Distribution, "another Distribution")
        return self._core.ask("divergence", True, other=other._core)[0]


@outside_any_graph
def _core_of(
    rules: Any, arrays: Any, lengths: Any, grammar: Any, sentences: Any, copy: bool, options: Any, tracer: Any
) -> Core:
    has_grammar = grammar is not None or sentences is not None
    program = program_of(rules, options, has_grammar)
    if has_grammar:
        program = with_grammar(program, rules, grammar, sentences, lengths)
    if tracer is None:
        return Known(program, arrays, lengths, copy)
    return Traced.of(tracer, program, arrays, lengths, copy)


class _ByRelation(Mapping[str, Any]):
    """An array for each relation of weighted items, which is computed when it is first read."""

    def __init__(self, core: Core, question: str) -> None:
        self._core, self._question = core, question
        self._arrays: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._arrays:
            self._arrays[name] = self._core.ask(self._question, name)[0]
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(item_relations(self._core.known(f"the list of {self._question}").inputs.program.plan))

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<{self._question} of {', '.join(self)}>"


def _require_count(count: Any, what: str) -> None:
    if isinstance(count, bool) or not isinstance(count, (int, np.integer)) or count < 0:
        raise DeduceError(f"the number of {what} must be a whole number, 0 or more, not {count!r}")
