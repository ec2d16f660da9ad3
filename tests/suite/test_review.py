import shlex
import sys

import pytest

import workbench
from support.agents import chat, refund_trace
from workbench import WorkbenchError
from workbench.core.errors import StaleViewError
from workbench.core.suite.storage import forget_tests

SORRY = [{"type": "output_contains", "value": "sorry"}]


@pytest.fixture
def shop(project):
    """Three failing cases, of which the first has two failures and a pass."""
    trials = [("a0", 9, 1), ("a1", 8, 1), ("a2", 5, 1), ("b0", 9, 2), ("c0", 9, 3), ("d0", 5, 4)]
    project.ingest(
        refund_trace(name, amount, order=order, run="v1", case_id=name[0], trial=int(name[1]))
        for name, amount, order in trials
    )
    project.build_tests(all=True)
    return project


def row(project, case="a"):
    return project.tests().set_index("case_id").loc[case]


def test_each_case_gets_one_test_with_a_stable_id_and_its_provenance(shop):
    before, revision = shop.tests(), shop.revision()
    assert sorted(before.trace_id) == ["a0", "b0", "c0"]
    assert (row(shop).verified, row(shop).siblings, row(shop).siblings_passed) == (True, 1, 1)
    assert shop.build_tests(all=True, regenerate=True).test_ids == []
    assert shop.revision() == revision

    shop.undo()
    assert shop.tests().empty
    shop.build_tests(all=True)
    assert shop.tests().equals(before)


def test_editing_withdraws_approval_and_changes_the_hash_until_it_is_undone(shop):
    shop.approve_tests("a0")
    approved = row(shop)
    original = shop.test("a0").test.expectations

    shop.edit_test("a0", title="Clearer")
    assert (row(shop).status, row(shop).hash) == ("approved", approved.hash)
    edit = shop.edit_test("a0", expectations=SORRY)
    edited = row(shop)
    assert (edited.test_id, edited.status, edited.verified) == (approved.test_id, "draft", False)
    assert edited.hash != approved.hash
    assert shop.suite().tests == []

    back = shop.edit_test("a0", expectations=original)
    assert (row(shop).status, row(shop).hash) == ("draft", approved.hash)
    shop.undo(back.edit_id)
    shop.undo(edit.edit_id)
    assert row(shop).status == "approved"


def test_an_approval_never_covers_content_that_was_not_reviewed(shop):
    edit = shop.edit_test("a0", expectations=SORRY)
    shop.approve_tests("a0")
    shop.undo(edit.edit_id)
    assert row(shop).status == "draft"


def test_approving_what_someone_else_has_since_edited_is_refused(shop):
    looking = shop.using(user="bo", seen=shop.revision())
    shop.edit_test("a0", expectations=SORRY)
    with pytest.raises(StaleViewError):
        looking.approve_tests("a0")


def test_a_flawed_test_cannot_be_approved_and_nothing_is_half_done(shop):
    shop.edit_test("b0", expectations=[])
    with pytest.raises(WorkbenchError, match="no expectations"):
        shop.approve_tests(shop.tests())
    assert set(shop.tests().status) == {"draft"}


def test_bulk_approval_heeds_a_passing_trial_that_arrived_since(shop):
    other_way = chat(("user", "Refund order 2"), ("assistant", "No."), status="success")
    shop.ingest([other_way.model_dump(mode="json") | {"run": "v2", "case_id": "b"}])
    shop.reject_tests("c0", "Not ours")
    shop.approve_verified()

    assert [row(shop, case).status for case in "abc"] == ["approved", "draft", "rejected"]
    assert "rejects 1 of 2" in row(shop, "b").needs
    assert shop.approve_verified() is None


def test_regenerating_spares_reviewed_tests(shop):
    for name in ("a0", "b0"):
        shop.edit_test(name, expectations=SORRY)
    shop.approve_tests("a0")
    assert shop.build_tests(all=True, regenerate=True).test_ids == [row(shop, "b").test_id]
    assert (row(shop, "a").verified, row(shop, "b").verified) == (False, True)


def test_a_test_keeps_the_family_of_its_approval_while_coverage_follows_a_merge(tau):
    first, second = tau.families().family_id[:2]
    assert tau.build_tests(family=second, limit=1).drafted == 1
    tau.approve_verified(family=second)
    assert tau.coverage().family_id.iloc[[0, -1]].tolist() == [first, second]
    assert tau.families().set_index("family_id").state[second] == "covered"

    kept = tau.merge([first, second]).families[0]
    assert kept == first
    assert tau.suite().tests[0].family.family_id == second
    assert tau.coverage().query("approved > 0").family_id.tolist() == [first]


def test_passing_traces_become_guards(shop):
    assert shop.build_tests(passing=True).verified == 1
    assert shop.test("d0").is_guard


def test_free_text_is_redacted_stays_out_of_the_log_and_goes_when_forgotten(shop):
    address = "ann.lee@" + "mail-host.org"
    shop.edit_test("a0", expectations=[{"type": "output_contains", "value": address}])
    shop.reject_tests("a0", f"Ask {address}")
    written = shop.add_test(f"Write to {address}", SORRY)

    view = shop.test("a0")
    assert address not in str([view.to_dict(), shop.test(written).to_dict(), shop.history()])
    assert "ann" not in written
    assert row(shop).needs_fixtures
    shop.edit_test("a0", bindings={view.check.stand_ins[0]: "qa@shop.org"})
    assert (row(shop).needs_fixtures, shop.test("a0").test.bindings.popitem()[1]) == (
        False,
        "qa@shop.org",
    )
    with pytest.raises(WorkbenchError, match="secret"):
        shop.edit_test("a0", bindings={view.check.stand_ins[0]: "ghp_" + "a1B2" * 9})

    with shop.store.write() as db:
        assert forget_tests(db, shop._keys(db, "a2")) == [view.test.test_id]
    assert view.test.test_id not in set(shop.tests().test_id)


