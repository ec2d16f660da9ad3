"""Where bytes come from: files, folders, globs, URLs, uploads and standard input."""

import codecs
import glob
import gzip
import hashlib
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

import zstandard

from workbench.core.errors import WorkbenchError
from workbench.core.readers import limits
from workbench.core.readers.remote import Remote, files_at

_GZIP = b"\x1f\x8b"
_URL = re.compile(r"(\w+::)*[a-zA-Z]\w+://")
_LINE_GUESS_BYTES = 65_536
_COMPRESSED = (".gz", ".zst")
_HIDDEN = (".", "~$")
_DATA = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".xml", ".eval")


@dataclass
class Source:
    """One file, which can be read any number of times. What is not on disk stays in memory."""

    name: str
    content: Path | Remote | bytes
    optional: bool = False
    """Met in a folder under a name that does not promise data."""
    position: int = 0
    damaged: bool = False

    @property
    def size(self) -> int:
        if isinstance(self.content, Remote):
            return self.content.size
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @property
    def stem(self) -> str:
        return _uncompressed(Path(self.name)).stem

    @property
    def identity(self) -> object:
        """The same for a file that is named twice."""
        if isinstance(self.content, Remote):
            return self.content
        return id(self) if isinstance(self.content, bytes) else self.content.resolve()

    def stored(self) -> IO[bytes]:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        return self.content.open() if isinstance(self.content, Remote) else self.content.open("rb")

    def digest(self) -> bytes | None:
        """None where it would take a download, or the file has gone."""
        if isinstance(self.content, Remote):
            return None
        try:
            with self.stored() as stored:
                return hashlib.file_digest(cast(io.BufferedIOBase, stored), "sha256").digest()
        except OSError:
            return None

    def is_compressed(self) -> bool:
        return self.read(0, 4).startswith((_GZIP, zstandard.FRAME_HEADER))

    def seekable(self) -> IO[bytes]:
        """The decompressed bytes, for formats that are not read from start to end."""
        return io.BytesIO(b"".join(self.chunks())) if self.is_compressed() else self.stored()

    def shared(self, *, across_machines: bool) -> "Source | None":
        """The same file for another process to read parts of, where it can."""
        if isinstance(self.content, bytes) or self.is_compressed():
            return None
        if isinstance(self.content, Remote):
            return None if self.content.url.startswith("memory:") else self
        # On another machine a path may lead to another file, as /dev/stdin does in any process.
        if across_machines or self.content.absolute().parts[1] in ("dev", "proc"):
            return None
        return replace(self, content=self.content.absolute())

    def lines_from(self, start: int, end: int) -> Iterator[bytes]:
        """The whole lines that start within this range of an uncompressed file."""
        if self.size < end:
            raise OSError(None, "it has become shorter")
        first = self._next_line(start, end)
        last = self._next_line(end, self.size) if first < end else first
        for at in range(first, last, 2 * limits.BATCH_BYTES):
            chunk = self.read(at, until := min(at + 2 * limits.BATCH_BYTES, last))
            if len(chunk) < until - at:
                raise OSError(None, "it has become shorter")
            yield chunk if at else chunk.removeprefix(codecs.BOM_UTF8)

    def _next_line(self, position: int, end: int) -> int:
        """Where the first line at or after `position` starts, looking no further than `end`."""
        at, step = position - 1, _LINE_GUESS_BYTES
        while position and at < end:
            if (found := self.read(at, min(at + step, end)).find(b"\n")) >= 0:
                return at + found + 1
            at, step = at + step, limits.BATCH_BYTES
        return end if position else 0

    def read(self, start: int, end: int) -> bytes:
        if isinstance(self.content, Remote):
            return self.content.read(start, end)
        with self.stored() as stored:
            stored.seek(start)
            return stored.read(end - start)

    @contextmanager
    def open(self) -> Iterator["io.BufferedReader[Any]"]:
        """The decompressed bytes, without a byte order mark."""
        with self.stored() as stored, io.BufferedReader(_Expanded(self, stored)) as stream:
            if stream.peek(3).startswith(codecs.BOM_UTF8):
                stream.read(3)
            yield stream

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            while chunk := stream.read(limits.BATCH_BYTES):
                yield chunk


class _Expanded(io.RawIOBase):
    """Decompresses within the limit, and keeps what came before any damage."""

    def __init__(self, source: Source, stored: IO[bytes]) -> None:
        self._source, self._stored, self._expanded = source, stored, 0
        magic = source.read(0, 4)
        self._stream: Any = stored
        if magic.startswith(_GZIP):
            self._stream = gzip.GzipFile(fileobj=stored)
        elif magic == zstandard.FRAME_HEADER:
            self._stream = zstandard.ZstdDecompressor().stream_reader(
                stored, read_across_frames=True, closefd=False
            )

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._stream.readinto1(buffer)
        except (EOFError, zlib.error, gzip.BadGzipFile, zstandard.ZstdError):
            self._source.damaged, self._stream = True, io.BytesIO()
            return 0
        self._expanded += count
        self._source.position = self._stored.tell()
        if limits.expands_too_far(self._source.position, self._expanded):
            raise WorkbenchError(
                f"{self._source.name} {limits.EXPANDS_TOO_FAR}.",
                "If it is genuine, decompress it first.",
            )
        return count


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def is_location(value: object) -> bool:
    return isinstance(value, str | os.PathLike) or hasattr(value, "read")


def find_sources(location: Any) -> list[Source]:
    """The files that a path, folder, glob, URL, "-" or open file stands for."""
    if not isinstance(location, str | os.PathLike):
        content = location.getvalue() if hasattr(location, "getvalue") else location.read()
        if isinstance(content, str):
            content = content.encode(errors="surrogatepass")
        return [Source(str(getattr(location, "name", "upload")), content)]
    if location == "-":
        return [Source("stdin", sys.stdin.buffer.read())]
    if isinstance(location, str) and _URL.match(location):
        return _sources_at_url(location)
    path = Path(os.path.expanduser(location))  # noqa: PTH111 - Path's raises on an unknown user
    if path.exists():
        return _sources_at(path)
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 - may be absolute
    if not matches:
        raise WorkbenchError(f"No file matches {location}.", "Check the path.")
    found = {source.name: source for match in matches for source in _sources_at(Path(match), True)}
    if not found:
        raise WorkbenchError(f"{location} matches only empty folders.")
    return list(found.values())


def _sources_at_url(url: str) -> list[Source]:
    found = [
        Source(file.url, file, bool(within) and not _promises_data(Path(within)))
        for file, within in files_at(url)
        if not any(part.startswith(_HIDDEN) for part in within.split("/"))
    ]
    if not found:
        raise WorkbenchError(f"No file matches {url}.", "Check the address and your access to it.")
    return found


def _promises_data(file: Path) -> bool:
    return _uncompressed(file).suffix.lower() in _DATA


def _sources_at(path: Path, may_be_empty: bool = False) -> list[Source]:
    if not path.is_dir():
        # A pipe can be read only once.
        return [Source(str(path), path if path.is_file() else path.read_bytes())]
    found = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names)):
            if file.is_file() and not file.name.startswith(_HIDDEN):
                found.append(Source(str(file), file, not _promises_data(file)))
    if not found and not may_be_empty:
        raise WorkbenchError(f"The folder {path} holds no files.")
    return found
