"""What a table's columns mean: guessed from names and values, then as the user says."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.models.verdicts import status_of
from workbench.core.readers.messages import is_conversation
from workbench.core.readers.payloads import structure
from workbench.core.readers.records import Json, SavedMapping
from workbench.core.readers.scores import PLAIN_LABELS, words_of
from workbench.core.readers.tables.cells import (
    MARKED,
    cell,
    day_comes_first,
    is_amount,
    is_missing,
    is_moment,
    only_says_it_ran,
    verdict,
)
from workbench.core.readers.tables.names import (
    USUAL_NAMES,
    field_named,
    field_of,
    names_a_verdict,
    squeezed,
)
from workbench.core.readers.values import number, objects

_SUBSTANCE = {"input", "output", "messages", "status", "score", "feedback", "error"}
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
_MEASURED = re.compile(
    r"score|grade|rate|rating|\bcount|tokens|steps|turns|latency|duration|cost|precision|recall|f1"
)


@dataclass
class Layout:
    fields: dict[str, str]
    """Field to column or path."""
    pass_at: float | None = None
    runs: dict[str, dict[str, str]] = field(default_factory=dict)
    """In a wide table, each run's own fields."""
    day_first: bool | None = None
    binary_score: bool = False
    seen: frozenset[str] = frozenset()
    """The columns of the first rows."""

    def fields_of(self, row: Json) -> dict[str, str]:
        """JSON records may gain a key, such as a rare `error`, long after the first rows."""
        if row.keys() <= self.seen:
            return self.fields
        late = [key for key in row if key not in self.seen and field_of(key) in _SUBSTANCE]
        return _guess([row], late, self.fields, self.pass_at) if late else self.fields

    @property
    def mapping(self) -> dict[str, str]:
        columns = (next(iter(own.values())) for own in self.runs.values())
        return self.fields | ({"runs": ",".join(columns)} if self.runs else {})


def columns_of(sample: list[Json]) -> list[str]:
    return list(dict.fromkeys(key for row in sample for key in row))


def remembered_for(sample: list[Json], remembered: list[SavedMapping]) -> SavedMapping | None:
    columns = set(columns_of(sample))
    return next((saved for saved in reversed(remembered) if set(saved.columns) == columns), None)


def plan(name: str, sample: list[Json], given: dict[str, str], pass_at: float | None) -> Layout:
    """The layout of a table with these first rows, or an error that says what to map."""
    columns = columns_of(sample)
    chosen = {field_named(key): path.strip() for key, path in given.items()}
    wide = chosen.pop("runs", None)
    chosen = {key: path and _checked(name, sample, columns, path) for key, path in chosen.items()}
    free = [column for column in columns if column not in chosen.values()]
    fields = _guess(sample, free, chosen, pass_at)
    runs = _wide(name, sample, free, fields, wide)
    if runs:
        own = {column for fields_of_run in runs.values() for column in fields_of_run.values()}
        free = [column for column in free if column not in own]
        # Beside a column for each model, `answer` is the right one.
        barred = {"output": ""} if "answer" in map(squeezed, free) else {}
        fields = _guess(sample, free, barred | chosen, pass_at)
    fields = _with_measures(sample, free, fields, chosen, pass_at)
    if pass_at is not None and not runs and not fields.keys() & {"score", "status", "feedback"}:
        _refuse_unused_threshold(name, sample, free)
    if not runs and (
        not fields.keys() & _SUBSTANCE or (not given and _lacks_header(sample, fields))
    ):
        raise WorkbenchError(
            f"{name} is not in a known format: no column holds an input, an output or a verdict."
            + _listed(columns),
            "Name them, as in --map input=COLUMN --map status=COLUMN; without a header row, number"
            " them from 1.",
        )
    if (
        not runs
        and "run" not in fields
        and "run" not in chosen
        and _compares_models(sample, fields)
    ):
        fields["run"] = fields["model"]
    scores = _values(sample, fields.get("score"))
    return Layout(
        fields,
        pass_at,
        runs,
        day_comes_first(_values(sample, fields.get("recorded_at"))),
        binary_score=bool(fields.get("score")) and all(verdict(score) for score in scores),
        seen=frozenset(columns),
    )


