"""Induces a grammar from words alone, as a neural PCFG (Kim, Dyer and Rush 2019), and scores its brackets.

    python examples/grammar_induction.py --train treebank/wsj_00* treebank/wsj_01[0-7]* --test treebank/wsj_018*

It needs torch. Of the training trees it sees only the words. As in that paper, punctuation is dropped, and the score is
the mean of the sentences' unlabelled F1, with no credit for single words or for the whole sentence.
"""

import argparse
import random
import re
import sys
from collections import Counter
from statistics import mean

import torch
from torch import nn

from deduce import Distribution, Tree, read_treebank
from deduce.treebank.transforms import is_tag

NO_WORDS = {"-NONE-", ",", ".", ":", "``", "''", "-LRB-", "-RRB-", "#", "$"}


def words_and_brackets(tree):
    """Gives a tree's words and the spans that are scored."""
    words, brackets, starts, tag = [], set(), [], None
    for node in tree.walk():
        if isinstance(node, Tree):
            starts.append(len(words))
            tag = node.label if is_tag(node) else None
        elif node is None:
            brackets.add((starts.pop(), len(words)))
        elif tag not in NO_WORDS:
            words.append(re.sub(r"\d[\d.,]*", "N", node.lower()))
    return words, {(start, end) for start, end in brackets if 1 < end - start < len(words)}


class Residual(nn.Sequential):
    def __init__(self, size):
        super().__init__(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size), nn.ReLU())

    def forward(self, vectors):
        return vectors + super().forward(vectors)


class NeuralGrammar(nn.Module):
    """Computes each rule's probability from a vector for its parent. Word 0 stands for every rare word."""

    def __init__(self, vocabulary, phrases, tags, size=256):
        super().__init__()
        self.numbers = {word: number for number, word in enumerate(vocabulary, 1)}
        self.top, self.phrases, self.tags = (nn.Parameter(torch.empty(n, size)) for n in (1, phrases, tags))
        self.root, self.emit = (
            nn.Sequential(nn.Linear(size, size), Residual(size), Residual(size), nn.Linear(size, choices))
            for choices in (phrases, 1 + len(vocabulary))
        )
        self.rule = nn.Linear(size, (phrases + tags) ** 2)
        for weights in self.parameters():
            if weights.dim() > 1:
                nn.init.xavier_uniform_(weights)

    def forward(self, sentences):
        rows = [torch.tensor([self.numbers.get(word, 0) for word in words]) for words in sentences]
        p, t = slice(len(self.phrases)), slice(len(self.phrases), None)
        rule = self.rule(self.phrases).log_softmax(1).unflatten(1, (len(self.phrases) + len(self.tags), -1))
        arrays = {
            "root": self.root(self.top)[0].log_softmax(0),
            "emit": self.emit(self.tags).log_softmax(1).T[nn.utils.rnn.pad_sequence(rows, batch_first=True)],
            "phrase_phrase": rule[:, p, p],
            "phrase_tag": rule[:, p, t],
            "tag_phrase": rule[:, t, p],
            "tag_tag": rule[:, t, t],
        }
        return Distribution("compound-pcfg", arrays, list(map(len, sentences)))

    @torch.no_grad()
    def brackets(self, words):
        """Gives those of the tree with the most expected correct spans."""
        posteriors = self([words]).posteriors["phrase"].sum(1)
        best = Distribution("spans", {"score": posteriors[..., None]}, len(words)).argmax
        return {(start, end) for start, end, _ in best.indices("score")[0].tolist() if 1 < end - start < len(words)}


def induced(sentences, epochs, phrases=30, tags=60, batch=4):
    counts = Counter(word for words in sentences for word in words)
    grammar = NeuralGrammar(sorted(word for word in counts if counts[word] > 2), phrases, tags)
    optimiser = torch.optim.Adam(grammar.parameters(), lr=1e-3, betas=(0.75, 0.999), fused=True)
    for epoch in range(1, epochs + 1):
        by_length, nats = sorted(random.sample(sentences, len(sentences)), key=len), 0.0
        batches = [by_length[first : first + batch] for first in range(0, len(by_length), batch)]
        for some in random.sample(batches, len(batches)):
            optimiser.zero_grad()
            loss = -grammar(some).log_partition.mean()
            loss.backward()
            nn.utils.clip_grad_norm_(grammar.parameters(), 3)
            optimiser.step()
            nats += loss.item() * len(some)
        print(f"epoch {epoch}: {nats / counts.total():.3f} nats a word", file=sys.stderr)
    return grammar


def right_branching(words):
    return {(start, len(words)) for start in range(1, len(words) - 1)}


def f1(brackets_of, test):
    pairs = [(brackets_of(words), gold) for words, gold in test]
    return 100 * mean(2 * len(found & gold) / (len(found) + len(gold)) for found, gold in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", nargs="+", required=True)
    parser.add_argument("--test", nargs="+", required=True)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--longest", type=int, default=25, help="the most words in a sentence to train on")
    parser.add_argument("--seed", type=int, default=0)
    chosen = parser.parse_args()
    random.seed(chosen.seed)
    torch.manual_seed(chosen.seed)
    train, test = (
        [words_and_brackets(entry.tree) for entry in read_treebank(*paths)] for paths in (chosen.train, chosen.test)
    )
    grammar = induced([words for words, _ in train if 2 <= len(words) <= chosen.longest], chosen.epochs)
    test = [(words, gold) for words, gold in test if len(words) > 2]
    print(f"unlabelled F1 on {len(test)} sentences")
    print(f"  induced grammar  {f1(grammar.brackets, test):.1f}")
    print(f"  right-branching  {f1(right_branching, test):.1f}")


if __name__ == "__main__":
    main()
