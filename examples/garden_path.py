"""A garden-path sentence (Bever 1970; Hale 2001): its surprisals, and the analysis that its last word overturns.

python examples/garden_path.py surprisals.svg
"""

import sys

from matplotlib.figure import Figure

from deduce import Grammar, LanguageModel

# RRC is a reduced relative clause. The weights are invented.
GRAMMAR = """
S -> NP VP [1]
NP -> 'the' N [0.88] | NP RRC [0.02] | NP RC [0.1]
RRC -> VBN PP [1]
RC -> 'that' 'was' VBN PP [1]
VP -> VBD PP [0.6] | VBD [0.4]
PP -> 'past' NP [1]
N -> 'horse' [0.5] | 'barn' [0.5]
VBD -> 'raced' [0.5] | 'fell' [0.5]
VBN -> 'raced' [0.5] | 'ridden' [0.5]
"""
GARDEN_PATH, CONTROL = "the horse raced past the barn fell", "the horse that was raced past the barn fell"


def states_of(model, sentence):
    """Gives the state after each word."""
    states = [model.start()]
    for word in sentence.split():
        states.append(states[-1].advance(word))
    return states[1:]


def plot(sentences, file):
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots()
    words = CONTROL.split()
    for name, states in sentences.items():
        places = [0, 1, *range(len(words) - len(states) + 2, len(words))]  # so that the same words are in line
        axes.plot(places, [state.surprisal for state in states], marker="o", label=name)
    axes.set_xticks(range(len(words)), words)
    axes.set_ylabel("surprisal (bits)")
    axes.legend()
    figure.savefig(file)


def main(file="surprisals.svg"):
    model = LanguageModel(Grammar.from_string(GRAMMAR))
    states = states_of(model, GARDEN_PATH)
    plot({"garden path": states, "with “that was”": states_of(model, CONTROL)}, file)
    for state in states:
        print(f"{state.words[-1]:<6} surprisal {state.surprisal:5.2f}  entropy {state.entropy:5.2f}")
    hardest = max(range(1, len(states)), key=lambda place: states[place].surprisal)
    print(f"The best analysis before {states[hardest].words[-1]!r}, and after it:")
    for state in states[hardest - 1 : hardest + 1]:
        ((_, tree),) = state.best(1)
        print(tree)


if __name__ == "__main__":
    main(*sys.argv[1:])
