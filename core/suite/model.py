"""A regression test, and a suite of them."""

import hashlib
import json
from collections import Counter
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from workbench.core.models import Expected
from workbench.core.suite.expectations import Call, Expectation, Strict

ReviewStatus = Literal["draft", "approved", "rejected"]

BEHAVIOUR = frozenset(
    {"messages", "follow_ups", "may_ask", "recorded_reply", "fixtures", "expectations", "bindings"}
)
"""The fields that can change a trial's result, and so make up a test's hash."""

TITLE_LENGTH = 70
"""Of a title that is made from a test's own text."""
ACKNOWLEDGED: JsonValue = {"status": "ok"}
"""The answer to an expected call of which no trace holds a result."""


class Fixture(Call):
    """What a tool answered to one call."""

    result: JsonValue = None
    error: str | None = None
    recorded: bool = Field(
        default=True, description="False for an expected call that no trace made."
    )


class Turn(Strict):
    """A message or, with the role `tool`, one call and its answer."""

    role: str = "user"
    content: str = ""
    tool: str | None = None
    arguments: dict[str, JsonValue] = Field(default={})
    result: JsonValue = None
    error: str | None = None

    @model_validator(mode="after")
    def _names_its_tool(self) -> Self:
        if (self.role == "tool") != (self.tool is not None):
            raise ValueError("`tool` goes with the role `tool`, and only with it")
        return self


class FollowUp(Strict):
    """A later turn of the user's, which fits only after the reply that was recorded."""

    after: str
    user: str


class Family(Strict):
    family_id: str
    name: str


class Source(Strict):
    """Where a test came from."""

    trace_id: str
    case_id: str | None = None
    passing: bool = Field(default=False, description="Whether it guards a trace that went well.")
    basis: str | None = Field(default=None, description="What the expectations were drawn from.")
    correction: Expected | None = Field(default=None, description="What an analyst said was right.")


class Review(Strict):
    by: str | None = None
    at: datetime | None = None
    reason: str | None = None
    hash: str | None = Field(default=None, description="The test's hash when it was reviewed.")


class RegressionTest(Strict):
    """A conversation up to a decision, and what the agent must do from there."""

    test_id: str = Field(pattern=r"^\w[\w.\-]*$", max_length=120)
    title: str = ""
    status: ReviewStatus = "draft"
    tags: list[str] = Field(default=[])
    family: Family | None = Field(default=None, description="Fixed when the test is approved.")
    source: Source | None = None
    review: Review | None = None
    expectations: list[Expectation] = Field(default=[])
    bindings: dict[str, str] = Field(default={}, description="Stand-in to a test account's value.")
    may_ask: bool = Field(
        default=False, description="Whether a question to the user is unmeasured, not a failure."
    )
    recorded_reply: str | None = Field(
        default=None, description="The wrong reply; it is never excused."
    )
    messages: list[Turn] = Field(description="The conversation so far.")
    follow_ups: list[FollowUp] = Field(default=[])
    fixtures: list[Fixture] = Field(default=[])

    @model_validator(mode="before")
    @classmethod
    def _from_input(cls, test: Any) -> Any:
        """`input` is a short way to give one message, and is evalkeep's."""
        if not isinstance(test, dict) or "input" not in test or "messages" in test:
            return test
        given = test["input"] if isinstance(test["input"], dict) else {"text": test["input"]}
        messages = given.get("messages") or [{"content": given.get("text") or ""}]
        return {key: value for key, value in test.items() if key != "input"} | {
            "messages": messages
        }

    @field_validator("messages")
    @classmethod
    def _has_a_user(cls, messages: list[Turn]) -> list[Turn]:
        if not any(turn.role == "user" for turn in messages):
            raise ValueError("the conversation needs a message from the user")
        return messages

    @property
    def hash(self) -> str:
        content = self.model_dump(mode="json", include=set(BEHAVIOUR), exclude_defaults=True)
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def prompt(self) -> str:
        """The last thing that the user said."""
        return next(turn.content for turn in reversed(self.messages) if turn.role == "user")

    @property
    def changed_since_review(self) -> bool:
        return bool(self.review and self.review.hash and self.review.hash != self.hash)

    def revised(self, **changes: Any) -> "RegressionTest":
        """A validated copy with these fields replaced."""
        return RegressionTest.model_validate(dict(self) | changes)


class SuiteSettings(Strict):
    """The `suite` section of `workbench.yaml`."""

    deterministic: bool = Field(
        default=False, description="Whether any flip counts as a regression."
    )


class Suite(SuiteSettings):
    """The content of a suite file."""

    tests: list[RegressionTest]

    @field_validator("tests")
    @classmethod
    def _ids_are_distinct(cls, tests: list[RegressionTest]) -> list[RegressionTest]:
        for test_id, count in Counter(test.test_id for test in tests).items():
            if count > 1:
                raise ValueError(f"{count} tests have the id {test_id}")
        return tests

    @property
    def approved(self) -> list[RegressionTest]:
        return [test for test in self.tests if test.status == "approved"]
