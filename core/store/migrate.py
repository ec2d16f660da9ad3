"""Schema versions. A released file in `migrations/` never changes; changes go in a new one."""

from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.store.queries import Database, column, scalar

FOLDER = Path(__file__).with_name("migrations")


def applied(db: Database) -> set[str]:
    if not scalar(db, "SELECT count(*) FROM duckdb_tables() WHERE table_name = 'migrations'"):
        return set()
    return set(column(db, "SELECT name FROM migrations"))


def pending(done: set[str]) -> list[Path]:
    known = {script.stem: script for script in sorted(FOLDER.glob("*.sql"))}
    if done - known.keys():
        raise WorkbenchError(
            "This project was made by a newer version of Eval Workbench.",
            "Upgrade eval-workbench to open it. The project has not been changed.",
        )
    return [script for name, script in known.items() if name not in done]


def apply(db: Database, scripts: list[Path]) -> None:
    db.execute("CREATE TABLE IF NOT EXISTS migrations (name VARCHAR, applied_at TIMESTAMPTZ)")
    for script in scripts:
        db.execute(script.read_text("utf-8"))
        db.execute("INSERT INTO migrations VALUES (?, now())", [script.stem])
