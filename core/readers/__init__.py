"""Reading: from the files that teams already have to records in the native format."""

from workbench.core.readers.format import Context, Format
from workbench.core.readers.reading import Reading, read
from workbench.core.readers.records import (
    BadRecordError,
    Batch,
    FileInfo,
    Problem,
    ReadOptions,
    Record,
    SavedMapping,
)
from workbench.core.readers.registry import FORMATS, format_names
from workbench.core.readers.spans import assemble, join_spans
from workbench.core.readers.tables.names import MAPPABLE_FIELDS

__all__ = [
    "FORMATS",
    "MAPPABLE_FIELDS",
    "BadRecordError",
    "Batch",
    "Context",
    "FileInfo",
    "Format",
    "Problem",
    "ReadOptions",
    "Reading",
    "Record",
    "SavedMapping",
    "assemble",
    "format_names",
    "join_spans",
    "read",
]
