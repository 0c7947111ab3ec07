"""Measures `induce --split-merge 4` against the baseline's time on wsj.pcfg, and the F1 of its grammar."""

import subprocess

from corpus import files
from timing import DEDUCE, least_times, main, report, timed

from deduce import evaluate, induce, read_treebank
from deduce.treebank.evaluation import gold_words


def split_merge(data, scratch):
    """From the files of wsj_0001-0179 to the grammar's file. It is then given the raw words of wsj_0180-0189."""
    folder, grammar, parsed = data.treebank, scratch / "split.pcfg", scratch / "parsed.txt"
    induce(read_treebank(*files(folder, 1, 1)), split_merge=1)  # which compiles the passes
    learning = timed(lambda: induce(read_treebank(*files(folder, 1, 179)), split_merge=4).save(grammar))
    before, ours, after = least_times(data.baseline("wsj"), learning, data.baseline("wsj"), rounds=1)
    report("induce --split-merge 4", ours, min(before, after), "C")
    gold = [entry for entry in read_treebank(*files(folder, 180, 189)) if len(gold_words(entry)) <= 40]
    sentences = "\n".join(" ".join(gold_words(entry)) for entry in gold)
    for config in "viterbi", "accurate":
        command = [DEDUCE, "parse", grammar, "--tokenized", "--config", config, "--format", "brackets"]
        parsed.write_bytes(subprocess.run(command, input=sentences.encode(), check=True, capture_output=True).stdout)
        found = evaluate(gold, read_treebank(parsed))
        print(f"--config {config:<9} F1 {found.f1:.2f}, exact {found.exact_match:.2f}, tags {found.tag_accuracy:.2f}")


if __name__ == "__main__":
    main(__doc__, split_merge)
