"""Zip archives, read within the limits."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import zstandard

from workbench.core.errors import WorkbenchError
from workbench.core.readers import limits
from workbench.core.readers.records import BadRecordError
from workbench.core.readers.sources import Source

_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")


@contextmanager
def open_archive(source: Source) -> Iterator[zipfile.ZipFile]:
    with source.seekable() as stored:
        try:
            archive = zipfile.ZipFile(stored)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise WorkbenchError(f"{source.name} is a damaged or cut-off archive.") from error
        with archive:
            if limits.expands_too_far(source.size, sum(m.file_size for m in archive.infolist())):
                raise WorkbenchError(f"{source.name} {limits.EXPANDS_TOO_FAR}.")
            yield archive


def member_names(source: Source) -> list[str]:
    """Empty for a file that is no archive."""
    if source.head(4) != b"PK\x03\x04":
        return []
    with open_archive(source) as archive:
        return archive.namelist()


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more is read than the archive declares."""
    member = archive.getinfo(name)
    if member.file_size > limits.RECORD_BYTES:
        raise BadRecordError(limits.too_large(limits.RECORD_BYTES))
    try:
        if member.compress_type != _ZSTANDARD:
            with archive.open(member) as stream:
                return stream.read(member.file_size)
        # zipfile learns this method only in Python 3.14.
        assert archive.fp is not None
        archive.fp.seek(member.header_offset)
        archive.fp.seek(sum(_LOCAL_HEADER.unpack(archive.fp.read(_LOCAL_HEADER.size))), 1)
        packed = archive.fp.read(member.compress_size)
        reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        return reader.read(member.file_size)
    except (
        zipfile.BadZipFile,
        zlib.error,
        zstandard.ZstdError,
        struct.error,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        raise BadRecordError("damaged") from error
