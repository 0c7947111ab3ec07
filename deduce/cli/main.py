"""The entry point. Results go to stdout, all else to stderr, and a user's mistake is never a traceback."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys

import click

from deduce import __version__
from deduce.cli import commands
from deduce.cli.progress import shown_on_a_terminal
from deduce.errors import DeduceError, SourceError, printable, unknown_choice
from deduce.support.ledger import new_ledger, will_write

_MISTAKE, _INTERRUPTED = 2, 130
_OBJECTS_BETWEEN_COLLECTIONS = 400_000  # a short job makes fewer, and scanning them would take a tenth of its time


class _Commands(click.Group):
    """Imports a command only when it is asked for, so that none pays for another's dependencies."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (names := self.list_commands(ctx)):
            if ctx.resilient_parsing:
                return None
            raise unknown_choice("command", cmd_name, names)
        command: click.Command = getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        if ctx.resilient_parsing:
            from deduce.cli.completion import with_completion  # only the shell's completion asks in this way

            return with_completion(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Wraps each command's first sentence, which Click would cut off at the end of one line."""
        found = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        with formatter.section("Commands"):
            formatter.write_dl([(name, c.get_short_help_str(sys.maxsize)) for name, c in found.items() if c])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="deduce")
@click.pass_context
def deduce(context: click.Context) -> None:
    """A weighted deduction engine for parsing.

    \b
    Example:
      deduce parse english "I saw the man with the telescope"
    """
    context.with_resource(new_ledger())
    context.with_resource(shown_on_a_terminal())
    will_write(1, "standard output")
    will_write(2, "standard error")


def main() -> None:
    sys.set_int_max_str_digits(0)  # counts are exact, however long
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or the collector would scan every object once more, just before the process ends
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # CoNLL-U forbids CRLF
    try:
        # On Windows, Click would expand ~, $$ and * in every argument, and so in sentences and queries.
        sys.exit(deduce.main(prog_name="deduce", standalone_mode=False, windows_expand_args=False))
    except click.Abort:
        sys.exit(_INTERRUPTED)
    except RuntimeError as error:
        if not isinstance(error.__cause__, KeyboardInterrupt):  # Python 3.11 wraps one that comes in `__set_name__`
            raise
        sys.exit(_INTERRUPTED)
    except click.exceptions.NoArgsIsHelpError as error:
        message = error.format_message()
    except click.ClickException as error:
        message = f"error: {error.format_message()}"
    except SourceError as error:
        message = str(error)
    except DeduceError as error:
        message = f"error: {printable(str(error))}"
    except OSError as error:
        message = f"error: cannot write the results: {error.strerror}"
    print(message, file=sys.stderr)
    sys.exit(_MISTAKE)
