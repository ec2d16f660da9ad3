"""Commands that explain families."""

from typing import Annotated

import typer

from workbench.cli.families import Family, families
from workbench.cli.session import Session, command

app = typer.Typer()

_BLOCKS = "▁▂▃▄▅▆▇█"


@command(families)
def show(
    cli: Session,
    family: Family,
    limit: Annotated[int, typer.Option(min=0, help="The most members to list; 0 means all.")] = 10,
) -> None:
    """Show a family: its examples, what sets it apart, its trend and its members."""
    it = cli.project.family(family)
    parts = {
        "Signatures": [f"{count:>5,}  {text[:200]}" for text, count in it.signatures.items()],
        "Examples": [f"{example.trace_id} ({example.role})" for example in it.examples],
        "What sets it apart": [*(f.describe() for f in it.apart.findings), it.apart.basis()],
    }
    if it.trend:
        peak = max(period.share for period in it.trend.periods)
        line = "".join(_BLOCKS[round(7 * period.share / peak)] for period in it.trend.periods)
        parts["Share of traffic"] = [line, it.trend.describe()]
    if it.runs:
        parts["Share of runs"] = [f"{run.of}: {run.describe()}" for run in it.runs]
    shown = it.members[: limit or None]
    more = [f"and {it.size - len(shown):,} more (--limit 0)"] if len(shown) < it.size else []
    parts["Members"] = [*shown, *more]
    cli.result(it, f"{it.family_id}  {it.name}  [{it.state}]", "; ".join(it.facts()))
    for title, lines in parts.items():
        cli.say("", title, *(f"  {line}" for line in lines))
    cli.next(f"workbench failures show {it.examples[0].trace_id}")


@command(families)
def saturation(cli: Session) -> None:
    """Say whether reading more traces is still turning up new families."""
    found = cli.project.saturation()
    cli.result(found, f"{found.headline}. {found.describe()}")
    if found.unread_families:
        cli.say(f"Nobody has read a member of {', '.join(found.unread_families)}.")
        cli.next(f"workbench families show {found.unread_families[0]}")
