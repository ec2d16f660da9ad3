"""clio-coder's eval artifacts."""

from collections.abc import Iterator

from workbench.core.models import RunInfo
from workbench.core.models.fields import as_text
from workbench.core.readers import limits
from workbench.core.readers.format import Context, Converted, Format, each
from workbench.core.readers.records import Json
from workbench.core.readers.scores import status_from
from workbench.core.readers.values import dig, first, mapping, number, objects, present

_SETUP_OF_DIMENSION = {
    "prompt": "prompt",
    "recipe": "prompt",
    "projectContext": "prompt",
    "target": "model",
    "wireModel": "model",
    "runtime": "model",
    "thinkingLevel": "model",
    "toolSignature": "tools",
    "autonomy": "policy",
    "policy": "policy",
    "corpus": "corpus",
}
_OUR_METRICS = {
    "input_tokens": "tokens.input",
    "output_tokens": "tokens.output",
    "total_tokens": "tokens.total",
    "latency_ms": "latency.wallMs",
    "cost_usd": "cost.usd",
}


def recognise(record: Json) -> bool:
    return "evalId" in record and bool(record.keys() & {"clioCoder", "clio", "matrix"})


def traces(artifact: Json, context: Context) -> Iterator[Converted]:
    by_target: dict[str, list[Json]] = {}
    for result in objects(artifact.get("results")):
        by_target.setdefault(_target(result), []).append(result)
    name = as_text(artifact.get("evalId"))
    runs = {t: context.run(name, t if len(by_target) > 1 else None) for t in by_target}
    for target, results in by_target.items():
        yield RunInfo(name=runs[target], setup=_setup(artifact, results))
    version = as_text(dig(first(artifact, "clioCoder", "clio"), "version"))
    yield from each(
        artifact.get("results"), "results", lambda r: _trace(r, runs[_target(r)], version)
    )


def _target(result: Json) -> str:
    parts = (dig(result, "target", key) for key in ("id", "model", "thinking"))
    return "-".join(as_text(part) for part in parts if part).replace("/", "-")


def _setup(artifact: Json, results: list[Json]) -> Json:
    """Where tasks differ in a part of the set-up, that part lists each value once."""
    parts: dict[str, dict[str, list[str]]] = {}
    for result in results:
        envelope = mapping(result.get("executionEnvelope"))
        envelope = envelope | present(policy=envelope.get("policyHashes"))
        envelope |= present(prompt=dig(envelope, "prompt", "compositionHash"))
        envelope |= present(wireModel=envelope.get("wireModel") or dig(result, "target", "model"))
        for dimension, key in _SETUP_OF_DIMENSION.items():
            if text := as_text(envelope.get(dimension)):
                parts.setdefault(key, {}).setdefault(dimension, []).append(text)
    setup: Json = {
        key: {name: " ".join(sorted(set(values))) for name, values in part.items()}
        for key, part in parts.items()
    }
    varied = {_SETUP_OF_DIMENSION.get(name) for name in dig(artifact, "matrix", "dimensions") or []}
    described = present(suite=artifact.get("suite"), serving=artifact.get("servingConfiguration"))
    return setup | described | {"varied": sorted(filter(None, varied))}


def _trace(result: Json, run: str, version: str) -> Json:
    task, trial = as_text(result["taskId"]), int(result.get("repeatIndex") or 0)
    return present(
        trace_id=f"{task}-trial-{trial}",
        run=run,
        case_id=task,
        trial=trial,
        input={"text": task},
        outcome=_outcome(result),
        metrics=_metrics(result),
        metadata=present(
            source="clio-coder",
            model=as_text(dig(result, "target", "model")),
            version=version,
            extra=present(artifacts=result.get("artifacts"), assignment=result.get("assignmentId")),
        ),
    )


def _outcome(result: Json) -> Json:
    verdict = mapping(result.get("verdict"))
    reason = as_text(verdict.get("reason") or result.get("failureClass"))
    if verdict.get("machinery") == "infrastructure_failure":
        return {"status": "error", "error": reason or "infrastructure_failure"}
    passed = {"pass": True, "fail": False}.get(verdict["outcome"]) if verdict else result["pass"]
    evaluations = [present(name="verdict", passed=passed, reason=reason)]
    for label in objects(dig(result, "behavioral", "labels")):
        excerpts = [as_text(fact.get("excerpt")) for fact in objects(label.get("evidence"))]
        evaluations.append(
            present(
                name=label.get("category"),
                category=label.get("category"),
                passed={"satisfied": True, "violated": False}.get(as_text(label.get("label"))),
                reason=as_text(label.get("explanation")) or "; ".join(filter(None, excerpts)),
            )
        )
    if passed is None:
        # Labels must not turn an unmeasured trial into a pass.
        evaluations = [found for found in evaluations if found.get("passed") is not True]
    status = status_from(evaluations[:1]) if passed is not None else "unknown"
    return {"status": status, "evaluations": evaluations}


def _metrics(result: Json) -> Json:
    sourced = mapping(dig(result, "verdict", "trackedMetrics"))
    sourced = sourced | mapping(dig(result, "behavioralMetrics", "metrics"))
    given = {name: dig(metric, "value") for name, metric in sourced.items()}
    given = mapping(result.get("metrics")) | present(**given)
    metrics = present(**{k: number(v) for k, v in given.items() if not isinstance(v, str)})
    if given.get("tokens.measured") is False:
        metrics = {k: v for k, v in metrics.items() if k[:7] != "tokens." or k == "tokens.measured"}
    return metrics | {ours: metrics[own] for ours, own in _OUR_METRICS.items() if own in metrics}


FORMAT = Format("clio-coder", recognise, traces, record_bytes=limits.DOCUMENT_BYTES)

BASELINE = Format(
    "clio-coder-baseline",
    lambda record: str(record.get("schema")).endswith("eval.baseline.v1"),
    instead=lambda _: (
        "it is a clio-coder baseline, which only pins metrics. Import the eval"
        " artifact that it was recorded from (the JSON file with `evalId` and `results`)."
    ),
)
