"""lm-evaluation-harness samples, as written with `--log_samples`."""

import re
from collections.abc import Iterator
from typing import Any

from workbench.core.models import RunInfo
from workbench.core.models.fields import as_text
from workbench.core.readers.format import Context, Format
from workbench.core.readers.records import Json
from workbench.core.readers.values import dig, first, mapping, number, present

_NOT_METRICS = {"doc_id", "target", "doc_hash", "prompt_hash", "target_hash"}
_RIGHT_OR_WRONG = re.compile(r"acc|exact_match|^em$|pass(@|_at_)1|math_verify")
_USUAL_FILTERS = ("none", "strict-match")


def recognise(record: Json) -> bool:
    return {"doc_id", "doc"} <= record.keys() and bool(record.keys() & {"resps", "filtered_resps"})


def _run(record: Json, context: Context) -> str:
    """The task's name is only in the file's. Each filter scores the same answers anew."""
    task = re.sub(r"^samples_|\.samples$|_\d{4}-\d\d-\d\dT[\d.-]+$", "", context.stem)
    chosen = as_text(record.get("filter")) or "none"
    return context.run(task, None if chosen in _USUAL_FILTERS else chosen)


def run(record: Json, context: Context) -> RunInfo:
    return RunInfo(name=_run(record, context))


def traces(record: Json, context: Context) -> Iterator[Json]:
    names = record.get("metrics") or [key for key in record if key not in _NOT_METRICS]
    scores = present(
        **{n: number(record.get(n)) for n in names if not isinstance(record.get(n), str)}
    )
    requests = record.get("arguments")
    requests = list(requests.values()) if isinstance(requests, dict) else requests or []
    requests = [list(r.values()) if isinstance(r, dict) else r for r in requests]
    answer, expected = _answer(record, requests), as_text(record.get("target"))
    if len(requests) > 1 and expected.isdecimal() and int(expected) < len(requests):
        expected = as_text(dig(requests, int(expected), 1)).strip()
    yield present(
        trace_id=f"doc-{record['doc_id']}",
        run=_run(record, context),
        case_id=f"doc-{record['doc_id']}",
        trial=0,
        input=present(text=as_text(dig(requests, 0, 0) or record["doc"])),
        output=present(text=answer),
        outcome=_outcome(scores, context.options.pass_at),
        expected=present(output=expected),
        metrics=scores,
        metadata=present(
            source="lm-eval",
            extra=present(doc=record["doc"], extracted=_text(record.get("filtered_resps"))),
        ),
    )


def _is_likelihood(response: Any) -> bool:
    return (
        isinstance(response, list) and len(response) == 2 and str(response[1]) in ("True", "False")
    )


def _text(responses: Any) -> str | None:
    while isinstance(responses, list) and responses and not _is_likelihood(responses):
        responses = responses[0]
    return responses if isinstance(responses, str) else None


def _answer(record: Json, requests: list[Any]) -> str | None:
    """The generated text or, of several continuations, the likeliest."""
    scored = record.get("filtered_resps") or []
    if len(scored) > 1 and all(map(_is_likelihood, scored)):
        best = max(range(len(scored)), key=lambda choice: float(scored[choice][0]))
        return as_text(dig(requests, best, 1)).strip()
    return _text(first(record, "resps", "filtered_resps"))


def _outcome(scores: Json, pass_at: float | None) -> Json:
    """The first right-or-wrong metric decides, or with `--pass-at` the first of any kind."""
    binary = [name for name in scores if _RIGHT_OR_WRONG.search(name) and scores[name] in (0, 1)]
    name = next(iter(binary if pass_at is None else scores), None)
    if name is None:
        return {"status": "unknown"}
    passed = scores[name] >= (1 if pass_at is None else pass_at)
    return {
        "status": "success" if passed else "failure",
        "evaluations": [{"name": name, "passed": passed, "score": scores[name]}],
    }


def _samples_files(results: Json) -> str:
    files = ", ".join(f"samples_{task}_*.jsonl" for task in list(results["results"])[:3])
    return (
        f"it is lm-evaluation-harness's summary. Import the samples beside it ({files}),"
        " which --log_samples writes."
    )


FORMAT = Format("lm-eval", recognise, traces, run=run)

SUMMARY = Format(
    "lm-eval-results",
    lambda record: bool(mapping(record.get("results")) and record.keys() & {"n-shot", "versions"}),
    instead=_samples_files,
)
