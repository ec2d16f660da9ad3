from playwright.sync_api import expect

from support.agents import refund_trace
from support.app import settle
from support.maps import press

MARKUP = "**Refund** <b>order</b> $x$ {order}"


def test_from_an_uncovered_family_to_approved_tests(project, serve, page):
    project.ingest(refund_trace(f"t{n}", 9, order=n, said=MARKUP) for n in range(5))
    project.discover()
    app = serve(project)

    app.visit(page, "tests?view=Coverage")
    expect(page.get_by_text("0 of 1 families have a test")).to_be_visible()
    press(page, "Draft tests")
    expect(page.get_by_text("Verified.")).to_be_visible()
    expect(page.get_by_text("**Refund** <b>order</b> $x$")).to_be_visible()
    page.get_by_role("button", name="New tests").click()
    page.get_by_role("menuitem", name="From every failing case").click()
    expect(page.get_by_text("1 of 5 drafts")).to_be_visible()
    settle(page)
    first, second, third, *rest = project.tests().test_id

    for key, place in (("a", "1 of 4"), ("x", "1 of 3"), ("s", "2 of 3"), ("b", "1 of 3")):
        page.keyboard.press(key)
        expect(page.get_by_text(f"{place} drafts")).to_be_visible()
        settle(page)
    assert f"test={third}" in page.url

    # Typing a phrase that holds the shortcuts' letters decides nothing.
    press(page, "Add an expectation")
    expect(page.get_by_role("button", name="Reject", include_hidden=True).first).to_be_disabled()
    choose_in_dialog(page, "The agent", "Says a phrase")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Phrase", exact=True).press_sequentially("a tax box")
    expect(dialog.get_by_text('Says "a tax box"').first).to_be_visible()
    expect(dialog.get_by_text("Needs a person.")).to_be_visible()
    press(page, "Save")
    expect(dialog).to_have_count(0)

    press(page, "Approve 2 verified")
    expect(page.get_by_text("3 approved · 1 draft · 1 rejected")).to_be_visible()
    assert dict(project.tests().set_index("test_id").status) == {
        second: "rejected",
        third: "draft",
    } | dict.fromkeys([first, *rest], "approved")

    press(page, "Undo")
    expect(page.get_by_text("1 approved · 3 drafts · 1 rejected")).to_be_visible()

    page.get_by_role("button", name="New tests").click()
    page.get_by_role("menuitem", name="Write one by hand").click()
    page.get_by_label("What the user says").fill("Where is my parcel?")
    press(page, "Go on to its expectations")
    expect(page.get_by_text("It has no expectations.")).to_be_visible()
    assert "Where is my parcel?" in set(project.tests().title)

    app.visit(page, "tests?view=Export")
    press(page, "Write to the project")
    expect(page.get_by_text("Wrote suite.yaml")).to_be_visible()
    assert first in (project.root / "suite.yaml").read_text()


def choose_in_dialog(page, label, option):
    """Unlike `choose`, this presses no Escape, which would close the dialog."""
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)
