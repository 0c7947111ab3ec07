import gzip
import pickle
import time
import unicodedata

import pytest

from deduce import DeduceError, Grammar, Parser, Word

RULES = [("S", "NP VP", "1"), ("NP", "she", "0.25"), ("NP", "the café", "0.75"), ("VP", "saw NP", "1.0")]
CLEAN = Grammar.from_string("S -> NP VP [1]\nNP -> 'she' [0.25] | 'the' 'café' [0.75]\nVP -> 'saw' NP [1]")
LAYOUTS = [
    ("pcfg", "{0} -> {1} [{2}]"),
    ("weight-first", "{2} {0} -> {1}"),
    ("weight-first", "{2}\t{0}\t->\t{1}"),
    ("weight-first", "[{2}] {0} -> {1}"),
    ("weight-first", "({2}) {0} -> {1}"),
    ("weight-first", "{2} : {0} -> {1}"),
    ("weight-last", "{0} -> {1} {2}"),
    ("parentheses", "{0} -> {1} ({2})"),
    ("parentheses", "{0} -> {1}({2})"),
    ("semicolon", "{0} -> {1} ; {2}"),
    ("semicolon", "{0} -> {1};{2}"),
    ("colon", "{0} -> {1} : {2}"),
    ("colon", "{0} -> {1}: {2}"),
    ("hash", "{0} -> {1} # {2}"),
    ("hash", "{0} -> {1}#{2}"),
    ("tabs", "{2}\t{0}\t{1}"),
]
every_layout = pytest.mark.parametrize(("notation", "layout"), LAYOUTS)


def written(layout, quote=""):
    def quoted(body):
        return " ".join(s if s.isupper() else quote + s + quote for s in body.split())

    return "".join(layout.format(head, quoted(body), weight) + "\n" for head, body, weight in RULES)


def rules(text, **options):
    return [str(rule) for rule in Grammar.from_string(text, **options).rules]


@every_layout
@pytest.mark.parametrize("arrow", [" -> ", "->", " --> ", "-->", " => ", "=>", " → ", "→", " ::= ", "::="])
@pytest.mark.parametrize(("quote", "words"), [("", "bare"), ("'", "quoted")])
def test_every_dialect_is_found_and_gives_the_same_grammar(notation, layout, arrow, quote, words):
    grammar = Grammar.from_string(written(layout.replace(" -> ", arrow), quote))
    assert grammar == CLEAN
    assert str(grammar.dialect) == f"{notation},{words}"


@every_layout
@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("\t", "    "),
        lambda text: text.replace("\n", "  # a comment, version 2.5\n\n"),
        lambda text: "# it's A -> B [0.5]\n" + text.rstrip(),
        lambda text: text.replace("0.25", "25%").replace("0.75", "0,75"),
        lambda text: text.replace("0.25", "1/4").replace("0.75", "7.5E-1"),
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
def test_every_dialect_survives_being_typed_and_saved(notation, layout, save):
    assert Grammar.from_string(save(written(layout))) == CLEAN


@every_layout
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_every_dialect_in_another_encoding_asks_for_its_name(notation, layout, encoding, tmp_path):
    (tmp_path / "g").write_text(written(layout), encoding=encoding)
    with pytest.raises(DeduceError, match="--encoding"):
        Grammar.load(tmp_path / "g")
    assert Grammar.load(tmp_path / "g", encoding=encoding) == CLEAN


@pytest.mark.parametrize("line", ["VP", "VP  # the start", "VP ; 1.0", "Grammar with 4 productions (start state = VP)"])
def test_the_start_symbol_may_stand_on_the_first_line(line):
    assert Grammar.from_string(f"# about\n{line}\n" + written("{0} -> {1} ; {2}")).start == "VP"


def test_the_printed_form_has_the_escapes_of_python():
    text = "Grammar with 1 productions (start state = S)\n    S -> '1\\\\/2' 'a\\xa0b' [1.0]"
    assert Grammar.from_string(text).words == {"1\\/2", "a\xa0b"}


@every_layout
def test_treebank_names_are_categories_in_every_dialect(notation, layout):
    names = ["PRP$", "-LRB-", "S'", "''", "#", "NP|<DT-JJ>", "QP|<#-''>", ":", "."]
    lines = [layout.format("S", " ".join(names), "0.5"), *(layout.format(name, "word", "0.5") for name in names)]
    lines += [layout.format("S", f"{name} word", "0.5") for name in names]
    grammar = Grammar.from_string("\n".join(lines))
    assert list(grammar.categories) == ["S", *names]
    assert grammar.rules[0].body == tuple(names)


def test_an_odd_name_may_touch_its_neighbours_and_is_not_seen_inside_a_word():
    text = "S->#[1]|''[1]\n# ->'a # b'[1]\n''->'c'[1]\n-NONE-->'d'[1]"
    assert rules(text) == ["S -> # [1]", "S -> '' [1]", "# -> 'a # b' [1]", "'' -> 'c' [1]", "-NONE- -> 'd' [1]"]


