"""Commands and pages on a large project."""

import random
import shutil
import sys
import time
from pathlib import Path

import workloads
from measure import WORK, WORKBENCH, fresh, row, run, typical
from pipeline import to_a_map

import workbench

sys.path.append(str(Path(__file__).parents[2] / "tests"))

# What shows that each page has been drawn.
_PAGE_SIGNS = {
    "Families": "[data-testid=stDataFrame]",
    "Traces": ".wb-chat",
    "Tests": "text=New tests",
    "Map": ".annotation-text",
}


def large_project() -> Path:
    built = WORK / "projects" / "map-100000"
    return fresh("features", copy_of=built if built.exists() else to_a_map(100_000)[0])


def commands(with_peers: bool) -> None:
    folder = large_project()
    reads = ("--help", "trace list", "trace list --search kettle", "trace show t5000")
    reads += ("failures list", "families list", "families show F1", "runs list", "history")
    for words in reads:
        row(f"`{words}`", typical([run(folder, WORKBENCH, *words.split()) for _ in range(3)]))
    changes = ("families merge F1 F2", "undo", "discover", "tests build", "rules add loop")
    for words in (*changes, "report --out report.html"):
        row(f"`{words}`", run(folder, WORKBENCH, *words.split()))


def comparisons(with_peers: bool) -> None:
    rng, folder = random.Random(0), fresh("compare")
    for runs, cases, trials in ((2, 10_000, 10), (50, 100, 3)):
        records = workloads.results(rng, runs=runs, cases=cases, trials=trials)
        path = workloads.write_lines(WORK / f"results-{runs}.jsonl", records)
        row(
            f"`ingest`, {runs} runs of {cases:,} cases x {trials}",
            run(folder, WORKBENCH, "ingest", path),
        )
    pair = "--baseline 2-runs-0 --candidate 2-runs-1"
    for words in (f"compare {pair}", "runs list", f"report --out r.html {pair}"):
        row(f"`{words.partition(' --')[0]}`, on those", run(folder, WORKBENCH, *words.split()))


def pages(with_peers: bool) -> None:
    from playwright.sync_api import sync_playwright

    from support.app import App

    app = App(large_project())
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            _drive(app, browser.new_page(viewport={"width": 1440, "height": 900}))
    finally:
        app.stop()


def _drive(app, page) -> None:
    from support.maps import dots

    def timed(action, *signs: str) -> str:
        started = time.perf_counter()
        action()
        for sign in (*signs, "[data-test-script-state=notRunning]"):
            page.locator(sign).first.wait_for(timeout=60_000)
        return f"{time.perf_counter() - started:.1f} s"

    def clicking(role: str, name: str):
        return page.get_by_role(role, name=name).first.click

    row("Opening the app", timed(lambda: page.goto(app.url), "text=What to do next"))
    for name, sign in _PAGE_SIGNS.items():
        took = timed(clicking("link", name), f"h1:has-text('{name}')", sign)
        row(f"{name} page, first visit", took)

    placed = workbench.open(WORK / "projects" / "features").failures(family="F1")["trace_id"]
    drawn = dots(page)
    x, y = next(drawn[trace_id] for trace_id in placed if trace_id in drawn)
    page.mouse.move(x - 40, y - 40)
    page.mouse.down()
    for corner in ((x + 40, y - 40), (x + 40, y + 40), (x - 40, y + 40)):
        page.mouse.move(*corner, steps=4)
    row("A lasso", timed(page.mouse.up, "text=failures selected", ".wb-chat"))
    clicking("button", "Split")()
    row(
        "A split", timed(clicking("button", "Split off"), "text=Lasso or click", ".annotation-text")
    )
    row("An undo", timed(clicking("button", "Undo"), "text=Undid", ".annotation-text"))
