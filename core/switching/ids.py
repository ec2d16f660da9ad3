"""evalkeep's test ids, which are a request's first words and then eight hexadecimal digits."""

import json
import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from workbench.core.redaction import Redactor
from workbench.core.store import Database, column

TESTS_BROUGHT = "evalkeep_tests"
"""The kind of the edit that brings tests over."""


def wordless(test_id: str) -> str:
    return test_id.rpartition("_")[2]


def safe_id(redactor: Redactor, test_id: str, first_input: str) -> str:
    """The id, up to its first word that redaction takes out of the request."""
    said = json.loads(first_input)
    redacted = redactor.redact(said)
    if redacted == said:
        return test_id
    before, after = (
        set(re.findall("[a-z0-9]+", _text_of(each).lower())) for each in (said, redacted)
    )
    *words, digest = test_id.split("_")
    # The last word may have been cut short.
    kept = takewhile(lambda word: not any(gone.startswith(word) for gone in before - after), words)
    return "_".join([*kept, digest])


def _text_of(given: dict[str, Any]) -> str:
    return " ".join([given["text"] or "", *(turn["content"] for turn in given["messages"])])


def forget_words(db: Database, test_ids: Iterable[str]) -> None:
    """The log and the runs outlive an erased test, and must not quote its request."""
    brought = column(db, "SELECT unnest(subjects) FROM edits WHERE kind = ?", [TESTS_BROUGHT])
    for test_id in set(test_ids) & set(brought):
        names = [test_id, wordless(test_id)]
        for table, name in (("edits", "subjects"), ("runs", "planned_cases")):
            shortened = f"[if(item = $1, $2, item) FOR item IN {name}]"
            db.execute(f"UPDATE {table} SET {name} = {shortened} WHERE $1 IN {name}", names)
        db.execute("UPDATE runs SET setup = replace(setup, ?, ?)", [json.dumps(n) for n in names])
