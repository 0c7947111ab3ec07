"""The ways in which people write grammars down, by the names that --dialect takes."""

from decimal import Decimal

from attrs import astuple, evolve, frozen

from deduce.errors import DeduceError, unknown_choice
from deduce.model.weights import read_log_weight, read_signed_weight

# Where the weights stand, with an example of each.
NOTATIONS = {
    "pcfg": "A -> B C [0.5]",
    "plain": "A -> B C",
    "weight-first": "0.5 A -> B C",
    "weight-last": "A -> B C 0.5",
    "parentheses": "A -> B C (0.5)",
    "semicolon": "A -> B C ; 0.5",
    "colon": "A -> B C : 0.5",
    "hash": "A -> B C # 0.5",
    "tabs": "0.5⇥A⇥B C",
    "no-arrow": "A B C 0.5",
    "weight-second": "A 0.5 B C",
    "disco-dop": "A⇥B⇥C⇥01⇥0.5",
    "berkeley": "A_0 -> B_3 C_1 0.5",
}
_CHOICES = {
    "notation": tuple(NOTATIONS),
    "words": ("quoted", "bare"),
    "lexicon": ("tag-first", "word-first"),
    "features": ("features", "no-features"),
    "escapes": ("escaped", "nltk-printed", "nltk-names"),
    "weights": ("log", "linear"),
    "self_rules": ("self-word", "self-loop"),
}


@frozen
class Dialect:
    """One choice of each kind. None leaves that choice to the file."""

    notation: str | None = None
    words: str | None = None
    lexicon: str | None = None
    features: str | None = None
    escapes: str | None = None
    weights: str | None = None
    self_rules: str | None = None  # what a bare X -> X is

    @staticmethod
    def named(names: str) -> "Dialect":
        """From names with commas between, such as `weight-last,bare`."""
        kinds = {name: kind for kind, choices in _CHOICES.items() for name in choices}
        chosen: dict[str, str] = {}
        for name in names.replace(",", " ").split():
            if name not in kinds:
                raise unknown_choice("dialect", name, kinds)
            if chosen.setdefault(kinds[name], name) != name:
                raise DeduceError(f"a dialect cannot be both {chosen[kinds[name]]} and {name}")
        return Dialect(**chosen)

    def over(self, other: "Dialect") -> "Dialect":
        """These choices, and the other's where these leave one open."""
        return evolve(other, **{kind: getattr(self, kind) for kind in _CHOICES if getattr(self, kind)})

    def weight_of(self, text: str) -> Decimal:
        """Reads a weight as this dialect writes it. Raises ValueError with the cause."""
        return read_log_weight(text) if self.weights == "log" else read_signed_weight(text)

    def __str__(self) -> str:
        return ",".join(filter(None, astuple(self)))
