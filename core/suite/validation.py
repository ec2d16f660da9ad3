"""Checking a suite file with no project at hand."""

from dataclasses import dataclass
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.suite.bindings import unbound
from workbench.core.suite.files import read_suite
from workbench.core.suite.flaws import flaws, passes_politely
from workbench.core.suite.model import RegressionTest
from workbench.core.wording import counted


@dataclass
class Validation:
    valid: bool
    tests: int | None
    approved: int | None
    errors: list[str]
    notes: list[str]


def validate_file(path: Path) -> Validation:
    if not path.is_file():
        raise WorkbenchError(f"There is no file {path}.")
    try:
        suite = read_suite(path)
    except WorkbenchError as error:
        return Validation(False, None, None, str(error).split("\n"), [])
    live = [test for test in suite.tests if test.status != "rejected"]
    errors = [f"{test.test_id}: {flaw}" for test in live for flaw in flaws(test)]
    errors += [] if suite.tests else [f"{path} holds no tests."]
    notes = [f"{test.test_id}: {note}" for test in live for note in _notes(test)]
    if held := sum(bool(unbound(test)) for test in live):
        notes.append(f"Unbound stand-ins, which need fixtures, are in {counted(held, 'test')}.")
    return Validation(not errors, len(suite.tests), len(suite.approved), errors, notes)


def _notes(test: RegressionTest) -> list[str]:
    notes = {
        "An agent that only replies politely passes it.": passes_politely(test),
        "It has changed since its review. It runs from this file, but imports as a"
        " draft.": test.status == "approved" and test.changed_since_review,
        "Its human rubric leaves a trial unmeasured until `workbench runs judge`.": any(
            expectation.type == "human_rubric" for expectation in test.expectations
        ),
    }
    return [note for note, applies in notes.items() if applies]
