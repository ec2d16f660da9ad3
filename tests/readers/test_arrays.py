"""An unbalanced element of a JSON array costs no other."""

import json
import re

import pytest

from support.readers import load
from workbench.core.readers import limits

RECORDS = [
    {"trace_id": f"t{n}", "input": {"text": "a [b} c"}, "events": [{"type": "x"}, {"type": "y"}]}
    for n in range(4)
]
LAYOUTS = {
    "one to a line": ("[\n", "\n]\n", json.dumps),
    "brackets on the same lines": ("[", "]", json.dumps),
    "indented lines": ("[\r\n", "\r\n]", lambda record: "\t" + json.dumps(record)),
    "pretty": ("[\n", "\n]", lambda record: json.dumps([record], indent=2)[2:-2]),
}


def damaged(text):
    """Each quote and bracket left out, and each doubled."""
    for found in re.finditer(r'["\[\]{}]', text):
        for replacement in ("", found[0] * 2):
            changed = text[: found.start()] + replacement + text[found.end() :]
            try:
                json.loads(changed)
            except ValueError:
                yield changed


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("position", [1, 3])
def test_the_other_elements_are_read(write, monkeypatch, layout, position):
    monkeypatch.setattr(limits, "BATCH_BYTES", 150)
    opening, closing, dump = LAYOUTS[layout]
    texts = [dump(record) for record in RECORDS]
    whole = load(write("a.json", opening + ",\n".join(texts) + closing)).records
    for text in damaged(texts[position]):
        content = opening + ",\n".join([*texts[:position], text, *texts[position + 1 :]]) + closing
        loaded = load(write("a.json", content))
        assert [r for r in loaded.records if r != whole[position]] == [
            record for record in whole if record != whole[position]
        ], content
        lines = range(whole[position].line, whole[position].line + text.count("\n") + 3)
        assert loaded.problems or loaded.records == whole, content
        assert all(problem.line in lines for problem in loaded.problems), content


@pytest.mark.parametrize("separators", [(", ", ": "), (",", ":")])
@pytest.mark.parametrize("position", [1, 3])
def test_an_array_on_one_line(write, monkeypatch, separators, position):
    monkeypatch.setattr(limits, "BATCH_BYTES", 150)
    texts = [json.dumps(record, separators=separators) for record in RECORDS]
    others = RECORDS[:position] + RECORDS[position + 1 :]
    for text in damaged(texts[position]):
        content = f"[{separators[0].join([*texts[:position], text, *texts[position + 1 :]])}]\n"
        loaded = load(write("a.json", content))
        assert [record for record in loaded.data if record != RECORDS[position]] == others, content
        assert loaded.problems or loaded.data == RECORDS, content


def test_text_between_elements_on_one_line_costs_none(write):
    loaded = load(write("a.json", [*RECORDS[:2], "a: b}", *RECORDS[2:]]))
    assert (loaded.data, len(loaded.problems)) == (RECORDS, 1)


def test_objects_inside_elements_are_never_taken_for_elements(write):
    records = [{"input": f"q{n}", "steps": [{"input": "inner"}] * 4} for n in range(4)]
    loaded = load(write("a.json", json.dumps(records).replace('"q2"', '"q2')))
    assert ([t.input_text for t in loaded.traces], len(loaded.problems)) == (["q0", "q1"], 1)


def test_valid_json_is_read_by_its_brackets_whatever_its_indentation(write):
    text = '[\n{"input": "a"},\nnull,\n{"input": "b", "events": [\n{"type": "x"},\n{"type": "y"}]}]'
    loaded = load(write("a.json", text))
    assert loaded.data == [record for record in json.loads(text) if record]


def test_damage_in_the_first_element(write):
    text = json.dumps(RECORDS, indent=4).replace('"t0"', '"t0')
    loaded = load(write("a.json", text))
    assert (loaded.data, [problem.line for problem in loaded.problems]) == (RECORDS[1:], [2])
