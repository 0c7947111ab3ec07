"""Makes the benchmarks' grammars and sentences from NLTK's sample of the Penn Treebank, which is not ours to ship."""

import argparse
import multiprocessing
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from baselines import Missing, run_cky

import deduce
from deduce.support.lazy import lazy

MOST_WORDS, MOST_WORDS_ON_THE_AGENDA = 40, 15
# Names that every parser's grammar files can hold.
PLAIN_LABELS = {
    ",": "COMMA",
    ".": "PERIOD",
    ":": "COLON",
    "``": "LQUOTE",
    "''": "RQUOTE",
    "$": "DOLLAR",
    "#": "HASH",
    "-LRB-": "LRB",
    "-RRB-": "RRB",
    "PRP$": "PRPS",
    "WP$": "WPS",
    "ADVP|PRT": "ADVP",
}


class Data:
    """What a benchmark reads. Each part is found or made when it is first asked for, and may raise Missing."""

    def __init__(self, given, scratch):
        self._given, self._scratch = given, scratch

    @property
    def folder(self):
        if self._given is None:
            raise Missing("it needs --data")
        return self._given

    @property
    def treebank(self):
        return located(self._given, "treebank", "corpora/treebank/combined")

    @property
    def atis(self):
        return located(self._given, "atis", "grammars/large_grammars")

    @lazy
    def sentences(self):
        return self._made("wsj-dev.txt")

    @lazy
    def lines(self):
        return self.sentences.read_text(encoding="utf-8").splitlines()

    def grammar(self, name):
        return self._made(f"{name}.pcfg")

    def baseline(self, name):
        """Gives the job of parsing all the sentences with cky.c."""
        grammar = self.grammar(name)
        return lambda: run_cky(grammar, self.sentences, self._scratch)[1]

    def expected(self, name, semiring):
        """Gives each sentence's log value. cky.c has no totals, so the agenda gives those, or None for a long one."""
        if semiring == "viterbi":
            return run_cky(self.grammar(name), self.sentences, self._scratch)[0]
        parser = deduce.Parser(deduce.Grammar.load(self.grammar(name)), semiring=semiring, schedule="agenda")
        return [parser.parse(x).log_value if len(x.split()) <= MOST_WORDS_ON_THE_AGENDA else None for x in self.lines]

    def _made(self, file):
        """Another process makes the files, since this one's memory would count in the peak of each that it starts."""
        if not (path := self._scratch / file).exists():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(write_corpus, self._given, self._scratch, with_markov=file == "wsj-markov.pcfg").result()
        return path


def add_data_flag(parser):
    about = "a folder that holds treebank/ and atis/; by default $DEDUCE_CORPORA, or else NLTK's data is used"
    parser.add_argument("--data", type=Path, default=os.environ.get("DEDUCE_CORPORA") or None, help=about)


def located(given, name, resource):
    """Finds a folder in the one that was given, or else among NLTK's data."""
    package = resource.split("/")[1]
    advice = f"`pip install nltk && python -m nltk.downloader {package}`"
    if given is not None:
        if not (given / name).is_dir():
            raise Missing(f"it needs the folder {given / name}, which is {resource} in NLTK's data")
        return given / name
    try:
        import nltk

        return Path(nltk.data.find(resource))
    except (ModuleNotFoundError, LookupError):
        raise Missing(f"it needs NLTK's {package} data, which {advice} fetches") from None


def files(folder, first, last):
    paths = [folder / f"wsj_{number:04}.mrg" for number in range(first, last + 1)]
    if absent := [path for path in paths if not path.is_file()]:
        raise Missing(f"it needs {absent[0]}")
    return paths


def write_corpus(given, folder, *, with_markov):
    """The grammars come from wsj_0001-0179, and the sentences from wsj_0180-0189. A word seen once there is UNK."""
    from deduce.treebank.transforms import relabelled, stripped, under_top

    if with_markov and not find_spec("nltk"):
        raise Missing("it needs nltk")
    treebank = Data(given, folder).treebank
    training, held_out = (
        [under_top(stripped(entry.tree)) for entry in deduce.read_treebank(*files(treebank, *span))]
        for span in ((1, 179), (180, 189))
    )
    seen = Counter(word for tree in training for word in tree.leaves())

    def words_of(tree):
        return [word if seen[word] > 1 else "UNK" for word in tree.leaves()]

    sentences = [" ".join(words) for words in map(words_of, held_out) if len(words) <= MOST_WORDS]
    trees = [relabelled(tree, lambda label: PLAIN_LABELS.get(label, label), words_of(tree)) for tree in training]
    (folder / "wsj-dev.txt").write_text("\n".join([*sentences, ""]), encoding="utf-8")
    write_grammar(folder / "wsj.pcfg", trees)
    if with_markov:
        write_grammar(folder / "wsj-markov.pcfg", map(markovised, trees))


def markovised(tree):
    """Marks each phrase with its parent, and splits a long one into pieces that name their first two children."""
    binary = tree.to_nltk()
    binary.chomsky_normal_form(horzMarkov=2, vertMarkov=1, childChar="/")
    return deduce.Tree.from_string(binary.pformat(margin=sys.maxsize))


def write_grammar(path, trees):
    """cky.c reads a rule on each line, with no directives and no escapes."""
    text = "".join(f"{rule}\n" for rule in deduce.induce(trees).rules)
    path.write_text(text.replace("\\\\", "\\"), encoding="utf-8")


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folder", type=Path, help="where to write wsj.pcfg, wsj-markov.pcfg and wsj-dev.txt")
    add_data_flag(flags)
    options = flags.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    try:
        write_corpus(options.data, options.folder, with_markov=True)
    except (Missing, deduce.DeduceError) as error:
        sys.exit(f"cannot make the corpus: {error}")
