"""What readers hand to the rest of the pipeline."""

import hashlib
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import orjson
from pydantic import BaseModel, Field

from workbench.core.models import RunInfo

Json = dict[str, Any]

CASE_CONTENT = "__case_content__"
"""The key under which a format hands over `Record.case_content`."""


class SavedMapping(BaseModel):
    """What the user once said about a table, for the next one with the same columns."""

    columns: list[str]
    mapping: dict[str, str] = Field(default_factory=dict)
    pass_at: float | None = None


class ReadOptions(BaseModel):
    """What the user said about the files, where recognition is not enough."""

    format: str | None = None
    run: str | None = Field(None, description="The run's name, in place of the file's own.")
    mapping: dict[str, str] = Field(default_factory=dict, description="Field to column or path.")
    pass_at: float | None = Field(None, description="The lowest score that passes.")
    remembered: list[SavedMapping] = Field(default_factory=list)


@dataclass(slots=True)
class FileInfo:
    """What was recognised in one file. Only tables have columns and a mapping."""

    name: str
    format: str
    size: int | None
    columns: list[str] | None = None
    mapping: dict[str, str] | None = None
    pass_at: float | None = None
    notice: str | None = None
    """How it was read and how to get the other reading, where it has two. Not yet redacted."""


@dataclass(slots=True)
class Record:
    """One trace in the native format, neither validated nor redacted yet.

    It holds plain JSON values only: no lone surrogate, NaN, date or numpy type.
    """

    data: dict[str, Any]
    file: str
    line: int | None
    case_content: Any = None
    """What tells its case from others, where the source gives cases no id."""

    def name_case(self, redact: Callable[[Any], Any] = lambda value: value) -> None:
        """Derive `case_id`. A hash of unredacted content would let a guessed secret be checked."""
        if self.case_content is not None:
            text = orjson.dumps(redact(self.case_content), option=orjson.OPT_SORT_KEYS)
            text = unicodedata.normalize("NFC", text.decode()).encode()
            self.data["case_id"] = f"case-{hashlib.blake2b(text, digest_size=5).hexdigest()}"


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


class BadRecordError(Exception):
    """One record cannot be read. The cause never quotes the record."""

    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(cause, field)
        self.cause = cause
        self.field = field
