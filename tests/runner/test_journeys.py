"""From a family to approved tests to runs of both sample agents, in each interface alone."""

import re
import threading

import pytest
from playwright.sync_api import expect

from support.app import settle
from support.runner import AgentServer
from workbench import sample_data


@pytest.fixture
def seeded(demo):
    """The demo, with its agents' dice fixed so that every bug strikes whenever it can."""
    for name in demo.targets().name:
        settings = demo.target(name).settings() | {"config": {"seed": 4}}
        demo.add_target(name, replace=True, **settings)
    return demo


def families_of(project, versions):
    """The names of the families of the bugs, crashes aside, in exactly these versions."""
    failures = project.failures().query("status != 'error'")
    bugs = failures.trace_id.map(sample_data.planted())
    names = project.families().set_index("family_id").name
    planted = [name for name, bug in sample_data.BUGS.items() if bug.versions == versions]
    return {names[failures.family_id[bugs == bug].mode()[0]] for bug in set(planted) & set(bugs)}


def press(scope, name):
    scope.get_by_role("button", name=name).first.click()
    settle(getattr(scope, "page", scope))


def test_in_the_terminal(seeded, cli):
    def workbench(*words, **settings):
        return cli.json(*words, project=seeded, **settings)

    fixed, new = families_of(seeded, ("v1",)), families_of(seeded, ("v2",))
    family = next(f["family_id"] for f in workbench("families", "list") if f["state"] == "new")
    workbench("tests", "build", "--family", family)
    workbench("tests", "approve", "--verified")
    runs = workbench("run", "--target", "agent-v1", "--target", "agent-v2", "-r", 5)
    result = workbench("compare", "--baseline", "agent-v1", "--candidate", "agent-v2")

    assert [run["unmeasured"] for run in runs] == [0, 0]
    assert result["verdict"] == "regression"
    changes = {family["name"]: family["change"] for family in result["families"]}
    assert {name for name in changes if changes[name] == "regressed"} == new
    assert {name for name in changes if changes[name] == "improved"} >= fixed
    assert len(fixed) == 4 and runs[0]["errors"] > runs[1]["errors"] == 0

    workbench("discover")
    placed = seeded.failures().query("run == 'agent-v2-1'").family_id
    assert new <= set(seeded.families().set_index("family_id").name[placed.dropna()])


def test_in_the_browser(seeded, serve, page):
    fixed, [new] = families_of(seeded, ("v1",)), families_of(seeded, ("v2",))
    before = len(seeded.suite().approved)
    app = serve(seeded)
    app.visit(page)
    page.get_by_role("link", name="Refund past 30 days").first.click()
    page.get_by_role("link", name="Its tests").click()
    press(page, re.compile(r"Approve \d+ verified"))
    page.get_by_role("link", name="Run the suite").click()
    approved = len(seeded.suite().approved)
    assert approved > before
    expect(page.get_by_text(f"{approved} tests, {10 * approved} trials in all")).to_be_visible()

    page.get_by_role("button", name=re.compile("Run$")).click()
    page.get_by_role("link", name="Compare them").click(timeout=180_000)
    expect(page.get_by_text("Do not replace agent-v1-1 with agent-v2-1")).to_contain_text(new)
    for name in fixed:
        expect(page.get_by_text("Fixed:").first).to_contain_text(name)


def test_a_target_is_added_and_its_run_stopped_and_resumed_in_the_app(project, serve, page):
    for word in "abc":
        test_id = project.add_test(word, [{"type": "output_contains", "value": "ok"}])
        project.approve_tests(test_id)
    released = threading.Event()

    def agent(request):
        if request.body["input"] == "b":
            released.wait(120)
        return {"reply": "ok"} if request.body["input"] != "c" else {"oops": "**[x](y)**"}

    with AgentServer(agent) as server:
        app = serve(project)
        app.visit(page, "targets")
        press(page, "Add a target")
        dialog = page.get_by_role("dialog")
        typed = {"Name": "staging", "URL": server.url, "Where the answer is": "json.reply"}
        for label, text in (typed | {"Headers": '{"Authorization": "hunter2"}'}).items():
            dialog.get_by_role("textbox", name=label, exact=True).fill(text)
        press(dialog, "Save")
        expect(dialog.get_by_text("looks like a credential")).to_be_visible()
        dialog.get_by_role("textbox", name="Headers").fill("")
        dialog.get_by_role("button", name="Save").click()
        expect(dialog).to_have_count(0)

        page.get_by_role("spinbutton", name="Trials of each test").fill("1")
        page.keyboard.press("Enter")
        expect(page.get_by_text("3 trials in all")).to_be_visible()
        page.get_by_role("button", name=re.compile("Run$")).click()
        expect(page.get_by_text("Running: 2 of 3")).to_be_visible()
        expect(page.get_by_text("nothing at json.reply")).to_contain_text("**[x](y)**")

        app.visit(page, "traces")
        app.visit(page, "targets")
        page.get_by_role("button", name="Stop the run").click()
        expect(page.get_by_text("Interrupted: 2 of 3")).to_be_visible()
        released.set()
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_text("2 passed, 0 failed, 1 error")).to_be_visible()
        expect(page.get_by_role("link", name="Pass rates")).to_be_visible()

    press(page, "Edit")
    dialog.get_by_role("textbox", name="Description").fill("Edited")
    dialog.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Edited", exact=True)).to_be_visible()
    assert project.target("staging").extract.output == "json.reply"
    expect(dialog).to_have_count(0)
    press(page, re.compile("^Remove$"))
    dialog.get_by_role("button", name="Remove it").click()
    expect(page.get_by_text("A target says how to reach an agent")).to_be_visible()
    assert project.targets().empty
