"""Samples sentences of a given length that have a given word, with a particle filter over a grammar's states.

python examples/constrained_sampling.py english telescope 8

Each particle draws its next word from those that the constraint allows, and is weighed by their total probability.
Resampling then drops some particles and repeats others. The repeats branch from one state, and share its work. As the
particles grow in number, the sentences come to have the grammar's own distribution, given the constraint.
"""

import random
import sys
from collections import Counter

from deduce import Grammar, LanguageModel

PARTICLES, SHOWN = 300, 5


def allowed(state, wanted, length):
    """Gives the probability of each next word that leaves the constraint a chance. None is the end."""
    chances = state.next_words()
    if state.length == length:
        return {None: chances[None]} if None in chances else {}
    is_last_chance = state.length == length - 1 and wanted not in state.words
    return {word: p for word, p in chances.items() if isinstance(word, str) and (word == wanted or not is_last_chance)}


def sample(model, wanted, length, chance):
    particles = [model.start()] * PARTICLES
    for _ in range(length + 1):
        choices = {state: allowed(state, wanted, length) for state in set(particles)}
        weights = [float(sum(choices[state].values())) for state in particles]
        if not any(weights):
            return []
        survivors, particles = chance.choices(particles, weights, k=PARTICLES), []
        for state in survivors:
            (word,) = chance.choices(list(choices[state]), list(map(float, choices[state].values())))
            particles.append(state if word is None else state.advance(word))
    return [" ".join(state.words) for state in particles]


def main(grammar, wanted, length):
    sentences = sample(LanguageModel(Grammar.load(grammar)), wanted, int(length), random.Random(0))
    if not sentences:
        sys.exit("no particle met the constraint")
    for sentence, count in Counter(sentences).most_common(SHOWN):
        print(f"{count / PARTICLES:.3f} {sentence}")


if __name__ == "__main__":
    main(*sys.argv[1:])
