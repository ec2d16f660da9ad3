"""Commands and Python calls, on the demo and on large projects."""

import random
import time
from pathlib import Path

import workloads
from measure import WORK, WORKBENCH, fresh, row, run, typical
from pipeline import to_a_map

import workbench

_READS = (
    *("--help", "trace list", "trace list --search refund", "failures list", "families list"),
    *("families show F1", "families suggest", "runs list", "history"),
)
_CHANGES = (
    *("families merge F1 F2", "undo", "discover", "tests build", "tests approve DRAFTS"),
    *("export --format promptfoo", "rules add empty_answer", "report --out report.html", "doctor"),
)
_CALLS = (
    *("traces()", "traces(search='refund')", "failures()", "families()", "family('F1')", "map()"),
    *("merge('F1', 'F2')", "undo()", "similar('F1')", "sql('SELECT count(*) FROM tool_calls')"),
)


def small_project() -> Path:
    folder = fresh("demo")
    run(folder, WORKBENCH, "demo", ".")
    return folder


def large_project() -> Path:
    built = WORK / "projects" / "map-100000"
    return fresh("features", copy_of=built if built.exists() else to_a_map(100_000)[0])


def commands(with_peers: bool) -> None:
    folders = small_project(), large_project()
    for words in (*_READS, *_CHANGES):
        tries = range(3 if words in _READS else 1)
        costs = (
            typical([run(folder, WORKBENCH, *_filled(words, folder)) for _ in tries])
            for folder in folders
        )
        row(f"`{words}`", *costs)


def _filled(words: str, folder: Path) -> list[str]:
    if "DRAFTS" in words:
        drafts = workbench.open(folder).tests(status="draft")["test_id"]
        words = words.replace("DRAFTS", " ".join(drafts))
    return words.split()


def calls(with_peers: bool) -> None:
    """As in a notebook: one process, in which the demo has already loaded the libraries."""
    _time_calls(small_project())
    timings = _time_calls(small_project()), _time_calls(large_project())
    for call, *seconds in zip(_CALLS, *timings, strict=True):
        row(f"`{call}`", *(f"{each:.2f} s" for each in seconds))


def _time_calls(folder: Path) -> list[float]:
    names, seconds = {"project": workbench.open(folder)}, []
    for call in _CALLS:
        started = time.perf_counter()
        eval(f"project.{call}", names)
        seconds.append(time.perf_counter() - started)
    return seconds


def comparisons(with_peers: bool) -> None:
    rng, folder = random.Random(0), fresh("compare")
    for runs, cases, trials in ((50, 100, 3), (2, 10_000, 10)):
        records = workloads.results(rng, runs=runs, cases=cases, trials=trials)
        path = workloads.write_lines(WORK / f"results-{runs}.jsonl", records)
        row(
            f"`ingest`, {runs} runs of {cases:,} cases x {trials}",
            run(folder, WORKBENCH, "ingest", path),
        )
    pair = "--baseline 2-runs-0 --candidate 2-runs-1"
    for words in (f"compare {pair}", "runs list", f"report --out r.html {pair}"):
        row(f"`{words.partition(' --')[0]}`, on those", run(folder, WORKBENCH, *words.split()))
