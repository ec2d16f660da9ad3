"""From what the user pointed at to batches of records."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, Literal

from workbench.core.errors import WorkbenchError
from workbench.core.parallel import Apply
from workbench.core.readers import limits
from workbench.core.readers.batches import RangeBatch, ReadyBatch, TextBatch
from workbench.core.readers.format import Context
from workbench.core.readers.pieces import Piece, piece_of
from workbench.core.readers.recognition import (
    SAMPLE_RECORDS,
    Recognised,
    choose_format,
    recognise,
    sample_of,
)
from workbench.core.readers.records import (
    Batch,
    FileInfo,
    Problem,
    ReadOptions,
    SavedMapping,
)
from workbench.core.readers.registry import format_named
from workbench.core.readers.sources import Source, find_sources, is_location
from workbench.core.readers.tables.layout import columns_of, other_reading, plan, remembered_for
from workbench.core.readers.tables.names import field_named
from workbench.core.readers.tables.rows import CHAT, TABLE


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

    def digest(self) -> bytes | None:
        """A hash of the files and of how they are read; None unless all are on this machine."""
        whole = hashlib.sha256()
        for file in self._files:
            if file.info.size is None or (content := file.source.digest()) is None:
                return None
            whole.update(repr((file.info, file.context.options, content)).encode())
        return None if self.problems else whole.digest()

    def batches(
        self, apply: Apply = map, ranges_for: Literal["pool", "cluster"] | None = None
    ) -> Iterator[Batch]:
        """`apply` finds spans, and sees them unredacted.

        With `ranges_for`, JSON Lines that those workers can reach come as `RangeBatch`es.
        """
        if self.problems:
            yield ReadyBatch(list(self.problems))
        for file in self._files:
            if file.recognised.format.traces:
                yield from _trace_batches(file, ranges_for)
        if of_spans := [file for file in self._files if not file.recognised.format.traces]:
            yield from _span_batches(of_spans, apply)

    def _add(
        self, source: Source, parts: list[Recognised], options: ReadOptions, size: int | None
    ) -> None:
        """Sheets that hold no table of traces, such as notes, are left out."""
        files, failures = [], []
        for part in parts:
            try:
                files.append(self._plan(source, part, options, size))
            except WorkbenchError as error:
                failures.append(error)
        if not files:
            raise failures[0]
        for position, file in enumerate(files if len(files) > 1 else []):
            file.info.name += f" [{file.recognised.sheet}]"
            file.info.size = 0 if position else size
            file.context = replace(file.context, sheet=file.recognised.sheet)
        self._files += files

    def _plan(
        self, source: Source, found: Recognised, options: ReadOptions, size: int | None
    ) -> _File:
        if found.format.instead:
            raise WorkbenchError(
                f"{source.name} holds no traces: {found.format.instead(found.sample[0])}"
            )
        info, layout = FileInfo(source.name, found.format.name, size), None
        if found.format in (CHAT, TABLE):
            info.columns = columns_of(found.sample)
            saved = remembered_for(found.sample, options.remembered) or SavedMapping(columns=[])
            settled = SavedMapping(
                columns=info.columns,
                mapping=_amended(saved.mapping, options.mapping),
                pass_at=saved.pass_at if options.pass_at is None else options.pass_at,
            )
            layout = plan(source.name, found.sample, settled.mapping, settled.pass_at)
            info.mapping, info.pass_at = layout.mapping, layout.pass_at
            info.notice = None if settled.mapping else other_reading(layout)
            if (options.mapping or options.pass_at is not None) and settled not in self.to_remember:
                self.to_remember.append(settled)
        context = Context(source.stem, options.model_copy(update={"remembered": []}), layout)
        # Only a format's `run` needs a record, and a folder may hold thousands of files.
        return _File(
            source, info, replace(found, sample=found.sample[: bool(found.format.run)]), context
        )


def _amended(saved: dict[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """A remembered mapping, but for the fields and columns that are mapped anew."""
    fields = set(map(field_named, given))
    return {
        key: path
        for key, path in saved.items()
        if field_named(key) not in fields and not (path and path in given.values())
    } | dict(given)


def read(source: Any, options: ReadOptions | None = None) -> Reading:
    """Recognise paths, globs, folders, open files or "-"; a DataFrame; or an iterable of dicts.

    A file that cannot be read is an error where there is no other, and else a problem.
    """
    options = options or ReadOptions()
    if options.format:
        format_named(options.format)
    if options.pass_at is not None and not math.isfinite(options.pass_at):
        raise WorkbenchError("The pass mark is not a number.", "Try --pass-at 0.5.")
    if hasattr(source, "to_dict") and hasattr(source, "columns"):
        return _read_records("dataframe", _frame_rows(source), options, flat=True)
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


def _read_records(
    name: str, records: Iterable[Any], options: ReadOptions, *, flat: bool = False
) -> Reading:
    pieces = (piece_of(number, record) for number, record in enumerate(records, 1))
    leading = list(islice(pieces, SAMPLE_RECORDS))
    sample = sample_of(f"The {name} source", leading)
    found = Recognised(
        choose_format(sample, options, flat=flat), sample, lambda: chain(leading, pieces)
    )
    reading = Reading()
    reading._add(Source(name, b""), [found], options, None)
    return reading


def _read_files(locations: list[Any], options: ReadOptions) -> Reading:
    reading, sources = Reading(), dict[object, Source]()
    failures: list[tuple[str, WorkbenchError]] = []
    for location in locations:
        try:
            for source in find_sources(location):
                sources.setdefault(source.identity, source)
        except (WorkbenchError, OSError) as error:
            failures.append((str(location), _unreadable(str(location), error)))
    for source in sources.values():
        try:
            reading._add(source, recognise(source, options), options, source.size)
        except (WorkbenchError, OSError) as error:
            if not source.optional:
                failures.append((source.name, _unreadable(source.name, error)))
    if not reading.files and len(failures) == 1:
        raise failures[0][1]
    if not reading.files:
        causes = " ".join(error.message for _, error in failures[:5])
        raise WorkbenchError(f"None of the files holds traces in a known format. {causes}".strip())
    reading.problems = [_problem(name, error) for name, error in failures]
    return reading


def _problem(name: str, error: WorkbenchError) -> Problem:
    return Problem(name, None, None, str(error).replace(f"{name} ", "the file ", 1))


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
        stopped = _problem(source.name, _unreadable(source.name, error))
    yield group, max((file.info.size or 0) - counted, 0)
    if stopped or source.damaged:
        cause = "the compressed file is cut off or damaged; its start was read"
        yield stopped or Problem(source.name, None, None, cause)


def _text_batches(file: _File) -> Iterator[TextBatch | ReadyBatch]:
    for group in _groups(file):
        if isinstance(group, Problem):
            yield ReadyBatch([group])
        else:
            yield TextBatch(file.info.name, file.recognised.format.name, file.context, *group)


def _trace_batches(file: _File, ranges_for: str | None) -> Iterator[Batch]:
    found, size = file.recognised.format, file.info.size or 0
    if found.run:
        yield ReadyBatch([found.run(file.recognised.sample[0], file.context)])
    in_ranges = ranges_for and file.recognised.by_line
    if in_ranges and (shared := file.source.shared(across_machines=ranges_for == "cluster")):
        for start in range(0, size, limits.BATCH_BYTES):
            length = min(limits.BATCH_BYTES, size - start)
            yield RangeBatch(shared, found.name, file.context, start, length)
    else:
        yield from _text_batches(file)


def _span_batches(files: list[_File], apply: Apply) -> Iterator[Batch]:
    from workbench.core.readers.spans.grouping import span_batches

    stretches = ((n, batch) for n, file in enumerate(files) for batch in _text_batches(file))
    return span_batches(stretches, files[0].context.options.run, apply)
