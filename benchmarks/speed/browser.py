"""Pages and actions in Chromium, from the click until everything is drawn."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import features
from measure import WORK, row
from playwright.sync_api import Page, sync_playwright

import workbench
from workbench.app.navigation import PAGES

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.app import App, choose
from support.maps import dots

Timings = Iterator[tuple[str, float]]

# Playwright's own waits look only twice a second after the first few tries.
_SHOWN = """([[tag, words], signs]) => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    return all(tag).some(found => found.textContent.includes(words))
        && signs.every(sign => all(sign).length)
        && !all('[data-testid=stSkeleton]').length
        && all('[data-testid=stPlotlyChart]').every(chart => chart.querySelector('.nsewdrag'));
}"""
_IDLE = "[data-test-script-state=notRunning]"


def pages(with_peers: bool) -> None:
    timings = []
    for folder in (features.small_project(), features.large_project()):
        with _opened(folder) as (page, seconds):
            visits = _visits(page, [name for name in PAGES if name not in ("overview", "map")])
            timings.append(
                {"Opening the app": seconds} | dict(visits) | dict(_curate(page, folder))
            )
    for name in timings[0]:
        row(name, *(f"{each[name]:.1f} s" for each in timings))


def pages_of_runs(with_peers: bool) -> None:
    if not (folder := WORK / "projects" / "compare").exists():
        features.comparisons(with_peers)
    with _opened(folder) as (page, _):
        for name, seconds in _visits(page, ["runs", "compare"]):
            row(f"{name}, on the 52 runs", f"{seconds:.1f} s")


@contextmanager
def _opened(folder: Path) -> Iterator[tuple[Page, float]]:
    app = App(folder)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.set_default_timeout(120_000)
            yield page, _timed(page, lambda: page.goto(app.url), ("h3", "What to do next"), _IDLE)
    finally:
        app.stop()


def _timed(
    page: Page, action: Callable[[], object], heading: tuple[str, str], *signs: str
) -> float:
    started = time.perf_counter()
    action()
    page.wait_for_function(_SHOWN, arg=[heading, signs], polling=20)
    return time.perf_counter() - started


def _button(page: Page, name: str) -> Callable[[], None]:
    button = page.get_by_role("button", name=name).first
    button.wait_for()
    return button.click


def _visits(page: Page, names: list[str]) -> Timings:
    for name in names:
        if (entry := PAGES[name]).menu is None:
            continue
        if entry.menu:
            page.get_by_text(entry.menu, exact=True).first.click()
        link = page.locator(f"a[data-testid^=stTopNav][href$='/{name}']:visible").first
        link.wait_for()
        heading = "h1", entry.title.split()[0]
        yield f"{entry.title} page", _timed(page, link.click, heading, _IDLE)


def _curate(page: Page, folder: Path) -> Timings:
    yield from _visits(page, ["map"])
    placed = workbench.open(folder).failures(family="F1")["trace_id"]

    def lasso() -> float:
        drawn = dots(page)
        x, y = min(drawn[trace_id] for trace_id in placed if trace_id in drawn)
        page.mouse.move(x - 25, y - 25)
        page.mouse.down()
        for corner in ((x + 25, y - 25), (x + 25, y + 25), (x - 25, y + 25)):
            page.mouse.move(*corner, steps=4)
        return _timed(page, page.mouse.up, ("h3", " selected"), ".wb-chat", _IDLE)

    def redrawn(action: Callable[[], None]) -> float:
        page.evaluate("document.querySelector('.js-plotly-plot').dataset.old = ''")
        return _timed(
            page, action, ("h1", "Map"), ".js-plotly-plot:not([data-old]) .annotation-text"
        )

    yield "A lasso", lasso()
    _button(page, "Split")()
    yield "A split", (shown := redrawn(_button(page, "Split off")))
    yield "A split, with its look-alikes", shown + _timed(page, lambda: None, ("h1", "Map"), _IDLE)
    yield "An undo", redrawn(_button(page, "Undo"))
    page.locator(_IDLE).wait_for()
    lasso()
    _button(page, "Merge")()
    other = workbench.open(folder).families().query("family_id != 'F1'")["name"].iloc[-1]
    choose(page, "Families to merge", other, close=False)
    yield "A merge", redrawn(_button(page, "families ("))
    page.locator(_IDLE).wait_for()

    page.get_by_text("Try another grouping").first.click()
    start_over = _button(page, "Start over with")
    page.locator(_IDLE).wait_for()
    second = page.context.browser.new_page()
    second.goto(page.url.removesuffix("map") + "history")
    second.locator("h1").wait_for()
    start_over()
    for name, seconds in _visits(second, ["traces"]):
        yield f"{name}, while another tab regroups", seconds
