"""A test as a reviewer reads it: what it asks, what the record says, and the conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workbench.core.models import Trace
from workbench.core.suite.checking import Check, judged_span
from workbench.core.suite.conversation import turns_of, user_positions
from workbench.core.suite.editing import document
from workbench.core.suite.expectations import show_call
from workbench.core.suite.files import as_record
from workbench.core.suite.model import RegressionTest, Turn
from workbench.core.wording import counted
from workbench.views import for_notebook, render
from workbench.views.transcript import pretty

_TURNS_IN_VIEW = 2


@dataclass(repr=False)
class CheckedTest:
    test: RegressionTest
    check: Check
    source: Trace | None

    @property
    def is_guard(self) -> bool:
        return bool(self.test.source and self.test.source.passing)

    @property
    def start(self) -> int:
        """At which of the user's turns the agent takes over, counted from 1."""
        return len(user_positions(self.test.messages))

    def user_turns(self) -> list[str]:
        """What the user said in the source trace, at each point where the test could start."""
        turns = turns_of(self.source) if self.source else []
        return [turns[position].content for position in user_positions(turns)]

    def recorded(self) -> tuple[Sequence[Turn], Sequence[Turn]]:
        """The source trace's turns that the test judges, and those that came after."""
        turns = turns_of(self.source) if self.source else []
        start, end = judged_span(self.test, turns)
        return turns[start:end], turns[end:]

    def verdict(self) -> str:
        """What the record says, in one sentence."""
        check = self.check
        if not check.verified:
            return " ".join(check.flaws + check.needs)
        good = [counted(check.siblings, "passing trial")] if check.siblings else []
        if check.accepts_expected:
            corrected = self.test.source and self.test.source.correction
            good.append("your correction" if corrected else "the expected result")
        if self.is_guard:
            return f"It accepts {' and '.join(['its own trace', *good])}, and no empty courtesy."
        return f"It fails the recorded failure, and accepts {' and '.join(good)}."

    def cautions(self) -> list[tuple[str, str]]:
        """A short name and a sentence for each thing that a reviewer should know."""
        polite = (
            "An agent that only replies politely passes. That is right if it should do nothing."
        )
        held = (
            f"It holds {counted(len(self.check.stand_ins), 'stand-in')} for personal values."
            " The agent must use the fixtures, unless you bind them to a test account."
        )
        found = [("Passed by politeness", polite)] if self.check.passes_politely else []
        return found + ([("Needs fixtures", held)] if self.check.stand_ins else [])

    def document(self) -> str:
        """The editable fields, as YAML."""
        return document(self.test)

    def to_dict(self) -> dict[str, Any]:
        check = self.check.model_dump()
        return as_record(self.test) | {
            "trace_id": self.test.source and self.test.source.trace_id,
            "hash": self.test.hash,
            "needs_fixtures": bool(self.check.stand_ins),
            "checks": check.pop("expectations"),
            **check,
        }

    def html(self, part: str = "all", index: int = 0) -> str:
        """The `conversation`, the `verdict`, one `expectation` by index, or `all`."""
        judged, later = self.recorded() if part in ("all", "conversation") else ([], [])
        spoken = [i for i, turn in enumerate(self.test.messages) if turn.role == "user"]
        return render(
            "checked_test.html",
            it=self,
            part=part,
            index=index,
            folded=spoken[-_TURNS_IN_VIEW:][0] if len(spoken) > _TURNS_IN_VIEW else 0,
            judged=judged,
            later=later,
            pretty=pretty,
            show_call=show_call,
        )

    def _repr_html_(self) -> str:
        return for_notebook(self.html())

    def __repr__(self) -> str:
        return f"<Test {self.test.test_id}: {self.test.status}>"