def other_reading(layout: Layout) -> str | None:
    """`alpha_pass,beta_pass` may be two checks of one answer, or one check of two models."""
    if layout.fields.keys() & {"output", "messages", "run"}:
        return None
    checks = [
        column
        for key, column in layout.fields.items()
        if key.partition(".")[0] in ("status", "evaluations") and not field_of(column)
    ]
    if layout.runs or len(checks) < 2:
        return None
    return (
        f"The columns {', '.join(checks)} were read as checks of one answer, which must pass them"
        " all. If each is a model or a version, take the import back and repeat it with"
        f" --map {shlex.quote('runs=' + ','.join(checks))}"
    )


def _refuse_unused_threshold(name: str, sample: list[Json], columns: list[str]) -> None:
    """A table with nothing like a score may just lie in a folder of graded ones."""
    candidates = [
        column
        for column in columns
        if field_of(column) == "score"
        or (not field_of(column) and any(map(is_amount, _values(sample, column))))
    ]
    if candidates:
        raise WorkbenchError(
            f"{name} has no column of numbers that is plainly the score for --pass-at."
            + _listed(candidates),
            "Name it with --map score=COLUMN, or one for each model with --map runs=A,B.",
        )


def _lacks_header(sample: list[Json], fields: dict[str, str]) -> bool:
    """Whether the only name known is just a first row's `pass`, above more of its kind."""
    if [key for key in fields if "." not in key] != ["status"] or not status_of(fields["status"]):
        return False
    spellings = {str(value).lower() for value in _values(sample, fields["status"])}
    return bool(spellings & {fields["status"].lower(), "fail", "failed", "failure", "incorrect"})


def _listed(columns: list[str]) -> str:
    """Only what looks like a name is quoted: in a file without a header, these are its content."""
    names = [name for name in columns if re.fullmatch(r"[^\W\d][\w ().?-]{0,19}", name)]
    names = [name for name in names if not re.search(r"\d{4}", name)]
    return f" Its columns include {', '.join(names[:12])}." if names else ""


def _checked(name: str, sample: list[Json], columns: list[str], path: str) -> str:
    if path in columns or _values(sample, path):
        return path
    alike = (column for column in columns if squeezed(column) == squeezed(path))
    if column := next(alike, None):
        return column
    raise WorkbenchError(
        f"{name} has no column or path {path!r}.", _listed(columns).strip() or None
    )


def _values(sample: list[Json], path: str | None) -> list[Any]:
    return [value for row in sample if path and not is_missing(value := cell(row, path))]


def _mostly(values: list[Any], test: Callable[[Any], object]) -> bool:
    """A few bad cells are rejected with their rows. They do not hide the column."""
    return sum(bool(test(value)) for value in values[:200]) * 3 >= len(values[:200]) * 2


def _is_verdicts(values: list[Any]) -> bool:
    scale = any(is_amount(value) and not verdict(value) for value in values)
    return (
        _mostly(values, verdict)
        and not scale
        and not (values and all(map(only_says_it_ran, values)))
    )


