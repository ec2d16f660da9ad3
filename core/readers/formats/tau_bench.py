"""tau-bench trajectories: one record for each task and trial."""

from collections.abc import Iterator

from workbench.core.models import RunInfo
from workbench.core.readers.format import Context, Format
from workbench.core.readers.messages import conversation, transcript
from workbench.core.readers.records import Json
from workbench.core.readers.values import dig, mapping, number, objects, present


def recognise(record: Json) -> bool:
    return {"task_id", "reward", "traj"} <= record.keys()


def run(_: Json, context: Context) -> RunInfo:
    return RunInfo(name=context.run())


def traces(record: Json, context: Context) -> Iterator[Json]:
    info, trial = mapping(record.get("info")), record.get("trial") or 0
    task = mapping(info.get("task"))
    events = conversation(record["traj"])
    for event in events:
        result = event.get("result")
        if isinstance(result, str) and result.startswith("Error"):
            event["error"] = event.pop("result")
    expected = present(output_contains=task.get("outputs"))
    if "actions" in task:
        expected["tool_calls"] = [
            {"tool": action["name"], "arguments": action.get("kwargs") or {}}
            for action in objects(task["actions"])
        ]
    yield transcript(events) | present(
        trace_id=f"task-{record['task_id']}-trial-{trial}",
        run=context.run(),
        case_id=f"task-{record['task_id']}",
        trial=trial,
        outcome=_outcome(number(record["reward"]), info.get("error")),
        expected=expected,
        metadata=present(
            source="tau-bench",
            extra=present(instruction=task.get("instruction"), user_id=dig(task, "user_id")),
        ),
    )


def _outcome(reward: float | None, error: str | None) -> Json:
    if error:
        return {"status": "error", "error": error}
    if reward is None:
        return {"status": "unknown"}
    passed = reward >= 1 - 1e-6
    return {
        "status": "success" if passed else "failure",
        "evaluations": [{"name": "reward", "passed": passed, "score": reward}],
    }


FORMAT = Format("tau-bench", recognise, traces, run=run)
