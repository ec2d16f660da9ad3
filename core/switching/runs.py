"""evalkeep's runs, with the verdicts that it recorded, and its choices of baseline."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from workbench.core.curation import log
from workbench.core.curation.log import Author
from workbench.core.errors import WorkbenchError
from workbench.core.ingest.runs import append_trials, start_run
from workbench.core.models import RunInfo
from workbench.core.readers.records import Record
from workbench.core.runs import catalog
from workbench.core.store import Database, column, scalar
from workbench.core.suite.conversation import events_of
from workbench.core.suite.judging import evaluation, judge, last_words
from workbench.core.suite.model import RegressionTest, Turn
from workbench.core.switching.ids import wordless
from workbench.core.switching.suite import Converted
from workbench.core.switching.transfer import Transfer
from workbench.core.wording import STATUS_OF, counted

_KIND = "evalkeep_baseline"


def bring_runs(transfer: Transfer, tests: Mapping[str, Converted]) -> None:
    """Each run is stored in one transaction, so it is whole or absent."""
    runs = list(transfer.source.rows("SELECT * FROM evaluation_runs ORDER BY started_at"))
    transfer.result.found["runs"] = len(runs)
    results = defaultdict(list)
    for row in transfer.source.rows("SELECT * FROM test_results ORDER BY test_id, repetition"):
        results[row["run_id"]].append(row)
    numbers: Counter[str] = Counter()
    for done, run in enumerate(runs):
        transfer.progress("Bringing runs", done, len(runs))
        numbers[run["target_id"]] += 1
        name = f"{run['target_id']}-{numbers[run['target_id']]}"
        with transfer.store.read() as db:
            if run["run_id"] in _brought(db):
                continue
        try:
            _store_run(transfer, name, run, results[run["run_id"]], tests)
        except (ValueError, LookupError):
            transfer.problem(f"Run {run['run_id']} was left out: its record is damaged.")


def _store_run(
    transfer: Transfer,
    name: str,
    run: sqlite3.Row,
    results: list[sqlite3.Row],
    tests: Mapping[str, Converted],
) -> None:
    started = datetime.fromisoformat(run["started_at"])
    played = {row["test_id"]: tests.get(row["test_id"]) for row in results}
    known = {test_id: each.test for test_id, each in played.items() if each}
    edited = {n for n, each in played.items() if each and (each.edited_at or started) > started}
    trials = [
        Record(_trial(run, row, known.get(row["test_id"]), row["test_id"] in edited), name, None)
        for row in results
    ]
    cases = {trial.data["case_id"]: "unknown" for trial in trials}
    with transfer.store.write() as db:
        if run["run_id"] in _brought(db):
            return
        query = "SELECT test_id, approved_family_id, approved_family FROM test_rows"
        setup = {
            "evalkeep_run": run["run_id"],
            "runner": run["runner"],
            "repetitions": run["repetitions"],
            "tests": cases | {test.test_id: test.hash for test in known.values()},
            "families": {
                test_id: {"family_id": family_id, "name": family}
                for test_id, family_id, family in db.execute(query).fetchall()
                if family_id and test_id in cases
            },
        }
        info = RunInfo(
            name=name,
            target=run["target_id"],
            setup=setup,
            planned_cases=list(cases),
            finished=run["status"] == "completed",
            started_at=started,
        )
        run_id = start_run(transfer.store, info, transfer.redactor, transfer.author.name)
        # A promotion counts only for a run that is older than it.
        db.execute("UPDATE runs SET created_at = started_at WHERE run_id = ?", [run_id])
        stored = (
            append_trials(transfer.store, run_id, trials, transfer.redactor) if trials else None
        )
    transfer.result.runs += 1
    for problem in stored.problems if stored else ():
        transfer.problem(f"A trial of run {name} was left out: {problem.cause}.")
    if edited:
        transfer.result.notices.append(
            f"{counted(len(edited), 'test')} of run {name} may have been edited since it ran."
            " Run the target again before you rely on a comparison with it."
        )


def _trial(
    run: sqlite3.Row, row: sqlite3.Row, test: RegressionTest | None, is_edited: bool
) -> dict[str, Any]:
    case_id = test.test_id if test else wordless(row["test_id"])
    acts = _acts(row["observation"])
    outcome: dict[str, Any] = {"status": STATUS_OF[row["outcome"]]}
    if row["outcome"] == "error":
        outcome["error"] = row["error"] or row["error_kind"]
    elif row["outcome"] == "fail":
        outcome["evaluations"] = _faults(row, None if is_edited else test, acts)
    events = events_of([*(test.messages if test else ()), *acts])
    return {
        "trace_id": f"{case_id}-trial-{row['repetition']}",
        "case_id": case_id,
        "trial": row["repetition"],
        # evalkeep records no tool's answer.
        "events": [e.model_dump(exclude_none=True) for e in events if e.type != "tool_result"],
        "output": {"text": last_words(acts)} if acts else None,
        "outcome": outcome,
        "metrics": {"latency_ms": row["latency_ms"]},
        "metadata": {
            "recorded_at": run["started_at"],
            "source": "evalkeep",
            "agent": run["target_id"],
        },
    }


def _acts(observation: str | None) -> list[Turn]:
    """An answer is JSON with `text` and `toolCalls`, or else plain text."""
    try:
        answer = json.loads(observation or "")
        calls = [
            Turn(role="tool", tool=call["tool"], arguments=call.get("arguments") or {})
            for call in answer.get("toolCalls") or ()
        ]
        text = str(answer.get("text") or "") if "toolCalls" in answer else str(answer["text"])
    except (ValueError, LookupError, TypeError, AttributeError):
        calls, text = [], observation or ""
    return calls + [Turn(role="assistant", content=text)] * bool(text)


def _faults(row: sqlite3.Row, test: RegressionTest | None, acts: list[Turn]) -> list[Any]:
    """The expectations that the answer breaks. evalkeep's own account quotes JavaScript."""
    judged = [evaluation(each, judge(each, acts)) for each in (test.expectations if test else ())]
    broken = [each.model_dump(exclude_none=True) for each in judged if each.passed is False]
    reasons = json.loads(row["failed_assertions"])
    return broken or [{"name": "assertion", "passed": False, "reason": text} for text in reasons]


