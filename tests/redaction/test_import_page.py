"""Previewing an import, and the page that uploads, maps, imports and takes back."""

import asyncio
import io

from playwright.sync_api import expect
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser

from support.app import settle
from support.canaries import canaries_in, canaries_under
from support.redaction import EMAIL
from workbench.app.uploads import keep_in_memory

TABLE = f"Kunde,Antwort,Wert\nMail an {EMAIL},Erledigt,0.9\nStorno,Nein,0.2\nDanke,Gern,viel\n"


def test_a_preview_is_what_would_be_stored_and_writes_nothing(project):
    records = [{"input": f"{n} {EMAIL}", "outcome": {"status": "fail"}} for n in range(300)]
    records.insert(1, {"input": "Hi", "metrics": {EMAIL: "many"}})
    preview = project.preview_import(records)
    assert (preview.statuses, preview.is_whole) == ({"failure": 199}, False)
    assert [(f.kind, f.path) for f in preview.redactions[0]] == [("email", "input.text")]
    assert len(preview.problems) == 1
    assert canaries_in(repr(preview.problems) + preview.traces[0].html()) == set()
    assert project.traces().empty
    project.ingest(records)
    first = preview.traces[0]
    assert project.trace(first.trace_id).trace.input == first.trace.input


def test_the_columns_of_an_unrecognised_table_can_be_listed(project):
    assert project.columns_in(io.BytesIO(TABLE.encode())) == ["Kunde", "Antwort", "Wert"]


def test_a_large_upload_is_not_spooled_to_disk(monkeypatch):
    async def body():
        yield b'--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n'
        yield b"x" * 3_000_000 + b"\r\n--b--\r\n"

    def is_on_disk():
        headers = Headers({"content-type": "multipart/form-data; boundary=b"})
        with asyncio.run(MultiPartParser(headers, body()).parse())["f"].file as file:
            return file.name is not None

    monkeypatch.setattr(MultiPartParser, "spool_max_size", 1024 * 1024)
    assert is_on_disk()
    keep_in_memory()
    assert not is_on_disk()


def test_a_table_is_uploaded_mapped_imported_and_taken_back(project, serve, page):
    app = serve(project)
    app.visit(page, "imports")
    file = {"name": "tickets.csv", "mimeType": "text/csv", "buffer": TABLE.encode()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("Choose its columns")).to_be_visible()
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()

    for field, column in [("Input", "Kunde"), ("Output", "Antwort"), ("Score", "Wert")]:
        page.get_by_role("combobox", name=field).click()
        page.get_by_role("option", name=column).click()
        settle(page)
    page.get_by_label("Lowest score that passes").fill("0.5")
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("stMetric").filter(has_text="Failed")).to_contain_text("1")
    expect(page.locator(".wb-chat")).to_contain_text("Mail an redacted-")
    expect(page.get_by_text("1 record would be rejected")).to_be_visible()
    assert project.traces().empty

    settle(page)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("1 record rejected")).to_be_visible()
    assert list(project.traces().status) == ["success", "failure"]
    assert project.preview_import(io.BytesIO(TABLE.encode())).files[0].pass_at == 0.5
    settle(page)
    assert canaries_under(project.root) | canaries_in(app.log()) == set()

    page.get_by_role("button", name="Take back").click()
    page.get_by_role("button", name="Remove them").click()
    expect(page.get_by_text("Taken back")).to_be_visible()
    assert project.traces().empty
