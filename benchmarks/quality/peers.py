"""The same failures, grouped by evalkeep and by BERTopic with their default settings.

Each peer lives in an environment of its own. Run by BERTopic's interpreter, this file reads
sets of texts on standard input and writes their topics.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

Traces = list[dict[str, Any]]


def evalkeep(command: Path, traces: Traces) -> list[str | None]:
    """Each trace's family. A trace that evalkeep skips as a repeat goes with its first copy."""
    with tempfile.TemporaryDirectory() as folder:
        lines = "".join(json.dumps(trace) + "\n" for trace in traces)
        Path(folder, "traces.jsonl").write_text(lines, "utf-8")
        for arguments in (["init"], ["from-traces", "traces.jsonl"]):
            subprocess.run([command, *arguments], cwd=folder, check=True, capture_output=True)
        with closing(sqlite3.connect(Path(folder, ".evalkeep", "database.db"))) as db:
            query = (
                "SELECT trace_id, cluster_id FROM failures JOIN cluster_members USING (failure_id)"
            )
            family = dict(db.execute(query).fetchall())
    first = {_evidence(t): family[t["trace_id"]] for t in traces if t["trace_id"] in family}
    return [family.get(trace["trace_id"], first.get(_evidence(trace))) for trace in traces]


def bertopic(python: Path, sets: list[Traces]) -> list[list[str | None]]:
    """Each trace's topic, from its comment or its evaluator's message."""
    texts = json.dumps([[_evidence(trace) for trace in traces] for traces in sets])
    done = subprocess.run(
        [python, __file__], input=texts, stdout=subprocess.PIPE, text=True, check=True
    )
    topics = json.loads(done.stdout.splitlines()[-1])
    return [[None if topic < 0 else str(topic) for topic in found] for found in topics]


def _evidence(trace: dict[str, Any]) -> str:
    outcome = trace["outcome"]
    return str(outcome.get("feedback", {}).get("comment") or outcome["evaluations"][0]["reason"])


def _topics(sets: list[list[str]]) -> list[list[int]]:
    from bertopic import BERTopic

    found = []
    for texts in sets:
        model = BERTopic()
        model.umap_model.random_state = 0
        found.append([int(topic) for topic in model.fit_transform(texts)[0]])
    return found


if __name__ == "__main__":
    print(json.dumps(_topics(json.load(sys.stdin))))
