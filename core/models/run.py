"""What a source says about a run as a whole."""

from typing import Any

from pydantic import BaseModel, Field

from workbench.core.models.fields import Moment


class RunInfo(BaseModel):
    """A run's description. Its trials are the traces whose `run` is this name."""

    name: str
    target: str | None = Field(None, description="The target that our own runner called.")
    setup: dict[str, Any] = Field(
        default_factory=dict,
        description="What was run. Comparisons check the keys model, prompt, tools, policy,"
        " corpus and tests (case id to hash); `varied` lists those changed on purpose.",
    )
    planned_cases: list[str] | None = Field(None, description="None where the source has no plan.")
    finished: bool = True
    started_at: Moment = None
