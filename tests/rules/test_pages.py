"""Writing a rule and marking a sample, in a browser."""

from playwright.sync_api import expect

from support.app import settle


def test_a_rule_is_previewed_saved_and_removed(project, serve, page):
    answers = ["I **cannot** help.", "I **cannot** help, sorry.", "Done."]
    project.ingest([{"input": "Refund?", "output": answer} for answer in answers])
    serve(project).visit(page, "rules")

    page.get_by_role("radio", name="Pattern").click()
    page.get_by_label("Regular expression").fill("**")
    page.keyboard.press("Enter")
    expect(page.get_by_text("not a valid pattern")).to_be_visible()

    page.get_by_role("radio", name="Phrase").click()
    page.get_by_label("Phrases, one on each line").fill("**cannot**")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("2 of 3")).to_be_visible()
    expect(page.get_by_role("heading", name="“**cannot**” in the agent's replies")).to_be_visible()
    assert project.failures().empty

    page.get_by_role("textbox", name="Name").fill("refusal")
    page.get_by_role("button", name="Save rule").click()
    expect(page.get_by_role("heading", name="refusal flags 2 traces")).to_be_visible()
    expect(page.locator(".wb-evidence")).to_contain_text("Agent says: **cannot**")
    assert len(project.failures()) == 2

    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Removed the rule refusal")).to_be_visible()
    assert project.failures().empty


def test_a_large_project_is_previewed_in_part_and_then_whole(project, serve, page):
    failed = [{"type": "tool_result", "tool": "find", "error": "Down"}]
    project.ingest({"input": str(n), "events": failed * (n % 1000 == 0)} for n in range(5001))
    serve(project).visit(page, "rules")
    expect(page.get_by_text("5 of 5,000")).to_be_visible()
    page.get_by_role("button", name="Check all 5,001").click()
    expect(page.get_by_text("6 of 5,001")).to_be_visible()


def test_a_sample_is_marked_by_keyboard_alone(project, serve, page):
    events = [{"type": "tool_call", "tool": "find"}, {"type": "tool_result", "result": "Shipped"}]
    project.ingest([{"input": f"Question {n}", "events": events} for n in range(4)])
    serve(project).visit(page, "sample")
    page.get_by_role("button", name="Draw a sample").click()

    def press(key, then):
        settle(page)
        page.keyboard.press(key)
        expect(page.get_by_text(then)).to_be_visible()

    expect(page.get_by_text("Trace 1 of 4")).to_be_visible()
    press("t", "Shipped")
    press("p", "Trace 2 of 4")
    press("n", "Trace 2 of 4")
    page.keyboard.type("Refused a fair request")
    press("Enter", "Trace 3 of 4")
    press("s", "Trace 4 of 4")
    press("ArrowLeft", "Marked skip")
    press("p", "Trace 4 of 4")
    press("p", "Every trace in the sample is marked")
    expect(page.get_by_text("95% interval 4.6% to 69.9%")).to_be_visible()
    assert list(project.sample().verdict) == ["pass", "fail", "pass", "pass"]
    assert list(project.failures().note) == ["Refused a fair request"]

    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Trace 4 of 4")).to_be_visible()
