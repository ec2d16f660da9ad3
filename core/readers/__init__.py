"""Reading: from the files that teams already have to records in the native format.

Only the shapes are here, since every command imports them. The work starts at `reading.read`.
"""

from workbench.core.readers.format import Context, Format
from workbench.core.readers.records import (
    BadRecordError,
    Batch,
    FileInfo,
    Problem,
    ReadOptions,
    Record,
    SavedMapping,
)

__all__ = [
    "BadRecordError",
    "Batch",
    "Context",
    "FileInfo",
    "Format",
    "Problem",
    "ReadOptions",
    "Record",
    "SavedMapping",
]
