"""What readers hand to the rest of the pipeline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel, Field

from workbench.core.models import RunInfo


class ReadOptions(BaseModel):
    """What the user said about the files, where recognition is not enough."""

    format: str | None = None
    run: str | None = Field(None, description="The run's name, in place of the file's own.")
    mapping: dict[str, str] = Field(default_factory=dict, description="Field to column or path.")
    pass_at: float | None = Field(None, description="The lowest score that passes.")


@dataclass(slots=True)
class Record:
    """One trace in the native format, neither validated nor redacted yet.

    It holds plain JSON values only: no lone surrogate, NaN, date or numpy type.
    """

    data: dict[str, Any]
    file: str
    line: int | None


@dataclass(slots=True)
class Problem:
    """Why one record was rejected."""

    file: str
    line: int | None
    field: str | None
    cause: str


class Batch(Protocol):
    """A few megabytes of one file. It can be pickled, so that any process can parse it."""

    @property
    def size(self) -> int:
        """How many of the file's bytes on disk it accounts for."""

    def items(self) -> Iterator[Record | Problem | RunInfo]: ...