@every_layout
def test_quotes_are_ordinary_characters_where_words_are_bare(notation, layout):
    text = "\n".join(layout.format("S", word, "0.5") for word in ["he 'd", "o'clock", "''", '"'])
    assert Grammar.from_string(text).words == {"he", "'d", "o'clock", "''", '"'}


def test_brackets_and_arrows_may_be_symbols():
    assert rules("S->[ => [1]\n[ -> '[' [1]") == ["S -> [ => [1]", "[ -> '[' [1]"]
    assert rules("Op->a => b\nP|<-RRB-> => c") == ["Op -> 'a' '=>' 'b' [1]", "P|<-RRB-> -> 'c' [1]"]


def test_numbers_and_brackets_are_words_where_weights_stand_elsewhere():
    assert Grammar.from_string("0.5 S -> [ S ]\n0.5 S -> 0.5").words == {"[", "]", "0.5"}
    assert Grammar.from_string("0.5\tS\t[ S | ]\n0.5\tS\t0.5\n1\tS\t->").words == {"[", "]", "|", "0.5", "->"}


@pytest.mark.parametrize("text", ["S -> D S | D\nD -> 0 | 1 | 2 | 3", "B -> B 0 | B 1 | ε", "1 -> a 2\n2 -> b 1"])
def test_a_plain_grammar_may_have_numbers_for_symbols(text):
    grammar = Grammar.from_string(text)
    assert (grammar.is_plain, grammar.notes) == (True, ())


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("S -> a S 3\nS -> b 1", "weight-last"),
        ("S -> 0.5\nS -> 1.5", "weight-last"),
        ("S -> 'a' # 1\nS -> 'b' # 2", "hash"),
        ("S -> A A\nA -> a 0.5\nA -> b 0.5", "weight-last"),
        ("S -> A A\nA -> a ; 0.5\nA -> b ; 0.5", "semicolon"),
    ],
)
def test_two_readings_are_an_error_that_a_dialect_settles(text, dialect):
    with pytest.raises(DeduceError, match=f"(?s)--dialect {dialect}.*--dialect plain"):
        Grammar.from_string(text)
    assert not Grammar.from_string(text, dialect=dialect).is_plain
    assert Grammar.from_string(text, dialect="plain").is_plain
    assert Grammar.from_string(f"%dialect {dialect}\n{text}") == Grammar.from_string(text, dialect=dialect)


def test_one_stray_weight_in_a_plain_grammar_is_noted():
    (note,) = Grammar.from_string("S -> A A\nA -> B\nB -> b 0.5").notes
    assert note.startswith("<grammar>:3: warning: 0.5 is not read as a weight; say --dialect weight-last")


def test_a_quoted_word_among_bare_ones_has_two_readings():
    text = "S -> rock 'n' roll 0.5"
    with pytest.raises(DeduceError, match="--dialect bare"):
        Grammar.from_string(text)
    assert Grammar.from_string(text, dialect="bare").words == {"rock", "'n'", "roll"}
    assert Grammar.from_string(text, dialect="quoted").words == {"n"}


@pytest.mark.parametrize("weight", ["{{{2}}}", "<{2}>", "@{2}", ", {2}", "= {2}", "p={2}", "| {2}", "@ {2}"])
@pytest.mark.parametrize("quote", ["", "'"])
def test_weights_in_an_unknown_notation_never_pass_for_words(weight, quote):
    with pytest.raises(DeduceError, match="--dialect plain"):
        Grammar.from_string(written("{0} -> {1} " + weight, quote))


TAGGED = Grammar.from_string("S -> # NN [1]\nNN -> 'dog' [0.5] | 'NN' [0.5]\n# -> '#' [0.5] | 'dog' [0.5]")


