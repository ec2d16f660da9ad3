"""Gathers each trace's spans, which may be spread over lines and files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import orjson
import zstandard

from workbench.core.models import RunInfo
from workbench.core.parallel import Apply, collector_paused
from workbench.core.readers import limits
from workbench.core.readers.batches import ReadyBatch, TextBatch, spans_in
from workbench.core.readers.format import WRONG_SHAPE, explain
from workbench.core.readers.records import BadRecordError, Batch, Json, Problem, Record
from workbench.core.readers.registry import format_named
from workbench.core.readers.scores import with_threshold
from workbench.core.readers.spans.assembly import assemble
from workbench.core.readers.spans.conventions import interpret
from workbench.core.readers.spans.spool import spool

Stretch = tuple[int, TextBatch | ReadyBatch]
"""A batch comes with the position of its file, since two uploads may have one name."""


def span_batches(stretches: Iterable[Stretch], run: str | None, apply: Apply) -> Iterator[Batch]:
    """Finding the spans counts for a quarter of the progress, and assembling them for the rest."""
    with spool() as waiting:
        size = 0
        for found in apply(_find_spans, stretches):
            waiting.add(found.parts)
            size += found.size - found.size // 4
            yield ReadyBatch(found.problems, found.size // 4)
        batch, held, left = SpanBatch(run), 0, waiting.length
        for length, parts in waiting.traces():
            batch.traces.append(parts)
            if (held := held + length) > limits.BATCH_BYTES:
                batch.size = size * held // left
                size, left = size - batch.size, left - held
                yield batch
                batch, held = SpanBatch(run), 0
        batch.size = size
        yield batch


@dataclass
class _Found:
    """The spans in one stretch of a file, packed into a part for each trace."""

    size: int
    problems: list[Problem | RunInfo] = field(default_factory=list)
    parts: list[tuple[str, int, bytes]] = field(default_factory=list)


@collector_paused()
def _find_spans(stretch: Stretch) -> _Found:
    position, batch = stretch
    if isinstance(batch, ReadyBatch):
        return _Found(batch.size, batch.ready)
    result, traces = _Found(batch.size), defaultdict(list)
    for line, found in spans_in(batch.pieces, format_named(batch.format)):
        if isinstance(found, BadRecordError):
            result.problems.append(Problem(batch.file, line, found.field, found.cause))
            continue
        trace_id, span = found
        if span.get("kind") == "score":
            judged = with_threshold(span["evaluation"], batch.context.options.pass_at)
            span = span | {"evaluation": judged}
        traces[trace_id].append((line, span))
    packer = zstandard.ZstdCompressor(1)
    for trace_id, spans in traces.items():
        text = orjson.dumps([trace_id, position, batch.file, spans])
        result.parts.append((trace_id, len(text), packer.compress(text)))
    return result


@dataclass
class SpanBatch:
    """Some traces, each with all of its parts."""

    run: str | None
    size: int = 0
    traces: list[list[bytes]] = field(default_factory=list)

    def items(self) -> Iterator[Record | Problem | RunInfo]:
        unpacker = zstandard.ZstdDecompressor()
        for parts in self.traces:
            yield from self._trace(map(unpacker.decompress, parts))

    def _trace(self, parts: Iterable[bytes]) -> Iterator[Record | Problem]:
        spans, start = [], None
        turns: Counter[object] = Counter()
        for trace_id, position, file, listed in map(orjson.loads, parts):
            for line, span in listed:
                try:
                    spans.append(interpret(_placed(span, position, turns)))
                    start = start or (trace_id, file, line)
                except (BadRecordError, *WRONG_SHAPE) as error:
                    yield Problem(file, line, "attributes", explain(error).cause)
        if start:
            trace_id, file, line = start
            try:
                trace = assemble(trace_id, spans)
            except (BadRecordError, *WRONG_SHAPE) as error:
                yield Problem(file, line, "spans", explain(error).cause)
            else:
                yield Record(trace | ({"run": self.run} if self.run else {}), file, line)


def _placed(span: Json, file: int, turns: Counter[object]) -> Json:
    """Add what one record cannot know: its place in a conversation."""
    if span.get("kind") == "message":
        turns[file] += 1
        span["order"] = turns[file]
    if "span_id" in span:
        return span
    moment = f"{span.get('parent', 'turn')} {span.get('start', '')}"
    turns[file, moment] += 1
    return {"span_id": f"{moment} n{turns[file, moment]}", "order": turns[file, moment]} | span
