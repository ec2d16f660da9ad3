"""Knowing that files are stored already, without parsing them again.

A receipt holds only while every trace that the project had after that import is still as it was.
It is derived data, so a missing or damaged one just means that the files are read.
"""

import hashlib
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import orjson

from workbench.core.errors import WorkbenchError
from workbench.core.files import write_file
from workbench.core.ingest.writer import IngestResult
from workbench.core.readers.reading import Reading
from workbench.core.redaction import Redactor
from workbench.core.store import Database, Store, column, scalar

_WORTH_IT_BYTES = 4_000_000


@dataclass
class _Receipt:
    records: int
    run_ids: list[str]
    last_position: int
    state: str


def receipt_for(store: Store, reading: Reading, redactor: Redactor) -> Path | None:
    """Its name follows from all that decides what is stored. Only large local files get one."""
    if (reading.size or 0) < _WORTH_IT_BYTES or (content := reading.digest()) is None:
        return None
    causes = b" ".join([version("eval-workbench").encode(), redactor.digest(), content])
    return store.folder / "receipts" / hashlib.sha256(causes).hexdigest()[:32]


def redeem(store: Store, path: Path, result: IngestResult) -> bool:
    """If the receipt holds, count every record as a duplicate."""
    try:
        receipt = _Receipt(**orjson.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
    with store.read() as db:
        if _state(db, receipt.last_position) != receipt.state:
            return False
        names = dict(db.execute("SELECT run_id, name FROM runs").fetchall())
    result.duplicates, result.runs = receipt.records, [names[run] for run in receipt.run_ids]
    return True


def count_traces(store: Store) -> int:
    with store.read() as db:
        return int(scalar(db, "SELECT count(*) FROM traces"))


def issue(store: Store, path: Path, result: IngestResult, traces_before: int) -> None:
    """Not if a record was rejected, or if someone else added or removed traces meanwhile."""
    with store.read() as db:
        if result.problems or count_traces(store) != traces_before + result.stored:
            return
        last = scalar(db, "SELECT coalesce(max(position), 0) FROM traces")
        query = (
            "SELECT run_id FROM runs WHERE name IN $1::VARCHAR[] ORDER BY list_position($1, name)"
        )
        records = result.stored + result.updated + result.duplicates
        receipt = _Receipt(records, column(db, query, [result.runs]), last, _state(db, last))
    with suppress(WorkbenchError):
        write_file(path, orjson.dumps(asdict(receipt)))


def _state(db: Database, last_position: int) -> str:
    query = "SELECT sum(hash(key, digest)) FROM traces WHERE position <= ?"
    return str(scalar(db, query, [last_position]))
