"""Commands for detection rules."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from workbench.cli.session import DEFAULT_LIMIT, Limit, Session, command, group
from workbench.core.wording import counted

if TYPE_CHECKING:
    from workbench.core.rules.applying import Preview

app = typer.Typer()
rules = group("Find failures in traces that came with no verdict.")
app.add_typer(rules, name="rules")

_KINDS = "tool-error, loop, empty-answer, cut-off, phrase, pattern, score or latency."
_MATCH_COLUMNS = {"trace_id": "", "evidence": ".60", "input": ".50"}


@command(rules, "list")
def list_rules(cli: Session, limit: Limit = DEFAULT_LIMIT) -> None:
    """List the saved rules and how many traces each matches."""
    columns = {"name": "", "matches": ",", "dismissed": ",", "looks_for": ".80"}
    cli.listing(cli.project.rules(), columns, "No rules. See `workbench rules add --help`.", limit)


@command(rules)
def add(
    cli: Session,
    kind: Annotated[str, typer.Argument(help=_KINDS)],
    name: Annotated[str | None, typer.Option(help="Default: the kind.")] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Show matches; save nothing.")] = False,
    whole: Annotated[
        bool, typer.Option("--whole", help="Preview on every trace, not the latest 5,000.")
    ] = False,
    tool: Annotated[str | None, typer.Option(help="tool-error, loop: only this tool.")] = None,
    unrecovered: Annotated[
        bool, typer.Option("--unrecovered", help="tool-error: only if the tool's last call failed.")
    ] = False,
    times: Annotated[int | None, typer.Option(help="loop: how many repeats. Default: 3.")] = None,
    phrase: Annotated[list[str] | None, typer.Option(help="phrase: repeat for several.")] = None,
    pattern: Annotated[str | None, typer.Option(help="pattern: in RE2's syntax.")] = None,
    where: Annotated[
        str | None, typer.Option(help="phrase, pattern: answer (default), user, tools or anywhere.")
    ] = None,
    score: Annotated[
        str | None, typer.Option(help="score: an evaluation, a metric, or feedback.")
    ] = None,
    below: Annotated[float | None, typer.Option(help="score: flag lower values.")] = None,
    above: Annotated[float | None, typer.Option(help="score, latency (ms): flag higher.")] = None,
    include_passes: Annotated[
        bool, typer.Option("--include-passes", help="Also flag traces recorded as a success.")
    ] = False,
    limit: Limit = 10,
) -> None:
    """Preview a rule, or save it and apply it to every trace, now and at each import.

    Example: workbench rules add phrase --phrase "I cannot help" --preview
    """
    options: dict[str, Any] = {
        "name": name,
        "tool": tool,
        "unrecovered": unrecovered,
        "times": times,
    }
    options |= {"phrases": phrase, "pattern": pattern, "where": where, "score": score}
    options |= {"below": below, "above": above, "include_passes": include_passes}
    if preview or whole:
        _show_preview(cli, cli.project.preview_rule(kind, limit=limit, whole=whole, **options))
        return
    rule = cli.project.add_rule(kind, **options)
    matches = cli.project.rule_matches(rule.name, limit=limit)
    total = matches.attrs["total"]
    cli.result(
        {"rule": rule, "matches": total},
        f"Saved {rule.name}: {rule.describe()}. It matches {counted(total, 'trace')}.",
    )
    cli.table(matches, _MATCH_COLUMNS)
    cli.next("workbench discover")


def _show_preview(cli: Session, found: "Preview") -> None:
    import pandas as pd

    is_part = found.checked < found.traces
    among = "the latest " * is_part + counted(found.checked, "trace")
    cli.result(
        found,
        f"{found.rule.describe()}: {found.matches:,} of {among},"
        f" {found.new_failures:,} not flagged yet.",
    )
    if is_part:
        cli.say(f"--whole checks all {found.traces:,}, as the saved rule will.")
    if found.recorded_passes:
        fate = "counted" if found.rule.include_passes else "left out"
        cli.say(f"Recorded successes that show the same ({fate}): {found.recorded_passes:,}.")
    cli.table(pd.DataFrame(found.examples), _MATCH_COLUMNS)
    cli.next("run it again without the preview to save the rule")


@command(rules)
def show(cli: Session, name: str, limit: Limit = DEFAULT_LIMIT) -> None:
    """List the traces that a saved rule matches, with the evidence."""
    cli.listing(cli.project.rule_matches(name, limit=limit), _MATCH_COLUMNS, "It matches nothing.")


@command(rules)
def remove(cli: Session, name: str) -> None:
    """Delete a rule. What only it flagged is no longer a failure, unless confirmed."""
    rule = cli.project.remove_rule(name)
    cli.result(rule, f"Removed {rule.name}: {rule.describe()}.")
