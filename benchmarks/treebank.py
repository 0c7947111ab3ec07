"""Measures induction against NLTK, in one run, and the accuracy of induced grammars."""

from corpus import files
from timing import least_times, main, report, timed

from deduce import Parser
from deduce.tools.induction import induce
from deduce.treebank.evaluation import evaluate, gold_words
from deduce.treebank.reader import read_treebank

RECIPES = {
    "--strip --unknown 1": {"strip": True, "unknown": 1},
    "--preset parsing --no-english": {"preset": "parsing", "english": False},
    "--preset parsing": {"preset": "parsing"},
}


def speed(data, _scratch):
    """From the files to a grammar in memory. Neither side's time includes its imports."""
    import nltk
    from nltk.corpus.reader import BracketParseCorpusReader

    folder = data.treebank
    nltk.data.path.append(str(folder.resolve()))  # NLTK reads corpora only from its own path

    def theirs():
        trees = BracketParseCorpusReader(str(folder.resolve()), r".*\.mrg").parsed_sents()
        productions = [rule for tree in trees for rule in nltk.Tree("TOP", [tree]).productions()]
        return nltk.induce_pcfg(nltk.Nonterminal("TOP"), productions)

    times = least_times(timed(lambda: induce(read_treebank(folder))), timed(theirs), rounds=3)
    report("induce, with no options", *times, "NLTK")


def accuracy(data, _scratch):
    """Trained on wsj_0001-0179, and given the words of wsj_0180-0189."""
    training, gold = (list(read_treebank(*files(data.treebank, *span))) for span in ((1, 179), (180, 189)))
    for name, options in RECIPES.items():
        grammar = induce(training, **options)
        parsed = [result.tree for result in Parser(grammar, engine="native").parse_many(map(gold_words, gold))]
        whole, short = (evaluate(gold, parsed, max_length=length) for length in (None, 40))
        print(
            f"{name:<30} {len(grammar.rules):,} rules; {whole.unparsed} of {whole.sentences} unparsed;"
            f" F1 {whole.f1:.2f}; on the {short.sentences} of up to 40 words, F1 {short.f1:.2f},"
            f" exact {short.exact_match:.2f}, tags {short.tag_accuracy:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main(__doc__, speed, accuracy)
