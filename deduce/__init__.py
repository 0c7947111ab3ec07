"""deduce: a weighted deduction engine for parsing."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deduce.api.arrays import WithArrays as WithArrays
    from deduce.api.arrays.distribution import Distribution as Distribution
    from deduce.api.parser import Parser as Parser
    from deduce.cluster import Cluster as Cluster
    from deduce.errors import BadScores as BadScores
    from deduce.errors import DeduceError as DeduceError
    from deduce.explorer import explore as explore
    from deduce.forest.packed import Forest as Forest
    from deduce.forest.result import Result as Result
    from deduce.grammar.analysis import analyse as analyse
    from deduce.grammar.model import Grammar as Grammar
    from deduce.grammar.model import Rule as Rule
    from deduce.grammar.patterns import Pattern as Pattern
    from deduce.lattice import Lattice as Lattice
    from deduce.model.symbols import Word as Word
    from deduce.model.tree import Tree as Tree
    from deduce.provers.common.chart import Stats as Stats
    from deduce.rules.facts import Facts as Facts
    from deduce.rules.rule_file import Rules as Rules
    from deduce.semirings import Semiring as Semiring
    from deduce.semirings.laws import check_semiring as check_semiring
    from deduce.tools.comparison import combinations as combinations
    from deduce.tools.comparison import compare as compare
    from deduce.tools.induction import induce as induce
    from deduce.tools.sampling import Sampler as Sampler
    from deduce.tools.scoring import Scorer as Scorer
    from deduce.tools.surprisal import LanguageModel as LanguageModel
    from deduce.tools.training import train as train
    from deduce.treebank.attachment import attachment as attachment
    from deduce.treebank.conllu import read_conllu as read_conllu
    from deduce.treebank.evaluation import evaluate as evaluate
    from deduce.treebank.reader import read_treebank as read_treebank
    from deduce.verification import verify as verify

__version__ = "0.2.0"

# Each name is imported on first use, so that a small job pays only for what it needs.
_HOMES = {
    "BadScores": "errors",
    "Cluster": "cluster",
    "DeduceError": "errors",
    "Distribution": "api.arrays.distribution",
    "Facts": "rules.facts",
    "Forest": "forest.packed",
    "Grammar": "grammar.model",
    "LanguageModel": "tools.surprisal",
    "Lattice": "lattice",
    "Parser": "api.parser",
    "Pattern": "grammar.patterns",
    "Result": "forest.result",
    "Rule": "grammar.model",
    "Rules": "rules.rule_file",
    "Sampler": "tools.sampling",
    "Scorer": "tools.scoring",
    "Semiring": "semirings",
    "Stats": "provers.common.chart",
    "Tree": "model.tree",
    "WithArrays": "api.arrays",
    "Word": "model.symbols",
    "analyse": "grammar.analysis",
    "attachment": "treebank.attachment",
    "check_semiring": "semirings.laws",
    "combinations": "tools.comparison",
    "compare": "tools.comparison",
    "evaluate": "treebank.evaluation",
    "explore": "explorer",
    "induce": "tools.induction",
    "read_conllu": "treebank.conllu",
    "read_treebank": "treebank.reader",
    "train": "tools.training",
    "verify": "verification",
}
if not TYPE_CHECKING:
    __all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'deduce' has no attribute {name!r}")
    return getattr(importlib.import_module(f"deduce.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
