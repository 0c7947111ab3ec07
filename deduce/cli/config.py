"""A command's settings: its flags, over the keys of its config file."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from attrs import field, fields_dict, frozen
from attrs.converters import optional

from deduce.api.options import WIDTHS, Options
from deduce.cli.config_file import ConfigFile
from deduce.cli.sentences import Layout, Sentences
from deduce.errors import DeduceError, did_you_mean, unknown_choice
from deduce.grammar.dialects import Dialect
from deduce.grammar.model import Grammar
from deduce.support.clock import Deadline
from deduce.support.extras import require_dask
from deduce.support.files import note_if_hidden, shipped
from deduce.support.limits import Limits
from deduce.support.plugins import is_plugin

if TYPE_CHECKING:
    from deduce.api.parser import Parser
    from deduce.cluster import Cluster

OFF = "none"
_INPUTS = {"input", "lattice"}
_SEARCH = ("priority", *WIDTHS)
_NUMBERS = {"cluster_wait", "acoustic_scale", "lm_scale"}
_LISTS = {"facts", "lattice"}
CHOICES = {
    "input_format": ("text", "conllu"),
    "column": ("form", "lemma", "upos", "xpos"),
    "tag_column": ("upos", "xpos"),
}


@frozen(kw_only=True)
class Settings:
    options: dict[str, Any]  # the parser's
    format: str
    arguments: Sequence[str] = ()  # sentences
    input: str | None = None
    lattice: Sequence[str] = ()
    lattice_format: str | None = None
    symbols: str | None = None
    acoustic_scale: float | None = None
    lm_scale: float | None = None
    fillers: str | None = None
    tokenized: bool = False
    input_format: str | None = None
    column: str | None = None
    tag_column: str | None = None
    arrays: str | None = None
    length: str | None = field(default=None, converter=optional(str))
    encoding: str = "utf-8"
    lexicon: str | None = None
    dialect: str | None = None
    cluster: str | None = None
    cluster_wait: float | None = None

    @staticmethod
    def of(flags: dict[str, Any], formats: list[str], arguments: Sequence[str] = ()) -> "Settings":
        """The first of the formats is the default. Any input on the command line replaces all of the config's."""
        given = {key: value for key, value in flags.items() if value is not None and value != ()}
        config = given.pop("config", None)
        turned_off = {key for key in _SEARCH if given.get(key) == OFF and given.pop(key)}
        for key, value in given.items():
            _check(key, value, formats)
        if config is not None:
            replaced = _INPUTS if arguments or not _INPUTS.isdisjoint(given) else set()
            stored = _stored(config, formats if "format" in flags else None)
            if "params" in given:
                given["params"] = stored.get("params", {}) | given["params"]
            given = {key: value for key, value in stored.items() if key not in replaced | turned_off} | given
        options = {key: given.pop(key) for key in fields_dict(Options) if key in given}
        given.setdefault("format", formats[0])
        return Settings(options=options, arguments=arguments, **given)

    def parser(self, grammar: str) -> "Parser":
        from deduce.api.parser import Parser  # commands that parse nothing need not load it

        return Parser(self.grammar(grammar), **self.options)

    def only(self, names: Collection[str]) -> dict[str, Any]:
        """The options that a command can use. A config file that it shares with `parse` may hold others."""
        return {name: value for name, value in self.options.items() if name in names}

    @contextmanager
    def connected(self) -> Iterator["Cluster | None"]:
        if self.cluster is None:
            yield None
            return
        import logging

        from deduce.cluster import Cluster

        require_dask()
        # These print tracebacks for what we report in one line.
        for name in "distributed", "distributed.client", "tornado", "asyncio":
            log = logging.getLogger(name)
            log.handlers, log.propagate = [logging.NullHandler()], False
        with Cluster(self.cluster, wait=self.cluster_wait) as cluster:
            yield cluster

    def sentences(self, grammar: Grammar | None, otherwise: Sequence[str] = ()) -> Sentences:
        """With no input given they are `otherwise`, or else standard input."""
        is_given = self.arguments or self.input is not None or self.lattice
        arguments = self.arguments if is_given else otherwise if self.length is None else [""]
        reading = {name: getattr(self, name) for name in ("symbols", "acoustic_scale", "lm_scale", "fillers")}
        reading["format"] = self.lattice_format
        return Sentences(
            arguments,
            self.input,
            self.lattice,
            self.encoding,
            reading,
            layout=Layout(
                self.tokenized, self.options.get("tagged", False), self.input_format, self.column, self.tag_column
            ),
            arrays=self.arrays,
            length=None if self.length is None else _length(self.length),
            grammar=grammar,
            start=self.options.get("start"),
        )

    def grammar(self, name: str) -> Grammar:
        with Limits(Deadline(self.options.get("timeout"))).applied():  # for the expansion of its features
            return Grammar.load(name, encoding=self.encoding, lexicon=self.lexicon, dialect=self.dialect)

    def adjusted_grammar(self, name: str) -> Grammar:
        """With --start and --normalize applied, for a command that has no parser to apply them."""
        grammar = self.grammar(name)
        if "start" in self.options:
            grammar = grammar.starting_at(self.options["start"])
        return grammar.normalized() if self.options.get("normalize") else grammar


def open_config(name: str, context: click.Context) -> ConfigFile:
    """Reads a config, and makes it the default of those flags of the command that `Settings` knows nothing of."""
    config, flags = ConfigFile(name), _flags_by_key(context.command)

    def own_value(key: str, value: Any) -> Any:
        if key not in flags or (key in _shared_keys() and not _is_varied(key, value, flags[key])):
            return None
        flag = flags[key]
        parts = value if flag.multiple and isinstance(value, list) else [value]
        values = [_as_flag(key, part, flag, config.folder) for part in parts]
        return values if flag.multiple else values[0]

    defaults = {str(flags[key].name): value for key, value in config.values(own_value).items()}
    context.default_map = {**(context.default_map or {}), **defaults}
    return config


