"""Slow work says so, and the page holds still meanwhile."""

import sys

from playwright.sync_api import expect

from support.app import settle
from support.maps import press
from support.traces import failures

# The real app, except that one method reports a stage and then waits for a file to appear.
HELD = """
import pathlib, runpy, time
from workbench import Project

real = Project.{method}

def held(project, *args, **kwargs):
    project.progress("Taking its time", 1, 2)
    while not pathlib.Path("go").exists():
        time.sleep(0.05)
    project.progress("Taking its time", 2, 2)
    return real(project, *args, **kwargs)

Project.{method} = held
runpy.run_module("workbench", run_name="__main__")
"""


def serve_holding(method, project, serve):
    project.ingest(failures("timeout", 12) + failures("key", 10))
    project.discover()
    return serve(project, command=(sys.executable, "-c", HELD.format(method=method)))


def test_a_slow_action_shows_its_stage_and_leaves_the_map_in_place(project, serve, page):
    serve_holding("confirm", project, serve).visit(page, "map?family=F1")
    chart = page.locator(".js-plotly-plot").element_handle()
    place = chart.bounding_box()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("Taking its time…")).to_be_visible()
    assert chart.bounding_box() == place
    (project.root / "go").touch()
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)
    settle(page)
    expect(page.get_by_text("Taking its time…")).to_have_count(0)
    assert chart.bounding_box() == place


def test_a_click_elsewhere_does_not_lose_a_slow_action(project, serve, page):
    serve_holding("confirm", project, serve).visit(page, "map?family=F1")
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("Taking its time…")).to_be_visible()
    press(page, "Clear")
    expect(page.get_by_text("Lasso or click dots")).to_be_visible()
    (project.root / "go").touch()
    for _ in range(600):
        if (project.failures()["review"] == "confirmed").any():
            break
        page.wait_for_timeout(100)
    assert (project.failures()["review"] == "confirmed").sum() == 1


def test_a_slow_first_look_shows_its_stage_once(project, serve, page):
    app = serve_holding("map_points", project, serve)
    page.goto(f"{app.url}/map")
    expect(page.get_by_text("Taking its time…")).to_be_visible()
    (project.root / "go").touch()
    expect(page.get_by_text("Lasso or click dots")).to_be_visible()
    (project.root / "go").unlink()
    app.visit(page, "map")
    expect(page.get_by_text("Taking its time…")).to_have_count(0)
