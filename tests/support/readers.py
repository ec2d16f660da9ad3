"""Reads a source to the end, as an import would."""

import json
import pickle
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from workbench.core.models import RunInfo, Trace
from workbench.core.readers import Problem, ReadOptions, Record
from workbench.core.readers.reading import Reading, read

PRODUCED = Path(__file__).parents[1] / "readers" / "produced"


@dataclass
class Loaded:
    reading: Reading
    records: list
    problems: list
    runs: list

    @property
    def traces(self):
        return [Trace.model_validate(record.data) for record in self.records]

    @property
    def trace(self):
        (only,) = self.traces
        return only

    @property
    def data(self):
        return [record.data for record in self.records]

    @property
    def statuses(self):
        return Counter(trace.status for trace in self.traces)

    @property
    def file(self):
        return self.reading.files[0]


def load(source, **options):
    reading = read(source, ReadOptions(**options))
    batches = [pickle.loads(pickle.dumps(batch)) for batch in reading.batches()]
    assert sum(batch.size for batch in batches) == (reading.size or 0)
    items = [item for batch in batches for item in batch.items()]
    kinds = (Record, Problem, RunInfo)
    return Loaded(reading, *([i for i in items if isinstance(i, kind)] for kind in kinds))


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def outline(trace):
    """Each event as its role or type, with its gist."""
    return [
        (
            getattr(event, "role", event.type),
            getattr(event, "content", None)
            or getattr(event, "error", None)
            or getattr(event, "tool", None),
        )
        for event in trace.events
    ]
