"""Four browser tabs, a notebook and a large import, all on one project at once."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from support.app import settle
from support.traces import MESSAGES, failures, trace

ROUNDS = 2
LARGE = 30_000
CELL = """
import itertools, pathlib, time, workbench
project = workbench.open(".", user="notebook")
pathlib.Path("notebook-is-working").touch()
for n in itertools.count():
    project.note(f"quota-{n % 8}", f"Notebook {n}")
    project.ingest([{"trace_id": f"notebook-{n}", "input": "Hello", "outcome": {"status": False}}])
    project.discover()
    assert len(project.failures()) > n
    if pathlib.Path("tabs-are-done").exists():
        break
    time.sleep(0.5)
print(n + 1)
"""


def run_notebook(folder):
    notebook = new_notebook(cells=[new_code_cell(CELL)])
    client = NotebookClient(notebook, timeout=900, resources={"metadata": {"path": folder}})
    asyncio.run(client.async_execute())
    return int(notebook.cells[0].outputs[-1].text)


def keep_importing(folder):
    """Files of 120 MB, one after another for as long as the tabs work. Returns how many."""
    line = json.dumps(trace("bulk-NUMBER", output="All is well with order NUMBER. " * 130)) + "\n"
    files = 0
    while not (folder / "tabs-are-done").exists():
        numbers = range(files * LARGE, (files + 1) * LARGE)
        with (folder / "large.jsonl").open("w") as file:
            file.writelines(line.replace("NUMBER", str(number)) for number in numbers)
        command = [sys.executable, "-m", "workbench", "ingest", "large.jsonl", "--json"]
        assert json.loads(subprocess.check_output(command, cwd=folder))["stored"] == LARGE
        files += 1
    (folder / "large.jsonl").unlink()
    return files


def write_notes(tabs, turn):
    """Each tab saves one without waiting for the others, and must then show it."""
    for number, tab in enumerate(tabs):
        tab.get_by_role("button", name="Note").first.click()
        tab.get_by_role("textbox", name="What happened here?").fill(f"Tab {number}, turn {turn}")
    for tab in tabs:
        tab.get_by_role("button", name="Save note").click()
    for number, tab in enumerate(tabs):
        expect(tab.locator(".wb-transcript")).to_contain_text(f"Tab {number}, turn {turn}")
        settle(tab)
        expect(tab.get_by_test_id("stAlertContentError")).to_have_count(0)


def test_tabs_a_notebook_and_an_import_lose_no_edit(project, serve, page):
    project.store.config.path.write_text("families: {model: null}")
    project.ingest([record for kind in MESSAGES for record in failures(kind, 8)])
    project.discover()
    app = serve(project)
    tabs = [page, *(page.context.new_page() for _ in range(3))]
    for number, tab in enumerate(tabs):
        tab.set_default_timeout(60_000)
        app.visit(tab, f"traces?trace=key-{number}")
    with ThreadPoolExecutor() as threads:
        notebook = threads.submit(run_notebook, project.root)
        try:
            while not (project.root / "notebook-is-working").exists() and not notebook.done():
                page.wait_for_timeout(100)
            imports = threads.submit(keep_importing, project.root)
            turns = 0
            while turns < ROUNDS or not (project.totals().traces > LARGE or imports.done()):
                write_notes(tabs, turns)
                turns += 1
        finally:
            (project.root / "tabs-are-done").touch()

    assert project.totals().traces == 32 + imports.result() * LARGE + notebook.result()
    with project.store.read() as db:
        notes = db.execute("SELECT note FROM notes JOIN active_edits USING (edit_id)").fetchall()
    written = [f"Tab {number}, turn {turn}" for number in range(4) for turn in range(turns)]
    written += [f"Notebook {n}" for n in range(notebook.result())]
    assert sorted(note for (note,) in notes) == sorted(written)
    assert project.history()["edit_id"].is_unique
