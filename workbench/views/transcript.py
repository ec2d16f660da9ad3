"""A trace as an analyst reads it: the evidence, expected against actual, then the chat."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from workbench.core.detect import Evidence
from workbench.core.models import Label, ToolCall, ToolResult, Trace
from workbench.core.models.trace import ExpectedCall
from workbench.views import for_notebook, render

if TYPE_CHECKING:
    from workbench.core.contrast import Row

_LONGEST_TEXT = 20_000
_MOST_TURNS = 1_000


@dataclass(repr=False)
class Transcript:
    """A stored trace, with what the project knows about it."""

    trace_id: str
    trace: Trace
    evidence: list[Evidence] = field(default_factory=list)
    review: str | None = None
    """unreviewed, confirmed or dismissed. None where nothing is held against the trace."""
    family_id: str | None = None
    family: str | None = None
    signature: str | None = None
    label: Label | None = None
    labelled_by_model: str | None = None
    note: str | None = None
    comparison: "list[Row]" = field(default_factory=list)
    hides_verdict: bool = False

    @property
    def is_failure(self) -> bool:
        return self.review in ("unreviewed", "confirmed")

    def to_dict(self) -> dict[str, Any]:
        """The trace in the native format."""
        native: dict[str, Any] = json.loads(self.trace.to_json())
        return native

    def turns(self) -> list[tuple[Any, ToolResult | None]]:
        """The conversation's events, with each tool call's result beside it."""
        answers = {id(call): result for call, result in self.trace.exchanges()}
        answered = {id(result) for result in answers.values()}
        events = self.trace.conversation()
        if self.hides_verdict:
            events = [event for event in events if event.type != "evaluation"]
        return [(event, answers.get(id(event))) for event in events if id(event) not in answered]

    def contrast(self) -> list[dict[str, Any]]:
        """The rows of the table of expected against actual. A call is its tool and arguments."""

        def shown(call: ToolCall | ExpectedCall | None) -> str | None:
            return f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)}" if call else None

        rows = [
            (row.difference and row.difference.describe(), shown(row.expected), shown(row.actual))
            for row in self.comparison
            if row.difference or row.expected
        ]
        if self.trace.expected and self.trace.expected.output:
            rows.append((None, self.trace.expected.output, self.trace.output_text))
        return [dict(zip(("difference", "expected", "actual"), row, strict=True)) for row in rows]

    def open_questions(self) -> list[str]:
        """What a person has to decide about a trial with no verdict."""
        checks = [check.model_dump() for check in self.trace.evaluations]
        rubrics = [c.get("expected") for c in checks if c.get("kind") == "human_rubric"]
        reason = self.trace.outcome.model_dump().get("reason")
        return [str(text) for text in rubrics if text] or [str(reason or "Did the agent do well?")]

    def html(self, part: Literal["head", "chat"] | None = None) -> str:
        """Markup for a page that includes `workbench.views.stylesheet()`: all of it, or a part."""
        turns = self.turns()
        faults = {id(row.actual): row.difference for row in self.comparison}
        return render(
            "transcript.html",
            it=self,
            part=part,
            trace=self.trace,
            turns=turns[:_MOST_TURNS],
            left_out=max(len(turns) - _MOST_TURNS, 0),
            fault_of=lambda call: faults.get(id(call)),
            flat=lambda value: json.dumps(value, ensure_ascii=False)[:_LONGEST_TEXT],
            pretty=pretty,
            brief=brief,
        )

    def _repr_html_(self) -> str:
        return for_notebook(self.html())

    def __repr__(self) -> str:
        return f"<Transcript {self.trace_id}: {self.trace.status}>"


def pretty(value: Any) -> str:
    """Any value as readable text, with JSON laid out."""
    if isinstance(value, str) and value[:1] in "[{":
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    if len(text) <= _LONGEST_TEXT:
        return text
    more = len(text) - _LONGEST_TEXT
    return f"{text[:_LONGEST_TEXT]}\n… {more:,} more characters are in `trace show --json`."


def brief(call: ToolCall) -> str:
    """A call's arguments on one line."""
    pairs = (f"{name}={json.dumps(v, ensure_ascii=False)}" for name, v in call.arguments.items())
    return (", ".join(pairs) or call.raw_arguments or "")[:200]
