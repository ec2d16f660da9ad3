"""Rebuild docs/images from a fresh demo: `.venv/bin/python docs/screenshots.py`."""

import io
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

import workbench

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent / "tests"))

from support.app import App, settle  # noqa: E402
from support.maps import dots  # noqa: E402


def save(page: Page, name: str, height: int = 900) -> None:
    page.mouse.move(900, 10)
    page.wait_for_timeout(2000)  # Plotly draws after the page has settled.
    shot = page.screenshot(clip={"x": 0, "y": 0, "width": 1440, "height": height})
    image = Image.open(io.BytesIO(shot)).convert("RGB")
    palette = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    palette.save(DOCS / "images" / f"{name}.png", optimize=True)


def circle(page: Page, trace_ids: list[str]) -> None:
    """Lasso the main island of these failures, about as roundly as a hand would."""
    drawn = dots(page)
    places = np.array([drawn[trace_id] for trace_id in trace_ids])
    centre = np.median(places, axis=0)
    radius = np.percentile(np.hypot(*(places - centre).T), 85) + 12
    turns = np.linspace(0, 6.2, 30)[:, None]
    wobble = 1 + 0.06 * np.sin(3 * turns)
    outline = centre + radius * wobble * np.hstack([np.cos(turns), np.sin(turns)])
    page.mouse.move(*outline[0])
    page.mouse.down()
    for point in outline:
        page.mouse.move(*point)
    page.mouse.up()
    expect(page.get_by_role("heading", name="failures selected")).to_be_visible()
    settle(page)


def tour(project: workbench.Project, app: App, page: Page) -> None:
    def family(words: str) -> str:
        families = project.families()
        return str(families.loc[families["name"].str.contains(words), "family_id"].iloc[0])

    app.visit(page)
    save(page, "overview")
    app.visit(page, f"family?family={family('Cut-off answer')}")
    save(page, "family")
    app.visit(page, "map")
    circle(page, list(project.failures(family=family("issue_refund"))["trace_id"]))
    save(page, "map")
    app.visit(page, f"tests?family={family('Refund past 30 days')}")
    save(page, "tests", 700)
    app.visit(page, "compare?baseline=v1&candidate=v2")
    save(page, "compare")
    app.visit(page, "targets")
    page.get_by_role("button", name=re.compile("Run$")).click()
    expect(page.get_by_role("link", name="Compare them")).to_be_visible()
    settle(page)
    save(page, "run", 700)
    report = project.root / "report.html"
    project.report(report, baseline="v1", candidate="v2")
    page.goto(report.as_uri())
    save(page, "report")


def main() -> None:
    expect.set_options(timeout=180_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        project = workbench.open(folder).using(user="demo")
        project.load_sample()
        app = App(folder)
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tour(project, app, browser.new_page(viewport={"width": 1440, "height": 900}))
        finally:
            app.stop()


if __name__ == "__main__":
    main()