def _brought(db: Database) -> dict[str, str]:
    """Our id for each of evalkeep's runs."""
    query = "SELECT setup ->> 'evalkeep_run' AS theirs, run_id FROM runs WHERE theirs IS NOT NULL"
    return dict(db.execute(query).fetchall())


def bring_baselines(transfer: Transfer) -> None:
    """Every promotion in order, unless a baseline has been chosen here."""
    rows = list(transfer.source.rows("SELECT * FROM baseline_promotions ORDER BY promoted_at"))
    transfer.result.found["baselines"] = len(rows)
    with transfer.store.write() as db:
        seen = set(column(db, "SELECT subjects[1] FROM edits WHERE kind = ?", [_KIND]))
        new = [row for row in rows if row["promotion_id"] not in seen]
        query = "SELECT count(*) FROM edits SEMI JOIN active_edits USING (edit_id) WHERE kind = ?"
        if new and scalar(db, query, ["promote_to_baseline"]) and catalog.baseline(db):
            transfer.result.notices.append("Kept the baseline chosen here over evalkeep's.")
            return
        runs = _brought(db)
        for row in new:
            with transfer.bringing(f"The promotion of run {row['run_id']}"):
                if row["run_id"] not in runs:
                    raise WorkbenchError("That run is not here.")
                _promote(transfer, db, row, runs[row["run_id"]])


def _promote(transfer: Transfer, db: Database, row: sqlite3.Row, run_id: str) -> None:
    moment = datetime.fromisoformat(row["promoted_at"])
    author = Author(transfer.redact(row["reviewer"]) or transfer.author.name)
    edit_id = log.record(db, author, _KIND, subjects=[row["promotion_id"]])
    db.execute("UPDATE edits SET made_at = ? WHERE edit_id = ?", [moment, edit_id])
    reason = transfer.redact(row["reason"])
    db.execute("INSERT INTO promotions VALUES (?, ?, ?)", [edit_id, run_id, reason])
    transfer.result.baselines += 1
