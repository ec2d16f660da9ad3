"""What an import would store."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from workbench.api.imports import ImportMethods
from workbench.core.detect import evidence_in
from workbench.core.models import RunInfo, Trace
from workbench.core.readers import FileInfo, Problem, ReadOptions
from workbench.core.redaction import Finding, stand_ins
from workbench.views.transcript import Transcript

_RECORDS_READ = 200


@dataclass
class ImportPreview:
    """The start of an import, redacted as it would be stored."""

    files: list[FileInfo]
    traces: list[Transcript]
    redactions: list[list[Finding]]
    """For each trace, the stand-ins in it."""
    problems: list[Problem]
    is_whole: bool
    """Whether these are all of the records."""

    @property
    def statuses(self) -> Counter[str]:
        return Counter(transcript.trace.status for transcript in self.traces)


class PreviewMethods(ImportMethods):
    def preview_import(
        self,
        source: Any,
        *,
        format: str | None = None,
        run: str | None = None,
        mapping: Mapping[str, str] | None = None,
        pass_at: float | None = None,
    ) -> ImportPreview:
        """What `ingest` recognises, and its first 200 records. Nothing is written."""
        from workbench.core.ingest.prepare import prepare
        from workbench.core.readers.reading import read

        options = self.read_options(format=format, run=run, mapping=mapping, pass_at=pass_at)
        reading, redactor = read(source, options), self.redactor()
        everything = (item for batch in reading.batches() for item in batch.items())
        items = (item for item in everything if not isinstance(item, RunInfo))
        prepared = prepare(islice(items, _RECORDS_READ), redactor)
        transcripts = []
        for row in prepared.rows.select(["source_id", "run", "body"]).to_pylist():
            trace = Trace.model_validate_json(row["body"])
            trace.run = row["run"]
            evidence = evidence_in(trace)
            review = "unreviewed" if evidence else None
            transcripts.append(Transcript(row["source_id"], trace, evidence, review))
        return ImportPreview(
            files=[replace(file, name=redactor.redact_text(file.name)) for file in reading.files],
            traces=transcripts,
            redactions=[stand_ins(transcript.to_dict()) for transcript in transcripts],
            problems=prepared.problems,
            is_whole=next(items, None) is None,
        )

    def columns_in(self, file: Any) -> list[str]:
        """The columns of a table, or the keys of JSON records, that a mapping can name."""
        from workbench.core.readers.recognition import recognise
        from workbench.core.readers.sources import find_sources
        from workbench.core.readers.tables.layout import columns_of

        parts = (part for source in find_sources(file) for part in recognise(source, ReadOptions()))
        return columns_of([record for part in parts for record in part.sample])
