"""What a format has to supply. Most are a `recognise` and one more function."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from workbench.core.models import RunInfo
from workbench.core.readers import limits
from workbench.core.readers.records import BadRecordError, Json, ReadOptions

if TYPE_CHECKING:
    from workbench.core.readers.pieces import Piece
    from workbench.core.readers.sources import Source

Converted = Json | RunInfo | BadRecordError
Spans = Iterator[tuple[str, Json] | BadRecordError]

WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)
"""What code written for one shape of record raises on another."""


@dataclass(frozen=True)
class Context:
    """What a format may know beyond the record in hand."""

    stem: str
    """The file's name without folders and extensions."""
    options: ReadOptions
    layout: Any = None
    """For a table, what its columns mean."""
    sheet: str = ""
    """Its name, in a workbook with several."""

    def run(self, own_name: str | None = None, variant: str | None = None) -> str:
        """A run's name. `variant` tells apart several runs in one file."""
        name = self.options.run or own_name or self.stem
        return f"{name}-{variant}" if variant else name


@dataclass(frozen=True)
class Format:
    """One kind of file. It has either `traces` or `spans`."""

    name: str
    recognise: Callable[[Json], bool]
    """Whether a record is of this format. Of a large record it sees only the start."""
    traces: Callable[[Json, Context], Iterable[Converted]] | None = None
    """The native traces in a record, and any runs that it describes."""
    spans: Callable[[Json], Spans] | None = None
    """The spans in a record, each after its trace's id."""
    run: Callable[[Json, Context], RunInfo] | None = None
    """The run that a whole file is, from its first record."""
    sniff: "Callable[[Source], bool] | None" = None
    """For a file that is neither JSON nor a table: whether it is of this format."""
    pieces: "Callable[[Source], Iterator[Piece]] | None" = None
    """The records of a file that `sniff` accepted."""
    stream: "Callable[[Source, Json], Iterator[Piece] | None] | None" = None
    """Smaller records cut from one large JSON object, given its start."""
    instead: Callable[[Json], str] | None = None
    """For a file without traces: what to import in its place."""
    record_bytes: int = limits.RECORD_BYTES


def explain(error: Exception, within: str | None = None) -> BadRecordError:
    """Why a record did not convert, in words that quote nothing from it."""
    field, cause = None, "a field has the wrong type for this format"
    if isinstance(error, BadRecordError):
        field, cause = error.field, error.cause
    elif isinstance(error, KeyError):
        field, cause = str(error.args[0]), "missing"
    return BadRecordError(cause, ".".join(filter(None, (within, field))) or None)


def each(items: Any, field: str, convert: Callable[[Any], Any]) -> Iterator[Any]:
    """Convert the items of a list, so that a bad one costs no other."""
    if not isinstance(items, list):
        raise BadRecordError("missing" if items is None else "not a list", field)
    for position, item in enumerate(items):
        try:
            yield convert(item)
        except (BadRecordError, *WRONG_SHAPE) as error:
            yield explain(error, f"{field}.{position}")


def each_span(items: Any, field: str, read: Callable[[Any, Any], Spans], shared: Any) -> Spans:
    """As `each`, where one item gives any number of spans."""
    for found in each(items, field, lambda item: list(read(item, shared))):
        yield from found if isinstance(found, list) else [found]
