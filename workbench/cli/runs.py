"""Commands on runs and the baseline."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from workbench.cli.session import DEFAULT_LIMIT, Limit, Reason, Reviewer, Session, command, group
from workbench.core.errors import WorkbenchError
from workbench.core.wording import counted

app = typer.Typer()
runs = group("List, show, judge, rename, delete and export runs.")
baseline = group("Choose the run that others are compared with.")
app.add_typer(runs, name="runs")
app.add_typer(baseline, name="baseline")

RUN_HELP = "A run's name or id, or a target's name for its latest run. RUN@N is trial N alone."
Run = Annotated[str, typer.Argument(metavar="RUN", help=RUN_HELP)]


@command(runs, "list")
def list_runs(
    cli: Session,
    limit: Limit = DEFAULT_LIMIT,
    reruns: Annotated[bool, typer.Option("--reruns", help="Include a gate's reruns.")] = False,
) -> None:
    """List runs, newest first, with their pass rates and 95% intervals."""
    frame = cli.project.runs(include_reruns=reruns)
    frame["note"] = [
        "baseline" if is_baseline else "" if finished else "unfinished"
        for is_baseline, finished in zip(frame["baseline"], frame["finished"], strict=True)
    ]
    rates = dict.fromkeys(("pass_rate", "ci_low", "ci_high"), ".1%")
    counts = dict.fromkeys(("cases", "trials", "passed", "failed", "errors", "missing"), ",")
    columns = {"name": ".40", **rates, **counts, "started_at": "", "run_id": "", "note": ""}
    cli.listing(frame, columns, "There are no runs yet.", limit)
    cli.next("workbench runs show RUN" if len(frame) else "workbench run --target NAME")


@command(runs)
def show(
    cli: Session,
    run: Run,
    format: Annotated[
        Literal["text", "json", "md", "junit", "swe-jsonl", "csv"], typer.Option(help="The output.")
    ] = "text",
) -> None:
    """Show a run: its pass rate, pass^k, tags, families, metrics and cases."""
    cli.write(cli.project.format_run(run, "json" if cli.json else format).encode())
    if format == "text":
        cli.next("workbench compare --baseline RUN --candidate RUN")


@command(runs)
def rename(cli: Session, run: Run, name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Give a run another name. Its id stays."""
    name = cli.project.rename_run(run, name)
    cli.result({"name": name}, f"Renamed {run} to {name}.")


@command(runs)
def delete(
    cli: Session,
    run: Run,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if it is the baseline.")] = False,
) -> None:
    """Remove a run and its trials. This cannot be undone."""
    name = cli.project.run_details(run).name
    if sys.stdin.isatty() and not yes and not typer.confirm(f"Delete {name!r} for good?", err=True):
        raise WorkbenchError("Nothing was deleted.")
    removed = cli.project.delete_run(run, force=force)
    cli.result(
        {"name": name, "trials": removed}, f"Deleted {name} and {counted(removed, 'trial')}."
    )


@command(runs)
def export(
    cli: Session,
    run: Run,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Default: standard output.")
    ] = None,
) -> None:
    """Write a run, set-up included, as JSON Lines that `ingest` reads in any project."""
    if out:
        path = cli.project.export_run(run, out)
        cli.result({"path": path}, f"Wrote {path}.")
        cli.next(f"workbench ingest {path} --run baseline, in the other project")
    elif cli.json:
        cli.write(b"[" + b",".join(cli.project.run_lines(run)) + b"]\n")
    else:
        for line in cli.project.run_lines(run):
            cli.write(line)


@command(runs)
def judge(
    cli: Session,
    verdict: Annotated[Literal["pass", "fail"], typer.Argument(metavar="pass|fail")],
    trials: Annotated[list[str], typer.Argument(metavar="TRACE_ID...")],
    reason: Reason = None,
    reviewer: Reviewer = None,
) -> None:
    """Give your verdict on unmeasured trials, such as those of a human rubric.

    Find them with `workbench trace list --run RUN --status unknown`, and read one with
    `workbench trace show`.
    """
    cli.edited(cli.project.using(user=reviewer).judge_trials(trials, verdict, reason))


@command(baseline)
def promote(cli: Session, run: Run, reviewer: Reviewer = None, reason: Reason = None) -> None:
    """Make a run the baseline. Nothing else ever does."""
    cli.project.using(user=reviewer).promote_baseline(run, reason)
    show_baseline(cli)


@command(baseline, "show")
def show_baseline(cli: Session) -> None:
    """Show the baseline, with who promoted it and why."""
    current = cli.project.baseline()
    if current is None:
        cli.result(None, "No baseline has been promoted.")
        cli.next("workbench baseline promote RUN --reason TEXT")
        return
    by = f"promoted by {current.promoted_by} on {current.promoted_at:%Y-%m-%d}"
    why = f": {current.reason}" if current.reason else "."
    cli.result(current, f"The baseline is {current.name} ({current.run_id}), {by}{why}")
    cli.next("workbench gate --candidate RUN")


@command(baseline)
def history(cli: Session, limit: Limit = DEFAULT_LIMIT) -> None:
    """List every promotion, newest first."""
    columns = {"name": ".40", "promoted_at": "", "promoted_by": ".20", "reason": ".80"}
    cli.listing(cli.project.baselines(), columns, "No baseline has been promoted.", limit)
