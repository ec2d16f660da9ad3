"""The labelled sets: public ones read in place, and generated ones."""

import csv
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import checkers
import notes
import tracebacks

PUBLIC = Path(__file__).parents[3] / "shared" / "data" / "labelled"

Labelled = tuple[list[dict[str, Any]], list[str]]
"""Traces in the native format, and the true class of each."""


def _public(name: str) -> Labelled:
    lines = (PUBLIC / f"{name}.jsonl").read_bytes().splitlines()
    traces = [json.loads(line) for line in lines]
    key = dict(csv.reader((PUBLIC / f"{name}.labels.csv").read_text("utf-8").splitlines()))
    return traces, [key[trace["trace_id"]] for trace in traces]


def _generated(make: Callable[[str], list[tuple[str, str]]], name: str) -> Labelled:
    pairs, traces = make(name), []
    for number, (text, _) in enumerate(pairs):
        outcome: dict[str, Any] = {"status": "failure"}
        if make in (notes.once, notes.repeated):
            outcome["feedback"] = {"rating": "negative", "comment": text}
        else:
            outcome["evaluations"] = [{"name": "check", "passed": False, "reason": text}]
        traces.append({"trace_id": f"t{number}", "input": {"text": "task"}, "outcome": outcome})
    return traces, [label for _, label in pairs]


def _sets(**kinds: list[str]) -> dict[str, Callable[[], Labelled]]:
    makers = {
        "checker": checkers.messages,
        "traceback": tracebacks.tracebacks,
        "notes": notes.once,
        "repeats": notes.repeated,
    }
    return {
        f"{kind}-{name}": partial(_generated, makers[kind], name)
        for kind, names in kinds.items()
        for name in names
    }


PUBLIC_SETS = {name: partial(_public, name) for name in ("agentrx", "shepherd", "loghub-errors")}
TUNING_SETS = _sets(
    checker=["plain", "bare"],
    traceback=["builtins", "libraries"],
    notes=["shop", "coding"],
    repeats=["shop", "coding"],
)
HELD_OUT_SETS = _sets(
    checker=["listed"],
    traceback=["agents"],
    notes=["research", "calendar"],
    repeats=["research", "calendar"],
)
SETS = (PUBLIC_SETS if PUBLIC.is_dir() else {}) | TUNING_SETS | HELD_OUT_SETS
