"""Planting private values in every field of a file, and searching for them afterwards."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from xml.etree import ElementTree

import duckdb
import zstandard

from support.redaction import CARD, EMAIL, FILLER, IBAN, IP_ADDRESS, JWT, PHONE, PROVIDER_KEYS, SSN

PASSWORD, BIRTH_DATE = "Xk29vCanary", "1961-07-23"
IN_TEXT = [EMAIL, PHONE, CARD, IBAN, SSN, IP_ADDRESS, JWT, *PROVIDER_KEYS]
IN_TEXT += [f"https://ann:{PASSWORD}@db/", f"Bearer {FILLER}", f"dob: {BIRTH_DATE}"]
FIELDS = {
    "password": PASSWORD,
    "dob": BIRTH_DATE,
    "account": int(CARD.replace(" ", "")),
    EMAIL: "a key",
}
# Pieces, in any case and with any separator, so that a cut or reformatted value shows too.
_TELLING = ["okafor", "canary-mail", "867-5309", "4539-1488", "3704-0044", "536-90-4399"]
_TELLING += ["81-2-69-142", FILLER[:10], PASSWORD, BIRTH_DATE]
_CANARY = re.compile("|".join(_TELLING).replace("-", r"[\W_]?"), re.IGNORECASE)
# A reader tells what a record is from such names, enumerations, numbers and times.
_STRUCTURAL = re.compile(r"[A-Za-z_./-]{0,60}(?:\.\d+\.[\w.]+|\.v\d)?|[-+\d.:TZe ]+")


def planted_text(text, everywhere):
    """Equal texts get the same canary, so that ids still refer to each other."""
    if text[:1] in ("{", "["):
        try:
            return json.dumps(planted(json.loads(text), everywhere))
        except ValueError:
            pass
    if not everywhere and _STRUCTURAL.fullmatch(text):
        return text
    return f"{text} {IN_TEXT[zlib.crc32(text.encode(errors='replace')) % len(IN_TEXT)]}"


def planted(value, everywhere):
    """With `everywhere`, no text is spared and each object gains private fields."""
    if isinstance(value, str):
        return planted_text(value, everywhere)
    if isinstance(value, list):
        return [planted(item, everywhere) for item in value]
    if isinstance(value, dict):
        inner = {key: planted(item, everywhere) for key, item in value.items()}
        return inner | FIELDS if everywhere else inner
    return value


def planted_file(name, content, plant):
    """A file of any supported type, with `plant` applied to the JSON values in it."""
    if name.endswith(".xml"):
        root = ElementTree.fromstring(content)
        for element in root.iter():
            element.text = plant(element.text)
            element.attrib = {key: plant(value) for key, value in element.items()}
        return ElementTree.tostring(root)
    if name.endswith(".csv"):
        header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
        csv.writer(out := io.StringIO()).writerows(
            [[*header, *FIELDS], *([*map(plant, row), *FIELDS.values()] for row in rows)]
        )
        return out.getvalue().encode()
    if name.endswith(".eval"):
        with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
            for member, inner in _members(content):
                archive.writestr(member, planted_file(member, inner, plant))
        return out.getvalue()
    lines = content.splitlines() if name.endswith(".jsonl") else [content]
    return "\n".join(json.dumps(plant(json.loads(line))) for line in lines if line).encode()


def _members(content):
    """Python's zipfile cannot read the zstd members that Inspect writes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for info in archive.infolist():
            if info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                yield info.filename, archive.read(info)
            else:
                start = content.index(zstandard.FRAME_HEADER, info.header_offset)
                yield info.filename, zstandard.decompress(content[start:], info.file_size)


def canaries_in(text):
    return {text[max(m.start() - 50, 0) : m.end() + 20] for m in _CANARY.finditer(text)}


def canaries_under(folder):
    """Every canary in the name or the content, decompressed, of any file under a folder."""
    found = set()
    for path in folder.rglob("*"):
        texts = [str(path.relative_to(folder)), *(_contents(path) if path.is_file() else ())]
        found |= {(path.name, seen) for text in texts for seen in canaries_in(text)}
    return found


def everything_in(folder):
    return "\n".join(text for f in folder.rglob("*") if f.is_file() for text in _contents(f))


def _contents(path):
    content = path.read_bytes()
    yield content.decode("latin-1")
    if path.suffix == ".duckdb":
        with duckdb.connect(path, read_only=True) as db:
            for (table,) in db.execute("SELECT table_name FROM duckdb_tables()").fetchall():
                rows = db.execute(f"SELECT entire::VARCHAR FROM {table} AS entire").fetchall()
                yield "\n".join(row for (row,) in rows)
    elif content.startswith(b"\x1f\x8b"):
        yield gzip.decompress(content).decode("latin-1")
    elif content.startswith(b"PK"):
        yield from (inner.decode("latin-1") for _, inner in _members(content))
