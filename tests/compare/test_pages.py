"""The Runs and Compare pages, in a browser."""

import re
from pathlib import Path

from playwright.sync_api import expect

from support.app import choose, settle
from support.runs import records, steady, two_runs


def test_from_the_runs_page_to_a_report(demo, serve, page):
    app = serve(demo)
    app.visit(page, "runs?run=v1")
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(
        f"{demo.run_details('v1').pass_rate:.1%}"
    )
    page.get_by_role("radio", name="Families").click()
    expect(page.locator(".heatmaplayer image")).to_have_count(1)
    expect(page).to_have_url(re.compile("view="))
    page.get_by_role("button", name="Make baseline").click()
    page.get_by_label("Why this run?").fill("In production")
    page.get_by_role("button", name="Promote").click()
    expect(page.get_by_text(re.compile("promoted by .*: In production"))).to_be_visible()
    page.keyboard.press("Escape")

    choose(page, "Run", "v2")
    page.locator("a[href*='candidate=v2']").click()
    expect(page.locator(".wb-headline")).to_contain_text("Do not replace v1 with v2 yet")
    settle(page)

    second = demo.compare("v1", "v2").changed_cases[1].case_id
    grid = page.get_by_test_id("stDataFrame")
    grid.scroll_into_view_if_needed()
    grid.click(position={"x": 60, "y": 88})
    expect(page).to_have_url(re.compile(f"case={second}"))
    page.goto(page.url)
    for run, status in (("v1", "success"), ("v2", "failure")):
        expect(page.locator(".wb-facts", has_text=f"{run}-{second}")).to_contain_text(status)

    page.get_by_role("button", name="Report").click()
    page.get_by_label("Your comment").fill("Hold the release")
    page.get_by_role("button", name="Build report").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download report").click()
    assert "Hold the release" in Path(download.value.path()).read_text("utf-8")


def test_odd_runs_drift_and_tidying_up(project, serve, page):
    app = serve(project)
    app.visit(page, "compare")
    expect(page.get_by_text("There are no runs yet")).to_be_visible()

    project.ingest(records("*one*", steady(3, "PF")))
    app.visit(page, "compare")
    expect(page.locator(".wb-headline")).to_contain_text("whether *one*@1 can replace *one*@0")

    for name, word in (("old", "P"), ("crashed", "E")):
        first, *rest = records(name, steady(3, word))
        project.ingest([first | {"run_info": {"setup": {"tests": {"case-0": name}}}}, *rest])
    app.visit(page, "compare?baseline=old&candidate=crashed")
    expect(page.get_by_role("alert")).to_contain_text("1 test edited: case-0")
    page.get_by_role("button", name="Options").click()
    page.get_by_text("Allow different tests").click()
    expect(page.locator(".wb-headline")).to_contain_text(
        "3 of the candidate's 3 trials ended in an error"
    )

    app.visit(page, "runs?run=crashed")
    page.get_by_role("button", name="Rename or delete").click()
    page.get_by_label("New name").fill("broken")
    page.get_by_role("button", name="Rename", exact=True).click()
    expect(page.get_by_role("combobox", name="Run")).to_have_value("broken")
    page.get_by_text("Delete its 3 trials").click()
    page.get_by_role("button", name="Delete run").click()
    expect(page.get_by_text("Deleted broken")).to_be_visible()
    settle(page)
    assert sorted(project.runs()["name"]) == ["*one*", "old"]

    two_runs(project, "prompt == 'task 2'")
    app.visit(page, "compare?baseline=old-1&candidate=new-1")
    page.get_by_role("button", name="Rerun 1 suspect").click()
    expect(page.locator(".wb-headline")).to_contain_text("1 case broke (refund-2")
