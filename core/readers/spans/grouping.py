"""Gathers each trace's spans, which may be spread over lines and files.

Spans wait compressed in memory: they are not redacted yet, so they may not wait on disk.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson
import zstandard

from workbench.core.models import RunInfo
from workbench.core.readers import limits
from workbench.core.readers.batches import ReadyBatch, TextBatch, spans_in
from workbench.core.readers.format import WRONG_SHAPE, explain
from workbench.core.readers.records import BadRecordError, Json, Problem, Record
from workbench.core.readers.registry import format_named
from workbench.core.readers.scores import with_threshold
from workbench.core.readers.spans.assembly import assemble
from workbench.core.readers.spans.conventions import interpret


@dataclass
class SpanBatch:
    """All the spans of some traces."""

    run: str | None
    size: int = 0
    length: int = 0
    frames: list[bytes] = field(default_factory=list)

    def items(self) -> Iterator[Record | Problem | RunInfo]:
        traces: dict[str, tuple[str, int | None, list[Json]]] = {}
        for frame in self.frames:
            for text in zstandard.decompress(frame).split(b"\n"):
                trace_id, file, line, span = orjson.loads(text)
                try:
                    span = interpret(span)
                except (BadRecordError, *WRONG_SHAPE) as error:
                    yield Problem(file, line, "attributes", explain(error).cause)
                else:
                    traces.setdefault(trace_id, (file, line, []))[2].append(span)
        for trace_id, (file, line, spans) in traces.items():
            try:
                trace = assemble(trace_id, spans)
            except (BadRecordError, *WRONG_SHAPE) as error:
                yield Problem(file, line, "spans", explain(error).cause)
            else:
                yield Record(trace | ({"run": self.run} if self.run else {}), file, line)


@dataclass
class FoundSpans:
    """The spans in one stretch of a file: each as JSON, after its trace's id."""

    file: int
    size: int
    problems: list[Problem | RunInfo] = field(default_factory=list)
    spans: list[tuple[str, bytes, bool]] = field(default_factory=list)
    """The flag says that its place depends on the spans before it."""


def find_spans(numbered: tuple[int, TextBatch | ReadyBatch]) -> FoundSpans:
    """A batch comes with the position of its file, since two uploads may have one name."""
    file, batch = numbered
    if isinstance(batch, ReadyBatch):
        return FoundSpans(file, batch.size, batch.ready)
    result = FoundSpans(file, batch.size)
    for line, found in spans_in(batch.pieces, format_named(batch.format)):
        if isinstance(found, BadRecordError):
            result.problems.append(Problem(batch.file, line, found.field, found.cause))
            continue
        trace_id, span = found
        if span.get("kind") == "score":
            judged = with_threshold(span["evaluation"], batch.context.options.pass_at)
            span = span | {"evaluation": judged}
        unplaced = span.get("kind") == "message" or "span_id" not in span
        result.spans.append((trace_id, _dumps([trace_id, batch.file, line, span]), unplaced))
    return result


def _dumps(value: object) -> bytes:
    # orjson's result keeps its spare capacity; a copy does not.
    return bytes(memoryview(orjson.dumps(value)))


class SpanGroups:
    """Deals traces into batches in the order in which they first appear."""

    def __init__(self, run: str | None) -> None:
        self._batches = [SpanBatch(run)]
        self._batch_of: dict[str, int] = {}
        self._turns: Counter[tuple[int | str, ...]] = Counter()

    def add(self, found: FoundSpans) -> None:
        pending: dict[int, list[bytes]] = {}
        for trace_id, text, unplaced in found.spans:
            if trace_id not in self._batch_of and self._batches[-1].length > limits.BATCH_BYTES:
                self._batches.append(SpanBatch(self._batches[-1].run))
            index = self._batch_of.setdefault(trace_id, len(self._batches) - 1)
            self._batches[index].length += len(text)
            pending.setdefault(index, []).append(
                self._placed(text, found.file) if unplaced else text
            )
        for index, texts in pending.items():
            frame = zstandard.compress(b"\n".join(texts), 1)
            self._batches[index].frames.append(bytes(memoryview(frame)))

    def _placed(self, text: bytes, file: int) -> bytes:
        """Add what one record cannot know: its place in a conversation."""
        trace_id, name, line, span = orjson.loads(text)
        if span.get("kind") == "message":
            self._turns[file, trace_id] += 1
            span["order"] = self._turns[file, trace_id]
        if "span_id" not in span:
            moment = f"{span.get('parent', 'turn')} {span.get('start', '')}"
            self._turns[file, trace_id, moment] += 1
            order = self._turns[file, trace_id, moment]
            span = {"span_id": f"{moment} n{order}", "order": order} | span
        return _dumps([trace_id, name, line, span])

    def batches(self, size: int) -> Iterator[SpanBatch]:
        """The batches, with `size` stored bytes shared out among them."""
        while self._batches:
            batch = self._batches.pop(0)
            batch.size = size // (len(self._batches) + 1)
            size -= batch.size
            if batch.frames or batch.size:
                yield batch
