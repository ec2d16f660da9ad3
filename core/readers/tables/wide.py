"""Tables that hold several runs side by side, with columns for each."""

import re
from typing import Any

from workbench.core.models.verdicts import status_of
from workbench.core.readers.records import Json
from workbench.core.readers.scores import words_of
from workbench.core.readers.tables.cells import MARKED, is_amount
from workbench.core.readers.tables.columns import (
    are_verdicts,
    column_named,
    fits,
    mostly,
    values_of,
)
from workbench.core.readers.tables.names import field_of, names_a_verdict, squeezed

_OF_ONE_RUN = {
    "output",
    "status",
    "score",
    "reason",
    "error",
    "latency_ms",
    "total_tokens",
    "cost_usd",
}
_MODEL = re.compile(
    r"\b(gpt|claude|sonnet|opus|haiku|gemini|gemma|llama|mistral|mixtral|qwen|deepseek|phi|grok|o\d"
    r"|v\d|model|baseline|candidate|before|after|old|new)"
)


def runs_of(
    name: str, sample: list[Json], columns: list[str], fields: dict[str, str], given: str | None
) -> dict[str, dict[str, str]]:
    """The runs of a table that has columns for each, and which column is which of their fields."""
    if given == "":
        return {}
    spare = [c for c in columns if c not in fields.values() and values_of(sample, c)]
    marked = [c for c in columns if mostly(values_of(sample, c) or [""], _is_marked)]
    found = (
        _promptfoo_groups(columns) or {c: {"marked": c} for c in marked} or _paired(sample, spare)
    )
    if given is not None:
        if given == runs_mapping(found):
            return found
        wanted = [column_named(name, sample, columns, part.strip()) for part in given.split(",")]
        known = {next(iter(own.values())): (run, own) for run, own in found.items()}
        return dict(known.get(c) or (c, {_content(sample, c): c}) for c in wanted)
    models = [c for c in spare if _MODEL.search(words_of(c)) and not field_of(c)]
    judged = [c for c in spare if _content(sample, c) == "status" and not _names_a_check(c)]
    single = fields.keys() & {"output", "messages", "status", "score", "feedback"}
    if squeezed(fields.get("output", "")) == "answer" and len({*models} & {*judged}) > 1:
        single.remove("output")
    if found or single:
        shared_output = "output" in fields and not marked and "output" not in _fields_in(found)
        return {} if shared_output else found
    columns = max(models, judged, key=len)
    return {c: {_content(sample, c): c} for c in columns} if len(columns) > 1 else {}


def runs_mapping(runs: dict[str, dict[str, str]]) -> str:
    """What `--map runs=` says for these runs: the first column of each."""
    return ",".join(next(iter(own.values())) for own in runs.values())


def _fields_in(runs: dict[str, dict[str, str]]) -> set[str]:
    return {key for own in runs.values() for key in own}


def _names_a_check(column: str) -> bool:
    return names_a_verdict(column) or words_of(column).startswith(("is ", "has "))


def _is_marked(value: Any) -> bool:
    return (
        isinstance(value, str) and bool(MARKED.match(value)) and not status_of(value.strip("[] "))
    )


def _content(sample: list[Json], column: str) -> str:
    values = values_of(sample, column)
    if are_verdicts(values):
        return "status"
    return "score" if mostly(values, is_amount) else "output"


def _promptfoo_groups(columns: list[str]) -> dict[str, dict[str, str]]:
    """Newer promptfoo follows each `[provider] prompt` column with Status, Score and more."""
    keys = {"Status": "status", "Score": "score", "Grader Reason": "reason", "Comment": "comment"}
    runs: dict[str, dict[str, str]] = {}
    own: dict[str, str] = {}
    for column in columns:
        if column.startswith("["):
            own = runs[column] = {"output": column}
        elif own:
            name = re.sub(r" \(\d+\)$", "", column)
            metric = name.startswith("Metric: ") and name.replace("Metric: ", "metrics.")
            own[keys.get(name) or metric or name] = column
    return {run: own for run, own in runs.items() if "status" in own}


def _paired(sample: list[Json], columns: list[str]) -> dict[str, dict[str, str]]:
    """Columns such as `gpt4_output`, `gpt4_passed`, `claude_output` and `claude_passed`."""
    runs: dict[str, dict[str, str]] = {}
    for column in columns:
        cuts = [found.span() for found in re.finditer(r"[_ .:/(-]+", column)]
        halves = [(column[:start], column[end:].rstrip(")")) for start, end in cuts]
        for run, part in (*halves, *((run, part) for part, run in reversed(halves))):
            key = field_of(part) or ""
            if key in _OF_ONE_RUN and fits(key, column, values_of(sample, column)):
                runs.setdefault(run, {}).setdefault(key, column)
                break
    runs = {
        run: own
        for run, own in runs.items()
        if own.keys() & {"output", "status", "score"}
        and (_MODEL.search(words_of(run)) or ("output" in own and len(own) > 1))
    }
    return runs if len(runs) > 1 else {}
