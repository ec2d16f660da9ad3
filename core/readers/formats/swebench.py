"""SWE-bench reports. They hold verdicts and no transcripts."""

import re
from collections.abc import Iterator

from workbench.core.models import RunInfo
from workbench.core.readers.format import Context, Converted, Format
from workbench.core.readers.records import Json
from workbench.core.readers.values import dig, mapping, present

# The first list that names an instance decides.
_FAILED = {
    "empty_patch_ids": "The patch is empty",
    "no_generation": "No patch was generated",
    "no_apply": "The patch does not apply",
    "unresolved_ids": "The tests do not pass",
}
_ERRORS = {
    "error_ids": "The evaluation ended in an error",
    "install_fail": "The environment could not be installed",
    "reset_failed": "The environment could not be reset",
    "test_errored": "The tests could not be run",
    "test_timeout": "The tests timed out",
    "no_logs": "The evaluation left no logs",
}
_ATTEMPTED = ("submitted_ids", "completed_ids", "generated", "applied", "with_logs")


def _is_instance_report(record: Json) -> bool:
    return bool(record) and all("patch_exists" in mapping(value) for value in record.values())


def recognise(record: Json) -> bool:
    older = isinstance(record.get("resolved"), list) and record.keys() & {*_ATTEMPTED, *_FAILED}
    return "resolved_ids" in record or bool(older) or _is_instance_report(record)


def traces(report: Json, context: Context) -> Iterator[Converted]:
    """One trial for each submitted instance. The rest of the dataset is planned and missing."""
    outcomes = _by_instance(report) if _is_instance_report(report) else _by_list(report)
    planned = sorted({*outcomes, *(report.get("incomplete_ids") or [])})
    yield RunInfo(name=context.run(), planned_cases=planned)
    for instance, outcome in sorted(outcomes.items()):
        named = re.fullmatch(r"([A-Za-z][\w-]*)__([A-Za-z][\w.-]*)-\d{1,6}", instance)
        repository = named and f"{named[1]}/{named[2]}"
        yield {
            "trace_id": instance,
            "run": context.run(),
            "case_id": instance,
            "trial": 0,
            "input": {"text": instance},
            "outcome": outcome,
            "metadata": present(source="swe-bench", tags=[repository] if repository else None),
        }


def _verdict(failure: str | None) -> Json:
    found = present(name="resolved", passed=failure is None, reason=failure)
    return {"status": "failure" if failure else "success", "evaluations": [found]}


def _by_list(report: Json) -> dict[str, Json]:
    lists = {key: _verdict(None) for key in ("resolved_ids", "resolved")}
    lists |= {key: {"status": "error", "error": cause} for key, cause in _ERRORS.items()}
    lists |= {key: _verdict(cause) for key, cause in _FAILED.items()}
    # The older report lists no failures as such; in the newer, the rest were never evaluated.
    rest = {"status": "unknown"} if "unresolved_ids" in report else lists["unresolved_ids"]
    outcomes: dict[str, Json] = {}
    for key, outcome in (lists | dict.fromkeys(_ATTEMPTED, rest)).items():
        for instance in report.get(key) or []:
            outcomes.setdefault(instance, outcome)
    return outcomes


def _by_instance(report: Json) -> dict[str, Json]:
    outcomes = {}
    for instance, result in report.items():
        groups = ("FAIL_TO_PASS", "PASS_TO_PASS")
        failing = [t for g in groups for t in dig(result, "tests_status", g, "failure") or []]
        cause = f"{_FAILED['unresolved_ids']}: {', '.join(failing)}".rstrip(": ")
        if not result.get("patch_successfully_applied"):
            cause = _FAILED["no_apply" if result["patch_exists"] else "empty_patch_ids"]
        outcomes[instance] = _verdict(None if result.get("resolved") else cause)
    return outcomes


FORMAT = Format("swe-bench", recognise, traces)

PREDICTIONS = Format(
    "swe-bench-predictions",
    lambda record: record.keys() == {"instance_id", "model_patch", "model_name_or_path"},
    instead=lambda _: (
        "these are SWE-bench predictions, without verdicts. Import the report that"
        " the evaluation wrote (MODEL.RUN_ID.json)."
    ),
)
