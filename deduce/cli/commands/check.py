"""`deduce check`."""

from typing import Any

import click

from deduce.cli.config import Settings
from deduce.cli.flags import facts_flag, grammar_flags
from deduce.cli.grammar_report import MOST_OF_A_KIND, grammar_report
from deduce.errors import DeduceError
from deduce.grammar.analysis import analyse
from deduce.rules.detection import holds_rules
from deduce.rules.plan import Plan
from deduce.rules.printing import plan_text
from deduce.rules.rule_file import Rules


@click.command()
@click.argument("file")
@click.option("--all", "is_complete", is_flag=True, help=f"List every finding, not only {MOST_OF_A_KIND} of a kind.")
@click.option("--plan", "view", flag_value="plan", help="Print the rules' join orders and indexes.")
@click.option("--loops", "view", flag_value="loops", help="Print the sweep's loops.")
@click.option("--source", "view", flag_value="source", help="Print the agenda's code for the rules.")
@click.option("--latex", "view", flag_value="latex", help="Typeset the rules as inference rules.")
@facts_flag
@click.option("--query", metavar="PATTERN", help="Check the rules together with this query.")
@grammar_flags
def check(file: str, is_complete: bool, view: str | None, **flags: Any) -> None:
    """Report on FILE: a grammar's dialect, sizes and faults, or a deduction system's faults, cost and schedule.

    \b
    Examples:
      deduce check english
      deduce check wsj.rules.gz --lexicon wsj.lex.gz
      deduce check earley --plan
    """
    settings = Settings.of(flags, ["text"])
    if not holds_rules(file, settings.encoding):
        if flag := view or next((name for name in ("facts", "query", "params") if flags[name]), None):
            raise DeduceError(
                f"--{'param' if flag == 'params' else flag} is for a deduction system, but {file} is a grammar"
            )
        click.echo(grammar_report(analyse(settings.adjusted_grammar(file)), is_complete=is_complete))
        return
    rules = Rules.of(file, settings.options.get("params"))
    plan = Plan.load(rules, settings.options.get("facts", ()), settings.options.get("query"))
    if view == "source":
        from deduce.provers.agenda.source import Layout, agenda_source  # NumPy is slow to import

        click.echo(agenda_source(plan, Layout(plan)), nl=False)
    elif view == "latex":
        click.echo(rules.latex())
    elif view == "plan":
        click.echo(plan_text(plan))
    else:
        from deduce.provers.sweep.loops.printing import loops_of
        from deduce.schedule.report import rules_report  # NumPy is slow to import

        click.echo(loops_of(plan) if view == "loops" else rules_report(plan))
