"""JUnit XML, for CI systems that list results by test."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

from workbench.core.compare.results import Comparison
from workbench.core.runs.summary import RunDetails
from workbench.report.tables import label, tally

Problem = Literal["failure", "error", "skipped"]

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_OF_VERDICT: dict[str, Problem] = {"regression": "failure", "inconclusive": "error"}
_OF_STATUS: dict[str, Problem] = {"failure": "failure", "error": "error", "unknown": "skipped"}


class _Case(NamedTuple):
    group: str
    name: str
    problem: Problem | None
    message: str
    seconds: float | None = None


def run_junit(run: RunDetails, trials: list[dict[str, Any]]) -> str:
    """One test case for each trial, and an error for each planned case that never ran."""
    repeats = Counter(trial["case_id"] for trial in trials)
    cases = [
        _Case(
            run.name,
            trial["case_id"] + f" [trial {trial['trial']}]" * (repeats[trial["case_id"]] > 1),
            _OF_STATUS.get(trial["status"]),
            trial["evidence"] or "",
            trial["latency_ms"] and trial["latency_ms"] / 1000,
        )
        for trial in trials
    ]
    never_run = (case.case_id for case in run.results if case.outcome == "missing")
    return _document(
        run.name, cases + [_Case(run.name, case, "error", "It never ran.") for case in never_run]
    )


def comparison_junit(result: Comparison) -> str:
    """It holds a failure exactly when the verdict is regression, and neither that nor an error
    exactly when it is pass. A case that already failed in the baseline is no failure here."""
    return _document(f"{result.candidate.name} against {result.baseline.name}", _checks(result))


def _checks(result: Comparison) -> Iterator[_Case]:
    message = "\n".join([result.summary, *result.reasons, *filter(None, [result.next_step])])
    yield _Case("gate", "verdict", _OF_VERDICT.get(result.verdict), message)
    problems: dict[str, Problem] = {"regression": "failure", "suspect": "error"}
    for case in result.cases:
        old = tally(case.baseline_passed, case.baseline_trials, case.baseline_errors)
        new = tally(case.candidate_passed, case.candidate_trials, case.candidate_errors)
        problem = "skipped" if case.difference is None else problems.get(case.change)
        message = f"{label(case.change)}: {old} before, {new} now. {case.note or ''}"
        yield _Case("cases", case.case_id, problem, message.strip())


def _document(name: str, cases: Iterable[_Case]) -> str:
    cases = list(cases)
    problems = Counter(case.problem for case in cases)
    totals = {"tests": len(cases), "failures": problems["failure"], "errors": problems["error"]}
    attributes = {"name": name} | {key: str(n) for key, n in totals.items()}
    root = ElementTree.Element("testsuites", attributes)
    suite = ElementTree.SubElement(root, "testsuite", attributes, skipped=str(problems["skipped"]))
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=case.group, name=case.name)
        if case.seconds is not None:
            element.set("time", f"{case.seconds:.3f}")
        if case.problem:
            first_line = case.message.partition("\n")[0]
            ElementTree.SubElement(element, case.problem, message=first_line).text = case.message
        elif case.message:
            ElementTree.SubElement(element, "system-out").text = case.message
    ElementTree.indent(root)
    xml = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'
