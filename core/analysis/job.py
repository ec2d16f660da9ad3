"""One analysis: choosing what to ask, asking it, and recording the answers as one edit."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from workbench.core.analysis.accounts import Analysis, Plan
from workbench.core.analysis.answers import Answers, Question, question
from workbench.core.analysis.prompts import DESCRIBE, NAME, Prompt, failure_text, family_text
from workbench.core.curation import family_edits, log
from workbench.core.curation.signing import current_contrast, refresh_signatures, sibling_keys
from workbench.core.errors import WorkbenchError
from workbench.core.llm.blocking import run_blocking
from workbench.core.llm.endpoint import Endpoint, Usage
from workbench.core.models import Label
from workbench.core.progress import Progress
from workbench.core.redaction import Redactor
from workbench.core.store import Database, Store, column, records, traces
from workbench.core.store.bulk import insert

_BATCH = 2_000
_CHARACTERS_PER_TOKEN = 4

# Families take turns, so that a limit or an interruption leaves some of each described.
_FAILURES = """
    SELECT key, trace_id, note, findings, reason,
        coalesce(type, component, severity, summary) IS NOT NULL AS labelled,
        labelled AND labelled_by_model IS NULL AS by_person
    FROM failure_rows
    LEFT JOIN (SELECT key, list(message ORDER BY rule) AS findings FROM rule_matches GROUP BY key)
        USING (key)
    LEFT JOIN (SELECT key, reason FROM current_reviews) USING (key)
    ORDER BY row_number() OVER (PARTITION BY family_id, labelled ORDER BY key), key
"""
_SAMPLES = """
    SELECT family_id, min_by({'key': key, 'account': coalesce(description, title)}, key, 12) AS some
    FROM family_rows JOIN failure_rows USING (family_id) JOIN signatures USING (key)
    WHERE state != 'dismissed' AND (named_by = 'signature' OR named_by = 'model' AND ?)
    GROUP BY family_id ORDER BY family_id
"""


def choose_failures(
    db: Database, reanalyze: bool, overwrite_manual: bool, limit: int | None
) -> tuple[list[dict[str, Any]], int, int]:
    """The failures to describe, and how many of people's labels that keeps and replaces."""
    if limit is not None and limit < 1:
        raise WorkbenchError("The limit must be at least 1.")
    failures = records(db, _FAILURES)
    chosen = [
        row
        for row in failures
        if (overwrite_manual if row["by_person"] else reanalyze or not row["labelled"])
    ][:limit]
    kept = 0 if overwrite_manual else sum(row["by_person"] for row in failures)
    return chosen, kept, sum(row["by_person"] for row in chosen)


