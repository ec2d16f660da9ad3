"""A person's verdict on a rubric, in the browser."""

from playwright.sync_api import expect

from support.app import settle
from support.maps import press


def test_a_rubric_is_judged_from_the_run_that_waits_for_it(project, serve, page):
    (project.root / "agent.py").write_text("def call_api(*_):\n    return 'Go away'\n")
    project.add_target("agent", "python", path="agent.py")
    rubric = {"type": "human_rubric", "value": "It is **kind**"}
    project.approve_tests(project.add_test("Hello", [rubric]))
    project.run("agent", repetitions=3, name="first")
    ids = list(project.trials("first")["trace_id"])
    judging = page.locator(".st-key-judging")

    serve(project).visit(page, "targets")
    page.get_by_role("link", name="Judge first").click()
    expect(judging).to_contain_text("It is **kind**")
    expect(judging).to_contain_text("Go away")
    settle(page)
    judging.get_by_role("button", name="Skip").click()
    expect(judging).to_contain_text(ids[1])
    settle(page)
    judging.get_by_role("textbox").fill("Rude to the customer")
    judging.get_by_role("button", name="Fail").click()
    expect(judging).to_contain_text(ids[2])
    settle(page)
    expect(judging.get_by_role("textbox")).to_be_empty()
    page.keyboard.press("p")
    expect(judging).to_contain_text("1 trial has no verdict")
    assert list(project.trials("first")["status"]) == ["unknown", "failure", "success"]
    assert "Rude to the customer" in project.trace(ids[1]).evidence[-1].message

    settle(page)
    judging.get_by_role("button", name="Pass").click()
    expect(judging).to_have_count(0)
    expect(page.get_by_test_id("stMetric").first).to_contain_text("66.7%")
    press(page, "Undo")
    expect(judging).to_contain_text("1 trial has no verdict")

    serve(project, "--read-only").visit(page, "runs?judge=true")
    expect(page.get_by_role("heading", name="Cases")).to_be_visible()
    expect(judging).to_have_count(0)