def _flags_by_key(command: click.Command) -> dict[str, click.Option]:
    flags = [flag for flag in command.params if isinstance(flag, click.Option) and flag.name != "config"]
    return {name.removeprefix("--"): flag for flag in flags for name in flag.opts if name.startswith("--")}


def _shared_keys() -> list[str]:
    names = [*fields_dict(Options), *fields_dict(Settings)]
    return [name.replace("_", "-") for name in names if name not in ("options", "arguments")]


def _is_varied(key: str, value: Any, flag: click.Option | None) -> bool:
    """Tells whether the value is a list for a flag that this command repeats and `parse` does not."""
    is_repeated = flag is not None and flag.multiple and flag.callback is None
    return is_repeated and isinstance(value, list) and key not in _LISTS


def _as_flag(key: str, value: Any, flag: click.Option, folder: Path) -> Any:
    """Returns what the flag would hold, had the value been typed after it."""
    if flag.is_flag:
        if not isinstance(value, bool):
            raise DeduceError(f"{key} must be true or false, not {value!r}")
        return value if flag.is_bool_flag else flag.flag_value if value else None
    if type(value) not in (str, int, float):
        raise DeduceError(f"{key} must be a string or a number, not {value!r}")
    if (flag.metavar or "").startswith("FILE") and value != "-":
        return str(folder / str(value))
    try:
        return flag.type.convert(_beside(folder, key, str(value)), None, None)
    except click.BadParameter as error:
        raise DeduceError(f"{key}: {error.message}") from None


def _stored(config: ConfigFile | str, formats: Collection[str] | None) -> dict[str, Any]:
    """Returns the settings in a config, by their names in Python."""
    config = ConfigFile(config) if isinstance(config, str) else config
    values = config.values(partial(_setting, folder=config.folder, formats=formats))
    return {key.replace("-", "_"): value for key, value in values.items()}


def _setting(key: str, value: Any, folder: Path, formats: Collection[str] | None) -> Any:
    context, name = click.get_current_context(silent=True), key.replace("-", "_")
    own = _flags_by_key(context.command) if context else {}
    if key not in _shared_keys():
        if key not in own and key not in (known := {*_shared_keys(), *_keys_of_all_commands(context)}):
            hint = did_you_mean(key, known) or "the keys are " + ", ".join(own or _shared_keys())
            raise DeduceError(f"unknown key {key!r}; {hint}")
        return None
    if _is_varied(key, value, own.get(key)) or (name in _SEARCH and value == OFF):
        return None
    value = [value] if key in _LISTS and not isinstance(value, list) else value
    _check(name, value, formats)
    return [_beside(folder, key, part) for part in value] if key in _LISTS else _beside(folder, key, value)


def _keys_of_all_commands(context: click.Context | None) -> Iterator[str]:
    """Commands may share a config, and each passes over the keys of the others."""
    if context and isinstance(group := context.find_root().command, click.Group):
        for command in (group.get_command(context, name) for name in group.list_commands(context)):
            if command and any(flag.name == "config" for flag in command.params):
                yield from _flags_by_key(command)


def _check(key: str, value: Any, formats: Collection[str] | None) -> None:
    if key in fields_dict(Options):
        Options.of({key: value})
    elif key in _NUMBERS:
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise DeduceError(f"{key.replace('_', '-')} must be a number, 0 or more, not {value!r}")
    elif key == "length":
        _length(value)
    elif key == "tokenized":
        if not isinstance(value, bool):
            raise DeduceError(f"{key} must be true or false, not {value!r}")
    elif not all(isinstance(part, str) for part in (value if key in _LISTS else [value])):
        raise DeduceError(f"{key} must be a string, not {value!r}")
    elif key == "format" and formats and value not in formats:
        raise unknown_choice(key, value, formats)
    elif key in CHOICES and value not in CHOICES[key]:
        raise unknown_choice(key.replace("_", " "), value, CHOICES[key])
    elif key == "dialect":
        Dialect.named(value)


def _length(given: object) -> int | tuple[int, ...]:
    parts = [part.strip() for part in str(given).split(",")]
    if len(parts) > 2 or not all(part.isdecimal() and len(part) < 19 for part in parts):
        raise DeduceError(f"length must be a whole number, 0 or more, or two with a comma between, not {given!r}")
    return int(parts[0]) if len(parts) == 1 else tuple(map(int, parts))


def _beside(folder: Path, key: str, value: Any) -> Any:
    """Makes a path relative to the config's folder."""
    if key in _INPUTS and value == "-":
        return value
    if key in ("lexicon", "symbols", "input", "arrays") or (key in ("semiring", "priority") and is_plugin(value)):
        return str(folder / value)
    if key in ("rules", "facts", "lattice"):
        suffix = {"rules": ".rules", "facts": ".facts"}.get(key) or (".slf" if value.endswith(".slf") else ".fst")
        own, ours, bare = folder / value, shipped(suffix), value.removesuffix(suffix)
        if own.is_file() and value not in ours:
            return str(own.absolute() if str(own) in ours else own)
        if bare in ours:
            note_if_hidden(own, ours[bare])
            return str(ours[bare])
        raise DeduceError(f"there is no file {own}; {did_you_mean(Path(bare).name, ours) or 'check the path'}")
    return value
