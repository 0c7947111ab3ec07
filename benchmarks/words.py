"""Times states that advance word by word. The races need `pip install llguidance genlm-grammar`, and skip without."""

import math
import sys
import tracemalloc
from collections import deque
from itertools import accumulate

import numpy as np
from peers import json_rules, json_text, race
from timing import least_times, main, report, timed

from deduce import Grammar, LanguageModel, Parser, Word

JSON = json_rules("left")
MARKS = sorted({*"{}[],:sn"})


def states(model, words):
    return accumulate(words, lambda state, word: state.advance(word), initial=model.start())


def treebank(data, _):
    for name in ("wsj", "wsj-markov"):
        grammar, sentences = Grammar.load(data.grammar(name)), [line.split() for line in data.lines[::6]]
        model, parser = LanguageModel(grammar), Parser(grammar, semiring="inside")
        works = {
            "inside": parser.parse,
            "surprisals": model.surprisals,
            "every next word": lambda words, m=model: [s.next_words().to_columns() for s in states(m, words)],
            "the same, as pairs": lambda words, m=model: [s.next_words().items() for s in states(m, words)],
            "entropies": lambda words, m=model: [state.entropy for state in states(m, words)],
        }
        jobs = [timed(lambda work=work, given=sentences: deque(map(work, given), maxlen=0)) for work in works.values()]
        inside, surprisals, *others = least_times(*jobs, rounds=3)
        report(f"{name}: surprisals", surprisals, inside, "inside")
        for what, seconds in zip(list(works)[2:], others, strict=True):
            report(f"{name}: {what}", seconds, surprisals, "surprisals")


def json_model():
    return LanguageModel(Grammar.from_string("\n".join(map(" -> ".join, JSON.items()))), normalize=True)


def next_terminals(model, text):
    return [list(state.next_words()) for state in states(model, text)]


def growth(*_):
    model, texts = json_model(), [json_text(4000), json_text(400)]
    next_terminals(model, texts[0])
    report("4,000 tokens of JSON", *least_times(*(timed(lambda t=t: next_terminals(model, t)) for t in texts)), "400")
    peaks = []
    for text in texts:
        tracemalloc.start()
        next_terminals(model, text)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    print(f"{'their memory':<50} {peaks[0]:8.2f} MB ÷ 400 {peaks[1]:.2f} MB  = {peaks[0] / peaks[1]:.3g}")


def llguidance(*_):
    import llguidance.numpy

    class Marks:
        """A tokenizer that has one token for each terminal."""

        tokens, eos_token_id, bos_token_id = (*map(str.encode, MARKS), b"<end>"), len(MARKS), None

        def __call__(self, text):
            return [MARKS.index(mark) for mark in text.decode() if mark in MARKS]

    text, model, keys = json_text(400), json_model(), [*MARKS, None]
    rules = "\n".join(map(": ".join, {"start": "value", **JSON}.items())).replace("'", '"')
    tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(Marks()))
    matcher = llguidance.LLMatcher(tokenizer, '%llguidance {"no_forcing": true}\n' + rules)
    masks, tokens = llguidance.numpy.allocate_token_bitmask(len(text), tokenizer.vocab_size), Marks()(text.encode())

    def theirs():
        matcher.reset()
        for place, token in enumerate(tokens):
            llguidance.numpy.fill_next_token_bitmask(matcher, masks, place)
            matcher.consume_token(token)
        return masks

    def agree(lists, masks):
        return [sum(1 << keys.index(key) for key in own) for own in lists[:-1]] == masks[:, 0].tolist()

    race(
        "the next terminals, over 400 tokens of JSON", lambda: next_terminals(model, text), theirs, "llguidance", agree
    )


def genlm(data, _):
    from genlm.grammar import CFG, EOS, Float
    from genlm.grammar.parse.earley_rescaled import EarleyLM

    class Summed(CFG):
        def agenda(self, *_, **__):
            """Its own way to sum each symbol's trees gives up too soon on a treebank grammar."""
            symbols = list({None, *(symbol for rule in self for symbol in (rule.head, *rule.body))})
            number = {symbol: place for place, symbol in enumerate(symbols)}
            heads, lefts, rights = np.array([[number[s] for s in (r.head, *r.body, None, None)[:3]] for r in self]).T
            weights, totals = np.array([rule.w for rule in self]), np.zeros(len(symbols))
            for _ in range(500):
                totals[number[None]] = 1
                totals = np.bincount(heads, weights * totals[lefts] * totals[rights], len(symbols))
            return self.R.chart(zip(symbols, totals.tolist(), strict=True))

    grammar = Grammar.load(data.grammar("wsj"))
    rules = {}  # long ones branch to the right, since its own way to shorten them makes a huge unary cycle
    for rule in grammar.rules:
        head, weight = f"<{rule.category}>", float(rule.weight)
        body = [symbol.text if isinstance(symbol, Word) else f"<{symbol}>" for symbol in rule.body]
        while len(body) > 2:
            rules[head, body[0], rest := " ".join(body[1:])] = weight
            head, weight, body = rest, 1.0, body[1:]
        rules[head, *body] = weight
    summed = Summed(R=Float, S=f"<{grammar.start}>", V=set(grammar.words))
    for symbols, weight in rules.items():
        summed.add(weight, *symbols)
    peer, model = EarleyLM(summed), LanguageModel(grammar)
    words = next(line.split() for line in data.lines if len(line.split()) >= 20)[:19]

    def theirs():
        peer.clear_cache()
        return [peer.p_next(tuple(words[:length])) for length in range(len(words) + 1)]

    def ours():
        return [state.next_words().items() for state in states(model, words)]

    for own, other in zip(ours(), theirs(), strict=True):
        if not all(math.isclose(chance, other[word or EOS], rel_tol=1e-6) for word, chance in own):
            sys.exit("deduce and genlm-grammar disagree")
    report("every next word, after 20 prefixes", *least_times(timed(ours), timed(theirs), rounds=2), "genlm-grammar")


if __name__ == "__main__":
    main(__doc__, treebank, growth, llguidance, genlm)
