"""Whatever a file holds, it gives records, problems or a user's error, and never a crash.

For a long search: `FUZZ_EXAMPLES=2000 pytest tests/readers/test_fuzz.py`.
"""

import contextlib
import io
import json
import os
import random
import re
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.readers import json_lines, load
from support.specimens import specimens
from workbench.core.errors import WorkbenchError
from workbench.core.ingest.prepare import prepare
from workbench.core.readers.archives import read_member
from workbench.core.readers.batches import records_in
from workbench.core.readers.pieces import cut_values
from workbench.core.readers.registry import FORMATS
from workbench.core.redaction import Redactor

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "15"))
TRICKY = st.text('"\\[]{},:\n aé', max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=6,
)
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 2**63, -(2**63), 1e308, "", " ", "a", "[", "{}", "²", "1e999"),
    *("0001-01-01T00:00:00+05:00", "\ud83d", [], [None], [[]], ["a", 1], [{}], {}, {"a": {}}),
]


def survives(content):
    with contextlib.suppress(WorkbenchError):
        loaded = load(io.BytesIO(content))
        text = json.dumps(loaded.data, allow_nan=False, ensure_ascii=False).encode()
        assert json.loads(text) == loaded.data
        prepared = prepare([*loaded.records, *loaded.runs], Redactor(b"key"))
        assert len(prepared.rows) + len(prepared.problems) == len(loaded.records)
        is_empty = re.search(rb'"(resourceSpans|results)": \[\]', content)
        assert loaded.records or loaded.problems or is_empty


@pytest.mark.parametrize(
    ("record", "field"),
    [
        (
            {"input": "a", "metadata": {"recorded_at": "0001-01-01T00:00+05:00"}},
            "metadata.recorded_at",
        ),
        ({"resourceSpans": {"scopeSpans": []}}, "resourceSpans"),
    ],
)
def test_what_a_long_search_found(project, record, field):
    assert [problem.field for problem in project.ingest([record]).problems] == [field]


def test_there_is_a_sound_specimen_of_every_format():
    loaded = [load(io.BytesIO(content)) for content in specimens().values()]
    assert all(one.traces and not one.problems for one in loaded)
    assert {one.file.format for one in loaded} == {f.name for f in FORMATS if not f.instead}


@settings(max_examples=10 * EXAMPLES, deadline=None, derandomize=True, database=None)
@given(st.lists(st.dictionaries(TRICKY, VALUES, max_size=3), max_size=4), st.integers(1, 9))
def test_an_array_is_cut_the_same_wherever_its_chunks_end(records, size):
    text = json.dumps(records).encode()
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    assert [record for _, record in records_in(cut_values(chunks, 2, 10**6))] == records


def damaged(content, rng):
    start = rng.randrange(len(content))
    noise = rng.choice(
        [rng.randbytes(rng.randrange(5)), bytes(rng.choices(b'"\\[]{},<>\n-9', k=1))]
    )
    return content[:start] + noise + content[start + rng.choice([0, 1, 4, 10**9]) :]


@pytest.mark.parametrize("name", specimens())
def test_damaged_bytes(name):
    for seed in range(EXAMPLES):
        survives(damaged(specimens()[name], random.Random(seed)))


@pytest.mark.parametrize("name", ["inspect.eval", "table.xlsx"])
def test_a_damaged_member_of_a_sound_archive(name):
    original = zipfile.ZipFile(io.BytesIO(specimens()[name]))
    for seed in range(EXAMPLES):
        rng, file = random.Random(seed), io.BytesIO()
        chosen = rng.choice(original.namelist())
        with zipfile.ZipFile(file, "w") as archive:
            for member in original.namelist():
                content = read_member(original, member)
                archive.writestr(member, damaged(content, rng) if member == chosen else content)
        survives(file.getvalue())


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@pytest.mark.parametrize("name", [n for n in specimens() if n.endswith((".json", ".jsonl"))])
def test_fields_of_the_wrong_type(name):
    texts = [piece.raw for piece in cut_values([specimens()[name]], 1, 10**6)]
    for seed in range(EXAMPLES):
        rng, records = random.Random(seed), list(map(json.loads, texts))
        for holder, key in rng.choices(list(slots(records)), k=rng.choice([1, 2, 8])):
            holder[key] = rng.choice(ODD_VALUES)
        survives(json_lines(records).encode())
