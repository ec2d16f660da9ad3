"""What a project holds, in a form that two projects with the same past agree on."""

import workbench

_QUERIES = {
    "imports": "SELECT import_id, files, formats, finished, taken_back_at NOTNULL FROM imports",
    # Our own runner's trials hold the time that they took.
    "traces": """
        SELECT trace_id, run, case_id, trial, status, input, output, evidence, trace_rows.import_id,
            if(target IS NULL, body, NULL)
        FROM trace_rows LEFT JOIN runs USING (run_id)
    """,
    "runs": "SELECT run_id, name, target, planned_cases, finished FROM runs",
    "failures": """
        SELECT trace_id, review, family_id, by_hand, type, severity, summary, note FROM flagged_rows
    """,
    "families": "SELECT family_id, name, size, state FROM family_rows",
    "tests": "SELECT test_id, hash, title, status, family_id FROM test_rows",
    "baselines": "SELECT run_id, reason FROM promotions WHERE edit_id IN (FROM active_edits)",
    "edits": "SELECT edit_id, kind, target, list_sort(members), families, subjects FROM edits",
}


def contents(root):
    """Opens the project, as any command would."""
    with workbench.open(root).store.read() as db:
        found = {
            name: db.execute(f"FROM ({query}) ORDER BY ALL").fetchall()
            for name, query in _QUERIES.items()
        }
    return found | {path.name: path.read_text() for path in sorted(root.glob("*.yaml"))}


def files_under(root):
    """Every file but the empty ones that serve as locks."""
    files = (path for path in root.rglob("*") if path.is_file() and path.stat().st_size)
    return {str(path.relative_to(root)) for path in files if "__pycache__" not in path.parts}