def _fits(key: str, column: str, values: list[Any]) -> bool:
    if key == "run":
        # A `run_id` that differs on every row names a request.
        return len(set(map(str, values))) <= max(10, len(values) // 2) and not objects(values)
    if key == "status" and squeezed(column) == "label":
        # A label of 0 or 1, or of yes or no, is usually the right answer.
        return _mostly(values, lambda value: str(value).lower() in PLAIN_LABELS)
    if key in ("status", "feedback"):
        return _is_verdicts(values)
    if key == "messages":
        return bool(values) and _mostly(values[:20], lambda v: is_conversation(structure(v)))
    if key in ("tool_calls", "expected_tool_calls"):
        return _mostly(values, lambda value: isinstance(structure(value), list))
    if key == "error":
        return not any(isinstance(number(value), float) for value in values)
    if key == "recorded_at":
        return _mostly(values[:20], is_moment)
    if key in ("score", "trial", "cost_usd") or key.endswith(("_tokens", "_ms", "_s")):
        return _mostly(values, lambda value: is_amount(value, key))
    return key in ("input", "output", "expected", "tags", "system") or not objects(values)


def _guess(
    sample: list[Json], columns: list[str], chosen: dict[str, str], pass_at: float | None
) -> dict[str, str]:
    """Top-level columns go first, then the keys of objects within them."""
    inner = {
        f"{c}.{k}": k
        for row in sample[:50]
        for c in columns
        if isinstance(row.get(c), dict)
        for k in row[c]
    }
    fields = {key: path for key, path in chosen.items() if path}
    for paths in ({column: column for column in columns}, inner):
        named = {squeezed(name): path for path, name in reversed(paths.items())}
        for key, usual in USUAL_NAMES.items():
            if key in chosen or key in fields or (paths is inner and key not in _FOUND_WITHIN):
                continue
            if key == "status" and "score" in chosen and pass_at is not None:
                continue
            candidates = (named[n] for n in usual if n in named and named[n] not in fields.values())
            if path := next((p for p in candidates if _fits(key, p, _values(sample, p))), None):
                fields[key] = path
    if fields.get("input") == "user" and "input" not in chosen and "message" in columns:
        fields["input"] = "message"
    return fields


_FOUND_WITHIN = {
    *("status", "score", "feedback", "comment", "reason", "model"),
    *("input_tokens", "output_tokens", "total_tokens", "latency_ms", "cost_usd"),
}


def _with_measures(
    sample: list[Json],
    columns: list[str],
    fields: dict[str, str],
    chosen: dict[str, str],
    pass_at: float | None,
) -> dict[str, str]:
    """Other columns of verdicts and numbers. Ids and codes are numbers too, but no measures."""
    fields = dict(fields)
    weak = squeezed(fields.get("status", "status")) == "status" and "status" not in chosen
    for column in (column for column in columns if column not in fields.values()):
        values = _values(sample, column)
        if (
            not values
            or column.startswith("max_")
            or ""
            in (
                chosen.get(f"metrics.{column}"),
                chosen.get(f"evaluations.{column}"),
            )
        ):
            continue
        if names_a_verdict(column) and _is_verdicts(values):
            if weak and not (pass_at is not None and "score" in fields):
                fields[f"evaluations.{column}" if "status" in fields else "status"] = column
        elif all(map(is_amount, values)) and (
            _MEASURED.search(words_of(column)) or any(isinstance(number(v), float) for v in values)
        ):
            fields[f"metrics.{column}"] = column
    scores = [key for key in fields if re.match(r"metrics\..*(score|grade|rating)", key.lower())]
    if len(scores) == 1 and pass_at is not None and not fields.keys() & {"score", "status"}:
        fields["score"] = fields.pop(scores[0])
    return fields


def _compares_models(sample: list[Json], fields: dict[str, str]) -> bool:
    """Whether a long table holds each model's result on the same cases."""
    case = next((fields[key] for key in ("case_id", "trace_id", "input") if key in fields), None)
    if "model" not in fields or not case or not fields.keys() & {"status", "score"}:
        return False
    cases = {str(cell(row, case)) for row in sample}
    pairs = {(str(cell(row, case)), str(cell(row, fields["model"]))) for row in sample}
    return "case_id" in fields or len(pairs) >= 1.5 * len(cases)


def _wide(
    name: str, sample: list[Json], columns: list[str], fields: dict[str, str], given: str | None
) -> dict[str, dict[str, str]]:
    """The runs of a table that has columns for each, and which column is which of their fields."""
    if given == "":
        return {}
    spare = [c for c in columns if c not in fields.values() and _values(sample, c)]
    marked = [c for c in columns if _mostly(_values(sample, c) or [""], _is_marked)]
    found = (
        _promptfoo_groups(columns) or {c: {"marked": c} for c in marked} or _paired(sample, spare)
    )
    if given is not None:
        if given == Layout({}, runs=found).mapping.get("runs"):
            return found
        wanted = [_checked(name, sample, columns, part.strip()) for part in given.split(",")]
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


def _fields_in(runs: dict[str, dict[str, str]]) -> set[str]:
    return {key for own in runs.values() for key in own}


def _names_a_check(column: str) -> bool:
    return names_a_verdict(column) or words_of(column).startswith(("is ", "has "))


def _is_marked(value: Any) -> bool:
    return (
        isinstance(value, str) and bool(MARKED.match(value)) and not status_of(value.strip("[] "))
    )


def _content(sample: list[Json], column: str) -> str:
    values = _values(sample, column)
    if _is_verdicts(values):
        return "status"
    return "score" if _mostly(values, is_amount) else "output"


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
            if key in _OF_ONE_RUN and _fits(key, column, _values(sample, column)):
                runs.setdefault(run, {}).setdefault(key, column)
                break
    runs = {
        run: own
        for run, own in runs.items()
        if own.keys() & {"output", "status", "score"}
        and (_MODEL.search(words_of(run)) or ("output" in own and len(own) > 1))
    }
    return runs if len(runs) > 1 else {}