@pytest.mark.parametrize("text", ["S -> # NN 1.0", "1 S # NN", "S\t#\tNN\t01\t2/2", "S\tNN\t#\t10\t1"])
@pytest.mark.parametrize(
    "lexicon",
    [
        "# tags first\nNN dog 0.5\nNN NN 0.5\n# # 0.5\n# dog 0.5",
        "dog\tNN 1/2\t# 1/2\nNN\tNN 1/2\n#\t# 1/2",
    ],
)
def test_a_lexicon_holds_words_whatever_they_look_like(text, lexicon):
    grammar = Grammar.from_string(text, lexicon=lexicon)
    assert (set(grammar.rules), grammar.start) == (set(TAGGED.rules), "S")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("S\tA\tB\t01\t1", {}, "add --lexicon"),
        ("S\tA\tB\t010\t1", {"lexicon": "a\tA 1"}, "1:7: error: this rule is not context-free"),
        ("S -> A B 1.0", {"lexicon": "A a 1\nB b"}, "<lexicon>:2:4: error: expected two names and a weight"),
        ("S -> A B 1.0", {"lexicon": "A B 1"}, "--dialect tag-first"),
        ("S -> A B 1.0", {"lexicon": ""}, "the lexicon has no words"),
        ("0.5 S -> a\nS -> b", {}, "2:6: error: this rule has no weight"),
        ("0.5 S -> a | b", {}, "1:14: error: this rule has no weight"),
        ("1\tS\ta\n1\tS\tb\nS\tc", {}, "3:1: error: expected a weight"),
        ("S ; 0.5\nS -> a ; 1.0", {}, "1:3: error: a grammar has one start symbol"),
        ("S -> a\nS", {}, "2:1: error: expected a rule"),
        ("S -> a", {"dialect": "hash"}, "no rule has a weight in the hash dialect"),
        ("S -> a", {"dialect": "tab"}, "did you mean tabs?"),
        ("S -> a", {"dialect": "tabs,hash"}, "both tabs and hash"),
        ("%dialect tab\nS -> a", {}, "1:9: error: unknown dialect"),
    ],
)
def test_a_mistake_in_a_dialect_is_named(text, options, message):
    with pytest.raises(DeduceError) as caught:
        Grammar.from_string(text, **options)
    assert message in str(caught.value)


def test_any_file_may_be_gzipped_and_a_config_finds_its_lexicon(deduce):
    files = {"g.gz": "S -> A 1.0", "set/words.gz": "A a 1", "in.gz": "a", "set/c.toml.gz": 'lexicon = "words.gz"'}
    zipped = {name: gzip.compress(text.encode()) for name, text in files.items()}
    done = deduce("parse", "g.gz", "--input=in.gz", "--config=set/c.toml.gz", "--format=brackets", files=zipped)
    assert done.stdout == "(S (A a))\n"


@pytest.mark.parametrize("content", [b"S -> a", gzip.compress(b"S -> a", mtime=0)[:-9]])
def test_a_broken_gzip_file_is_named(content, tmp_path):
    (tmp_path / "g.gz").write_bytes(content)
    with pytest.raises(DeduceError, match="not a whole gzip file"):
        Grammar.load(tmp_path / "g.gz")


@pytest.mark.parametrize(
    "content", ["semiring = “inside”", "semiring\xa0=\xa0‘inside’\xa0 # it’s", "\ufeffsemiring='inside'\r\n"]
)
def test_a_config_may_come_from_a_word_processor(deduce, content):
    assert (
        "inside probability" in deduce("parse", "arithmetic", "1", "--config=c.toml", files={"c.toml": content}).stdout
    )


def test_curly_quotes_inside_a_straight_quoted_path_are_kept(deduce):
    files = {"c.toml": 'input\xa0= "“a”\xa0b"', "“a”\xa0b": "1"}
    assert "bits" in deduce("parse", "arithmetic", "--config=c.toml", files=files).stdout


def test_a_rule_file_may_come_from_a_word_processor(tmp_path):
    text = unicodedata.normalize("NFD", "\ufeffgoal\xa0+= word(“café”,\t_, _) * 50% * 0,5.\r\n")
    (tmp_path / "r.rules").write_bytes(text.encode())
    assert Parser(CLEAN, rules=tmp_path / "r.rules").parse("café").value == 0.25


def test_a_sentence_argument_is_utf8_in_any_locale(deduce, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    assert deduce("parse", "g", "café", "--format=brackets", files={"g": "S -> 'café'"}).stdout == "(S café)\n"


def test_a_token_finds_its_word_whatever_the_curl_of_its_quotes():
    grammar = Grammar.from_string("""S -> "it's" "l’eau" "'" "’" """)
    assert [grammar.spelling(token) for token in ["it’s", "l'eau", "'", "’", "x’"]] == ["it's", "l’eau", "'", "’", "x’"]


def test_a_grammar_pickles_with_its_places_and_its_dialect():
    grammar = Grammar.from_string(written("{2} {0} -> {1}"))
    assert "she" in grammar.words
    copy = pickle.loads(pickle.dumps(grammar))
    assert (copy, copy.dialect, copy.rules[1].place) == (grammar, grammar.dialect, grammar.rules[1].place)
    assert Word("she") in {rule.body[0] for rule in copy.rules}


def test_loading_is_linear_in_the_number_of_odd_names():
    def seconds(size):
        text = "".join(f"N|<#-''{n}> -> N|<#-''{n + 1}> A [1]\n" for n in range(size))
        began = time.process_time()
        assert len(Grammar.from_string(text + f"N|<#-''{size}> -> 'a' [1]").rules) == size + 1
        return time.process_time() - began

    assert seconds(16_000) < 24 * seconds(2_000)
