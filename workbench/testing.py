"""Playing single tests from other test runners, with no project. Exported files use this."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.core.runner import trials
from workbench.core.suite.conversation import turns_of
from workbench.core.suite.expectations import RUBRICS
from workbench.core.suite.files import read_suite
from workbench.core.suite.judging import said
from workbench.core.suite.model import RegressionTest
from workbench.core.targets.file import load_target
from workbench.core.wording import VERDICT_OF


@dataclass(frozen=True)
class Played:
    verdict: str
    """pass, fail, error or unmeasured."""
    reason: str
    awaits_judge: bool
    """Whether only a rubric keeps it from a verdict."""
    output: dict[str, Any]
    """What the agent said and called, in promptfoo's convention."""


def read_tests(path: str | os.PathLike[str]) -> list[RegressionTest]:
    """The approved tests of a suite file."""
    return read_suite(Path(path)).approved


def play(test: RegressionTest, target: str, root: str | os.PathLike[str] = ".") -> Played:
    """One trial of a target named in the `targets.yaml` in `root`. Nothing is stored."""
    folder = Path(root).resolve()
    judged = test.revised(expectations=[e for e in test.expectations if e.type not in RUBRICS])
    has_rubric = judged != test
    if has_rubric and not judged.expectations:
        judged = test.revised(expectations=[{"type": "output_matches", "value": r"\S"}])
    trace = trials.play(judged, load_target(folder, target), folder)
    verdict = VERDICT_OF[trace.status]
    open_or_failed = [e for e in trace.evaluations if e.passed is False] or trace.evaluations
    reason = trace.outcome.error or "\n".join(e.reason or e.name for e in open_or_failed)

    acts = turns_of(trace)[sum(bool(turn.content or turn.tool) for turn in test.messages) :]
    grades = {e.passed for e in trace.evaluations if not hasattr(e, "kind")} - {None}
    calls = [act.model_dump(include={"tool", "arguments", "error"}) for act in acts if act.tool]
    output = {"text": said(acts), "toolCalls": calls, "graded": all(grades) if grades else None}
    if has_rubric and verdict == "pass":
        return Played("unmeasured", "Nobody judged its rubric.", True, output)
    return Played(verdict, "" if verdict == "pass" else reason, False, output)
