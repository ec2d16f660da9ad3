"""Gathers each trace's spans, which may be spread over lines and files.

Spans wait compressed in memory: they are not redacted yet, so they may not wait on disk.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson
import zstandard

from workbench.core.models import RunInfo
from workbench.core.readers import limits
from workbench.core.readers.format import WRONG_SHAPE, explain
from workbench.core.readers.records import BadRecordError, Json, Problem, Record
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


class SpanGroups:
    """Deals traces into batches in the order in which they first appear."""

    def __init__(self, run: str | None) -> None:
        self._batches = [SpanBatch(run)]
        self._batch_of: dict[str, int] = {}
        self._pending: dict[int, list[bytes]] = {}

    def add(self, trace_id: str, span: Json, file: str, line: int | None) -> None:
        if trace_id not in self._batch_of and self._batches[-1].length > limits.BATCH_BYTES:
            self._batches.append(SpanBatch(self._batches[-1].run))
        index = self._batch_of.setdefault(trace_id, len(self._batches) - 1)
        text = orjson.dumps([trace_id, file, line, span])
        self._batches[index].length += len(text)
        # orjson's result keeps its spare capacity; a copy does not.
        self._pending.setdefault(index, []).append(bytes(memoryview(text)))

    def compress(self) -> None:
        for index, texts in self._pending.items():
            frame = zstandard.compress(b"\n".join(texts), 1)
            self._batches[index].frames.append(bytes(memoryview(frame)))
        self._pending = {}

    def batches(self, size: int) -> Iterator[SpanBatch]:
        """The batches, with `size` stored bytes shared out among them."""
        self.compress()
        while self._batches:
            batch = self._batches.pop(0)
            batch.size = size // (len(self._batches) + 1)
            size -= batch.size
            if batch.frames or batch.size:
                yield batch