def test_the_suite_round_trips_through_its_file(shop, tmp_path):
    shop.approve_verified()
    [path] = shop.export().files
    assert shop.import_tests(path).unchanged == 3

    elsewhere = workbench.open(tmp_path / "elsewhere")
    assert elsewhere.import_tests(path).approved == 3
    assert elsewhere.export().files[0].read_text() == path.read_text()


def test_edits_in_the_file_are_not_overwritten_and_come_back_as_drafts(shop):
    shop.approve_verified()
    [path] = shop.export().files
    path.write_text(path.read_text().replace("Refund order 2", "Refund order 2 now"))

    with pytest.raises(WorkbenchError, match="does not have"):
        shop.export()
    assert shop.import_tests(path).withdrawn == [row(shop, "b").test_id]
    assert (row(shop, "b").status, row(shop, "b").trace_id) == ("draft", "b0")
    assert shop.export().tests == 2


def test_a_read_only_project_refuses_every_change(shop):
    shop.approve_tests("a0")
    [path] = shop.export().files
    frozen = workbench.Project(shop.root, read_only=True)
    for change in (
        lambda: frozen.build_tests(passing=True),
        lambda: frozen.edit_test("a0", title="x"),
        lambda: frozen.correct_test("a0", output="x"),
        lambda: frozen.add_test("x"),
        lambda: frozen.reject_tests("a0"),
        lambda: frozen.import_tests(path),
        frozen.approve_verified,
        frozen.export,
    ):
        with pytest.raises(WorkbenchError, match="read-only"):
            change()
    assert frozen.test("a0").check.verified


def test_markup_in_a_test_stays_text(project):
    text = "<img src=x onerror=alert(1)>"
    wanted = [{"type": "tool_called", "tool": text, "arguments": {text: text}}]
    html = project.test(project.add_test(text, wanted))._repr_html_()
    assert "<img" not in html
    assert "&lt;img" in html


def test_commands_report_the_interfaces_fields(shop, cli):
    cli("dataset", "approve", "a0", "--reviewer", "bo", "--reason", "Fine", project=shop)
    [listed] = cli.json("tests", "list", "--status", "approved", project=shop)
    shown = cli.json("tests", "show", listed["test_id"], project=shop)

    for result in (listed, shown):
        names = ("trace_id", "status", "verified", "siblings", "siblings_passed")
        assert [result[name] for name in names] == ["a0", "approved", True, 1, 1]
    assert "approved (bo, Fine)" in cli("tests", "show", "a", project=shop).stdout
    assert "no test z" in cli("tests", "show", "z", project=shop, code=2).stderr
    cli("tests", "approve", project=shop, code=2)


def test_review_in_the_terminal(shop, cli):
    tally = cli.json("review", project=shop, input="a\n\nr\nToo vague\nwhat?\n")
    assert tally == {"approved": 1, "rejected": 1, "skipped": 1}
    assert shop.tests().status.tolist() == ["approved", "rejected", "draft"]
    assert cli.json("review", project=shop, input="")["approved"] == 0


def test_editing_in_the_terminal(shop, cli, tmp_path, monkeypatch):
    def use_editor(old, new):
        code = f"import sys,pathlib; p=pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace({old!r}, {new!r}))"  # noqa: E501
        monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", code]))

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    use_editor("amount: 5", "amount: 6")
    assert "Needs a person" in cli("tests", "edit", "a0", project=shop).stdout
    assert "Nothing changed" in cli("tests", "edit", "a0", project=shop).stdout

    use_editor("tool: refund", "tol: refund")
    assert "Your text is kept" in cli("tests", "edit", "a0", project=shop, code=2).stderr
    [kept] = tmp_path.glob("test-*.yaml")
    kept.write_text(kept.read_text().replace("tol:", "tool:").replace("amount: 6", "amount: 5"))
    assert "Verified" in cli("tests", "edit", "a0", "--file", kept, project=shop).stdout


def test_a_correction_turns_a_complaint_into_a_verified_test(project, cli):
    trace = chat(("user", "Refund order 7"), ("assistant", "Done."), trace_id="x")
    project.ingest([trace.model_dump(mode="json")])
    assert cli.json("tests", "build", "--trace", "x", project=project)["verified"] == 0

    cli("tests", "correct", "x", "--call", "refund(order=7)", project=project, code=2)
    done = cli("tests", "correct", "x", "--call", 'refund {"order": 7}', project=project)
    assert "accepts your correction" in done.stdout


def test_a_correction_replaces_only_what_it_speaks_of(shop):
    shop.correct_test("b0", output_contains=["five working days"])
    view = shop.test("b0")
    assert {"tool_called", "output_contains"} <= {e.type for e in view.test.expectations}
    assert view.check.verified

    shop.correct_test("b0", tool_calls=[])
    kinds = {expectation.type for expectation in shop.test("b0").test.expectations}
    assert "tool_called" not in kinds
    assert {"tool_not_called", "output_contains"} <= kinds
