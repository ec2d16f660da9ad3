"""Whatever a file holds, it gives records, problems or a user's error, and never a crash."""

import contextlib
import io
import json

import orjson
from hypothesis import given, settings
from hypothesis import strategies as st

from support.readers import PRODUCED, json_lines, load
from workbench.core.errors import WorkbenchError
from workbench.core.readers.batches import records_in
from workbench.core.readers.pieces import cut_values

QUICK = settings(max_examples=150, deadline=None, derandomize=True, database=None)
TRICKY = st.text('"\\[]{},:\n aé', max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=6,
)
FILES = sorted(path for path in PRODUCED.iterdir() if not path.name.startswith(("make_", "_")))


def survives(content):
    with contextlib.suppress(WorkbenchError):
        loaded = load(io.BytesIO(content))
        assert loaded.records or loaded.problems
        assert orjson.loads(orjson.dumps(loaded.data)) == loaded.data


@QUICK
@given(st.lists(st.dictionaries(TRICKY, VALUES, max_size=3), max_size=4), st.integers(1, 9))
def test_an_array_is_cut_the_same_wherever_its_chunks_end(records, size):
    text = json.dumps(records).encode()
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    assert [record for _, record in records_in(cut_values(chunks, 2, 10**6))] == records


@QUICK
@given(st.sampled_from(FILES), st.randoms(use_true_random=True), st.binary(max_size=4))
def test_damaged_bytes(path, random, noise):
    content = path.read_bytes()
    start = random.randrange(len(content))
    survives(content[:start] + noise + content[start + random.choice([0, len(noise), 10**9]) :])


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@QUICK
@given(
    st.sampled_from([f for f in FILES if "json" in f.suffix]),
    st.randoms(use_true_random=True),
    VALUES,
)
def test_fields_of_the_wrong_type(path, random, value):
    records = [record for _, record in records_in(cut_values([path.read_bytes()], 1, 10**6))]
    found = list(slots(records))
    for holder, key in random.sample(found, 8):
        holder[key] = value
    survives(json_lines(records).encode())
