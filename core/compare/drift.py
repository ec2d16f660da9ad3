"""Differences between two runs other than their results."""

import json
from typing import Any, NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.runs.run import Run
from workbench.core.wording import counted, some

SETUP_KEYS = ("model", "prompt", "tools", "policy", "corpus")


class IncomparableError(WorkbenchError):
    """The runs differ in something that nobody declared as the thing under test."""


class Drift(NamedTuple):
    set_aside: dict[str, str]
    """The cases to leave out without blocking, each with the reason."""
    notices: list[str]


def check_drift(
    baseline: Run, candidate: Run, *, named: bool, allow_suite: bool, allow_config: bool
) -> Drift:
    """Refuse undeclared differences and describe the others.

    `named` says that the user chose both runs by name, which declares their set-ups as the
    thing under test.
    """
    differing = _setup_differences(baseline, candidate)
    declared = _declared(baseline, candidate, named)
    undeclared = [text for key, text in differing.items() if key not in declared]
    changed_tests = _test_differences(baseline, candidate)
    problems, flags = [], []
    if changed_tests and not allow_suite:
        problems.append(f"their tests differ ({_describe_tests(changed_tests)})")
        flags.append("--allow-suite-drift to compare only the tests that they share")
    if undeclared and not allow_config:
        problems.append(f"their set-ups differ in {' and '.join(undeclared)}")
        flags.append("--allow-config-drift if that difference is the thing under test")
    if problems:
        raise IncomparableError(
            f"{baseline.name} and {candidate.name} are incomparable: {', and '.join(problems)}.",
            f"Run both in the same way, or pass {', and '.join(flags)}.",
        )
    notices = [f"The runs differ in {text}." for text in differing.values()]
    if allow_suite:
        changed_tests = _unplanned(baseline, candidate) | changed_tests
    if changed_tests:
        notices.append(f"Left out because the tests differ: {_describe_tests(changed_tests)}.")
    return Drift({case: f"The test was {how}." for case, how in changed_tests.items()}, notices)


def _declared(baseline: Run, candidate: Run, named: bool) -> set[str]:
    targets = {baseline.info.target, candidate.info.target}
    chosen = named or (len(targets) == 2 and None not in targets)
    lists = [
        run.info.setup["varied"] for run in (baseline, candidate) if "varied" in run.info.setup
    ]
    if not lists:
        return set(SETUP_KEYS) if chosen else set()
    # A source that lists what it varied is held to its list.
    varied = {key for key in SETUP_KEYS if any(key in (listed or ()) for listed in lists)}
    return varied | {"model"} if chosen else varied


def _setup_differences(baseline: Run, candidate: Run) -> dict[str, str]:
    """Only what both recorded can be known to differ."""
    pairs = {
        key: (baseline.info.setup.get(key), candidate.info.setup.get(key)) for key in SETUP_KEYS
    }
    return {
        key: f"{key} ({_contrast(old, new)})"
        for key, (old, new) in pairs.items()
        if old is not None and new is not None and old != new
    }


def _contrast(old: Any, new: Any) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        key = next(key for key in old | new if old.get(key, ...) != new.get(key, ...))
        return f"{key}: {_contrast(old.get(key), new.get(key))}"
    texts = [x if isinstance(x, str) else json.dumps(x, default=str) for x in (old, new)]
    # Long values, such as prompts, are shown from just before they part.
    same = next(
        (i for i, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts))
    )
    start = max(0, same - 10) if max(map(len, texts)) > 50 else 0
    shown = [
        ("…" if start else "") + t[start : start + 50] + "…" * (len(t) > start + 50) for t in texts
    ]
    return " against ".join(shown)


def _test_differences(baseline: Run, candidate: Run) -> dict[str, str]:
    old, new = baseline.by_case("tests"), candidate.by_case("tests")
    if not old or not new:
        return {}
    return {
        case: "added" if case not in old else "removed" if case not in new else "edited"
        for case in {**old, **new}
        if old.get(case, ...) != new.get(case, ...)
    }


def _unplanned(baseline: Run, candidate: Run) -> dict[str, str]:
    """The baseline's cases that the candidate never set out to run."""
    planned = {*candidate.cases, *candidate.never_run, *candidate.by_case("tests")}
    return {case: "removed" for case in baseline.cases if case not in planned}


def _describe_tests(changes: dict[str, str]) -> str:
    kinds = {
        how: [case for case in changes if changes[case] == how] for how in set(changes.values())
    }
    return "; ".join(
        f"{counted(len(kinds[how]), 'test')} {how}: {some(kinds[how])}" for how in sorted(kinds)
    )
