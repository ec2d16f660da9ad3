"""Paraphrased notes, either each wording once or many times over with other details."""

import random
from pathlib import Path

import yaml

_SETS = yaml.safe_load(Path(__file__).with_name("notes.yaml").read_bytes())
_BEFORE = ["", "", "", "", "Again: ", "Second look: ", "In turn 3, ", "Bad one. "]
_AFTER = ["", "", "", "", ".", ". Needs a fix.", " (see ticket 4411)", ", user was unhappy"]


def once(name: str) -> list[tuple[str, str]]:
    """Every wording once, as (note, fault)."""
    rng, chosen = random.Random(0), _SETS[name]
    return [
        (_fill(rng, wording, chosen["things"]), fault)
        for fault, wordings in chosen["faults"].items()
        for wording in wordings
    ]


def repeated(name: str, count: int = 400, seed: int = 0) -> list[tuple[str, str]]:
    """Wordings drawn with replacement, from faults of uneven frequency."""
    rng, chosen = random.Random(seed), _SETS[name]
    faults = rng.sample(list(chosen["faults"]), len(chosen["faults"]))
    notes = []
    for fault in rng.choices(faults, [1 / (2 + rank) for rank in range(len(faults))], k=count):
        note = _fill(rng, rng.choice(chosen["faults"][fault]), chosen["things"])
        notes.append((rng.choice(_BEFORE) + note + rng.choice(_AFTER), fault))
    return notes


def _fill(rng: random.Random, wording: str, things: list[str]) -> str:
    return wording.format(a=rng.choice(things), b=rng.choice(things))