class Job:
    """Nothing is sent until `run`."""

    def __init__(
        self,
        store: Store,
        redactor: Redactor,
        endpoint: Endpoint,
        *,
        reanalyze: bool,
        overwrite_manual: bool,
        limit: int | None,
        cache: bool,
    ) -> None:
        self._store, self._redactor, self._endpoint = store, redactor, endpoint
        self._answers = Answers(store, redactor, use_cache=cache)
        refresh_signatures(store)
        with store.read() as db:
            self._seen = log.latest(db)
            chosen, self._kept, self._replaces = choose_failures(
                db, reanalyze, overwrite_manual, limit
            )
            self._samples = records(db, _SAMPLES, [reanalyze])
        self._failures = list(self._about_failures(chosen))

    def plan(self) -> Plan:
        descriptions = self._answers.missing(self._failures)
        families = self._about_families(planning=True)
        calls = [(DESCRIBE, asked) for asked in descriptions]
        calls += [(NAME, asked) for asked in self._answers.missing(families)]
        characters = sum(prompt.length + len(asked.text) for prompt, asked in calls)
        return Plan(
            model=self._endpoint.model,
            base_url=self._endpoint.base_url,
            failures=len(self._failures),
            families=len(families),
            kept=self._kept,
            replaces=self._replaces,
            cached=len(self._failures) + len(families) - len(calls),
            calls=len(calls),
            estimated_input_tokens=characters // _CHARACTERS_PER_TOKEN,
            example=descriptions[0].text if descriptions else None,
        )

    def run(self, author: log.Author, progress: Progress) -> Analysis:
        self._store.require_writable()
        usage = Usage()
        asked = self._ask(DESCRIBE, self._failures, "Describing failures", usage, progress)
        families = self._about_families(planning=False)
        asked += self._ask(NAME, families, "Naming families", usage, progress)
        known, errors, stopped = self._answers.known, self._answers.errors, self._answers.stopped
        if stopped and not usage.calls:
            raise stopped
        labels = {
            q.key: known[q.digest]
            for q in self._failures
            if q.digest in known and q.key is not None
        }
        names = {q.subject: known[q.digest]["name"] for q in families if q.digest in known}
        with self._store.write() as db:
            described, named, edit_id = self._record(db, author, labels, names)
        everything = [*self._failures, *families]
        failed = {q.subject: errors[q.digest] for q in everything if q.digest in errors}
        answered = len(labels) + len(names)
        return Analysis(
            model=self._endpoint.model,
            described=described,
            named=named,
            kept=self._kept,
            cached=answered - sum(q.digest in known for q in asked),
            failed=len(failed),
            remaining=len(everything) - answered - len(failed),
            calls=usage.calls,
            retries=usage.retries,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=self._endpoint.cost(usage),
            errors=failed,
            stopped=str(stopped) if stopped else None,
            edit_id=edit_id,
        )

    def _ask(
        self, prompt: Prompt, every: list[Question], stage: str, usage: Usage, progress: Progress
    ) -> list[Question]:
        from workbench.core.llm.client import ModelClient

        missing = self._answers.missing(every)

        async def fetch() -> None:
            async with ModelClient(self._endpoint) as model:
                model.usage = usage
                progress(stage, 0, len(missing))
                await self._answers.fetch(
                    model, prompt, missing, lambda done: progress(stage, done, len(missing))
                )

        if missing and not self._answers.stopped:
            run_blocking(fetch())
        return missing

    def _about_failures(self, chosen: list[dict[str, Any]]) -> Iterator[Question]:
        version, contrast = DESCRIBE.version(self._endpoint), current_contrast(self._store)
        for start in range(0, len(chosen), _BATCH):
            rows = {row["key"]: row for row in chosen[start : start + _BATCH]}
            with self._store.read() as db:
                siblings = sibling_keys(db, list(rows))
                bodies = traces.fetch(db, {*rows, *(k for ks in siblings.values() for k in ks)})
            # Redaction rules may have been added since the import.
            loaded = traces.parse(
                (*row[:-1], self._redactor.redact_json(row[-1].encode()).decode()) for row in bodies
            )
            for key, row in rows.items():
                if trace := loaded.get(key):
                    passing = [loaded[sibling] for sibling in siblings.get(key, ())]
                    said = [f"Analyst: {text}" for text in (row["note"], row["reason"]) if text]
                    remarks = self._redactor.redact([*said, *(row["findings"] or ())])
                    text = failure_text(trace, remarks, contrast.differences(trace, passing))
                    yield question(row["trace_id"], key, text, version)

    def _about_families(self, *, planning: bool) -> list[Question]:
        version, known = NAME.version(self._endpoint), self._answers.known
        fresh = {
            q.key: known[q.digest]["summary"] if q.digest in known else f"To come: {q.digest}"
            for q in self._failures
            if planning or q.digest in known
        }
        questions = []
        for row in self._samples:
            accounts = [fresh.get(member["key"], member["account"]) for member in row["some"]]
            text = family_text(self._redactor.redact(accounts))
            questions.append(question(row["family_id"], None, text, version))
        return questions

    def _record(
        self,
        db: Database,
        author: log.Author,
        labels: Mapping[int, dict[str, Any]],
        names: Mapping[str, str],
    ) -> tuple[int, int, int | None]:
        """What a person has decided since the calls began stands, whatever the options say."""
        model = self._endpoint.model
        keys = [key for key in _open_to_labels(db, self._seen) if key in labels]
        renamed = _distinct_names(db, names)
        if not keys and not renamed:
            return 0, 0, None
        edit_id = log.record(
            db, log.Author(author.name), "analyze", members=keys, families=list(renamed)
        )
        if keys:
            columns = {name: [labels[key][name] for key in keys] for name in Label.model_fields}
            rows = columns | {"key": pa.array(keys, pa.int64())}
            insert(db, "labels", rows, edit_id=edit_id, by_model=model)
        if renamed:
            family_edits.name_families(db, edit_id, renamed, by_model=model)
        return len(keys), len(renamed), edit_id


def _open_to_labels(db: Database, seen: int) -> list[int]:
    query = """
        SELECT key FROM failure_rows WHERE key NOT IN (
            SELECT key FROM current_labels WHERE by_model IS NULL
                AND key IN (SELECT unnest(members) FROM edits WHERE edit_id > ?)
        )
    """
    return column(db, query, [seen])


def _distinct_names(db: Database, names: Mapping[str, str]) -> dict[str, str]:
    """Families are looked up by name, so one that is in use gets the family's id added."""
    families = db.execute("SELECT family_id, name, named_by FROM family_rows").fetchall()
    free = sorted(id_ for id_, _, named_by in families if id_ in names and named_by != "person")
    taken = {name for id_, name, _ in families if id_ not in free}
    distinct = {}
    for family_id in free:
        name = " ".join(names[family_id].split())
        distinct[family_id] = f"{name} ({family_id})" if name in taken else name
        taken.add(distinct[family_id])
    return distinct
