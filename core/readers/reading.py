"""From what the user pointed at to batches of records."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.readers import limits
from workbench.core.readers.batches import ReadyBatch, TextBatch
from workbench.core.readers.format import WRONG_SHAPE, Context
from workbench.core.readers.pieces import Piece, piece_of
from workbench.core.readers.recognition import (
    SAMPLE_RECORDS,
    Recognised,
    choose_format,
    recognise,
    sample_of,
)
from workbench.core.readers.records import Batch, FileInfo, Problem, ReadOptions, SavedMapping
from workbench.core.readers.registry import format_named
from workbench.core.readers.sources import Source, find_sources, is_location


@dataclass
class _File:
    source: Source
    info: FileInfo
    recognised: Recognised
    context: Context


@dataclass
class Reading:
    """Recognised files, ready to be read."""

    to_remember: list[SavedMapping] = field(default_factory=list)
    """Mappings that the caller should save and pass back as `ReadOptions.remembered`."""
    problems: list[Problem] = field(default_factory=list)
    """The files that cannot be read. `batches` yields these too."""
    _files: list[_File] = field(default_factory=list)

    @property
    def files(self) -> list[FileInfo]:
        return [file.info for file in self._files]

    @property
    def size(self) -> int | None:
        """The total that the batches' sizes add up to; None for records from Python."""
        sizes = [file.size for file in self.files]
        return None if None in sizes else sum(filter(None, sizes))

    def batches(self) -> Iterator[Batch]:
        if self.problems:
            yield ReadyBatch(list(self.problems))
        for file in self._files:
            yield from _text_batches(file)

    def _add(self, source: Source, found: Recognised, options: ReadOptions, sized: bool) -> None:
        if found.format.instead:
            raise WorkbenchError(
                f"{source.name} holds no traces: {found.format.instead(found.sample[0])}"
            )
        info = FileInfo(source.name, found.format.name, source.size if sized else None)
        context = Context(source.stem, options.model_copy(update={"remembered": []}))
        del found.sample[1:]
        self._files.append(_File(source, info, found, context))


def read(source: Any, options: ReadOptions | None = None) -> Reading:
    """Recognise paths, globs, folders, open files or "-"; a DataFrame; or an iterable of dicts.

    A file that cannot be read is an error where there is no other, and else a problem.
    """
    options = options or ReadOptions()
    if options.format:
        format_named(options.format)
    if hasattr(source, "to_dict") and hasattr(source, "columns"):
        return _read_records("dataframe", _frame_rows(source), options)
    if isinstance(source, Mapping) or hasattr(source, "model_dump") or is_location(source):
        source = [source]
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise WorkbenchError(
            f"Cannot import a {type(source).__name__}.", "Give a path, a DataFrame or dicts."
        )
    items = iter(source)
    leading = list(islice(items, 1))
    if leading and is_location(leading[0]):
        return _read_files([*leading, *items], options)
    return _read_records("records", chain(leading, items), options)


def _frame_rows(frame: Any) -> Iterator[dict[Any, Any]]:
    named = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(level=named) if named else frame
    if not frame.columns.is_unique:
        raise WorkbenchError("The DataFrame has two columns with the same name.", "Rename one.")
    for start in range(0, len(frame), SAMPLE_RECORDS):
        yield from frame.iloc[start : start + SAMPLE_RECORDS].to_dict("records")


def _read_records(name: str, records: Iterable[Any], options: ReadOptions) -> Reading:
    pieces = (piece_of(number, record) for number, record in enumerate(records, 1))
    leading = list(islice(pieces, SAMPLE_RECORDS))
    sample = sample_of(f"The {name} source", leading)
    found = Recognised(choose_format(name, sample, options), sample, lambda: chain(leading, pieces))
    reading = Reading()
    reading._add(Source(name, b""), found, options, sized=False)
    return reading


def _read_files(locations: list[Any], options: ReadOptions) -> Reading:
    reading, sources = Reading(), dict[object, Source]()
    failures: list[tuple[str, WorkbenchError]] = []
    for location in locations:
        try:
            for source in find_sources(location):
                on_disk = not isinstance(source.content, bytes)
                sources.setdefault(source.content.resolve() if on_disk else id(source), source)  # type: ignore[union-attr]
        except (WorkbenchError, OSError) as error:
            failures.append((str(location), _unreadable(str(location), error)))
    for source in sources.values():
        try:
            reading._add(source, recognise(source, options), options, sized=True)
        except (WorkbenchError, OSError) as error:
            if not source.optional:
                failures.append((source.name, _unreadable(source.name, error)))
    if not reading.files and len(failures) == 1:
        raise failures[0][1]
    if not reading.files:
        causes = " ".join(error.message for _, error in failures[:5])
        raise WorkbenchError(f"None of the files holds traces in a known format. {causes}".strip())
    reading.problems = [Problem(name, None, None, str(error)) for name, error in failures]
    return reading


def _unreadable(name: str, error: WorkbenchError | OSError) -> WorkbenchError:
    if isinstance(error, WorkbenchError):
        return error
    return WorkbenchError(f"Cannot read {name}: {error.strerror or 'it is damaged'}.")


def _groups(file: _File) -> Iterator[tuple[list[Piece], int] | Problem]:
    """A few megabytes of pieces at a time, with the stored bytes that they account for."""
    source, counted = file.source, 0
    group: list[Piece] = []
    length, stopped = 0, None
    try:
        for piece in file.recognised.pieces():
            group.append(piece)
            length += len(piece.raw) + 200 if isinstance(piece.raw, bytes) else 200
            if length >= limits.BATCH_BYTES * 0.7:
                yield group, max(source.position - counted, 0)
                group, length, counted = [], 0, max(source.position, counted)
    except (WorkbenchError, OSError) as error:
        if file.info.size is None:
            raise
        stopped = str(_unreadable(source.name, error))
    yield group, max((file.info.size or 0) - counted, 0)
    if stopped or source.damaged:
        cause = stopped or "the compressed file is cut off or damaged; its start was read"
        yield Problem(source.name, None, None, cause)


def _text_batches(file: _File) -> Iterator[Batch]:
    found = file.recognised.format
    if found.run:
        try:
            yield ReadyBatch([found.run(file.recognised.sample[0], file.context)])
        except WRONG_SHAPE:
            pass  # noqa: SIM105 - the records themselves say what is wrong with them
    for group in _groups(file):
        if isinstance(group, Problem):
            yield ReadyBatch([group])
        else:
            yield TextBatch(file.info.name, found.name, file.context, *group)
