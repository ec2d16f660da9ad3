import pytest
from playwright.sync_api import expect

from support.app import choose, settle
from support.model_server import ModelServer
from workbench import sample_data

ODD_NAME = "Costs $5 or $6 <b>*twice*</b> [/INST]"
ROW_HEIGHT = 35


@pytest.fixture
def fresh(project):
    """Some of the sample's traffic, grouped and not yet curated."""
    project.ingest(sample_data.generate()["production"][::6])
    project.discover()
    return project


def press(page, name, **options):
    page.get_by_role("button", name=name, **options).last.click()
    settle(page)


def click_row(page, row, x=16):
    """The table is a canvas, so its cells are found by position. A negative x is from the right."""
    box = page.get_by_test_id("stDataFrame").bounding_box()
    page.mouse.move(box["x"] + x % box["width"], box["y"] + ROW_HEIGHT * (row + 1.5))
    page.wait_for_timeout(200)
    page.mouse.down()
    page.mouse.up()
    settle(page)


def test_an_analyst_curates_a_family_without_the_lasso(fresh, serve, page):
    before = fresh.families()
    first, second, third = before["family_id"][:3]
    serve(fresh).visit(page, "families")
    click_row(page, 0)
    click_row(page, 1)
    press(page, f"Merge 2 families ({before['size'][:2].sum()} failures)")
    assert second not in set(fresh.families()["family_id"])
    page.get_by_role("button", name="Undo").last.press("Enter")
    expect(page.get_by_role("button", name="Redo").last).to_be_enabled()
    settle(page)

    click_row(page, 0, x=-50)
    expect(page.get_by_role("heading", name=before["name"][0])).to_be_visible()
    expect(page.get_by_text("Did not fail").first).to_be_visible()
    for example in fresh.family(first).examples:
        page.get_by_role("tab", name=example.role).click()
        settle(page)
        expect(page.locator(".wb-transcript:visible", has_text=example.trace_id)).to_have_count(1)

    press(page, "Rename")
    page.get_by_role("textbox", name="Name", exact=True).fill(ODD_NAME)
    press(page, "Save name")
    expect(page.get_by_role("heading", level=1)).to_have_text(ODD_NAME)

    for buttons, state in (
        (["Dismiss family"], "dismissed"),
        (["Restore"], "new"),
        (["Confirm family"], "confirmed"),
        (["Mark as fixed", "Save as fixed"], "fixed"),
    ):
        for button in buttons:
            press(page, button)
        expect(page.get_by_text(state.capitalize(), exact=True)).to_be_visible()
        assert fresh.family(first).state == state

    page.get_by_role("tab", name="All members").click()
    settle(page)
    click_row(page, 0)
    click_row(page, 2)
    ticked = set(fresh.failures(family=first)["trace_id"][[0, 2]])
    press(page, "Split")
    page.get_by_role("textbox", name="Name of the new family").fill("Two apart")
    press(page, "Split off 2 failures")
    assert set(fresh.family("Two apart").members) == ticked

    press(page, "Merge")
    choose(page, "Families to take in", before["name"][2])
    press(page, "Merge into one family")
    assert third not in set(fresh.families()["family_id"])
    page.goto(page.url.replace(f"family={first}", f"family={third}"))
    expect(page.get_by_text(f"was merged into {first}")).to_be_visible()


def test_a_model_is_set_up_and_run_from_the_app(fresh, serve, page):
    answer = {"summary": "Went wrong", "type": "other", "component": "policy", "severity": "low"}
    with ModelServer(lambda request: answer | {"name": "Model's name"}) as server:
        serve(fresh).visit(page, "families")
        press(page, "Describe with a model")
        page.get_by_role("textbox", name="Base URL").fill(f"{server.url}/v1")
        page.get_by_role("textbox", name="Model name").fill("small")
        press(page, "Save model")
        page.get_by_role("spinbutton", name="At most").fill("5")
        page.keyboard.press("Enter")
        calls = fresh.plan_analysis(limit=5).calls
        expect(page.get_by_role("button", name=f"Make {calls} calls")).to_be_visible()
        assert server.requests == []
        press(page, f"Make {calls} calls")
        expect(page.get_by_text("Described 5 failures")).to_contain_text(
            f"{100 * calls:,} tokens in"
        )
    assert fresh.failures()["labelled_by_model"].count() == 5
