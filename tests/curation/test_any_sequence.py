"""Whatever is done in whatever order, the log stays consistent."""

import random
from contextlib import suppress

import pytest

from support.traces import MESSAGES, failures, placements
from workbench import WorkbenchError


def state(project):
    families = project.families()
    failing = project.failures()
    assert failing["trace_id"].is_unique
    assert families["size"].sum() == failing["family_id"].notna().sum()
    return placements(project), families[["family_id", "name", "state"]].values.tolist()


def edit(project, rng):
    families = list(project.families()["family_id"]) or ["F1"]
    some = rng.sample(sorted(placements(project)), 3)
    rng.choice(
        [
            lambda: project.merge(rng.choices(families, k=2)),
            lambda: project.split(some),
            lambda: project.move(some, rng.choice([*families, None])),
            lambda: project.rename(rng.choice(families), f"Name {rng.random()}"),
            lambda: project.dismiss_family(rng.choice(families)),
            lambda: project.dismiss(some[0]),
            lambda: project.discover(start_over=True),
        ]
    )()


@pytest.mark.parametrize("seed", range(3))
def test_undoing_a_run_of_edits_restores_what_was_there(project, seed):
    rng = random.Random(seed)
    project.ingest([record for kind in MESSAGES for record in failures(kind, 8)])
    project.discover()
    for step in range(1, 4):
        with suppress(WorkbenchError):
            edit(project, rng)
        project.ingest(failures(rng.choice(sorted(MESSAGES)), 3, 10 * step))
        project.discover()
        with suppress(WorkbenchError):
            project.undo(rng.randint(2, project.revision()))
    states = [state(project)]
    while len(states) < 6:
        with suppress(WorkbenchError):
            edit(project, rng)
            states.append(state(project))
    for earlier in reversed(states[:-1]):
        project.undo()
        assert state(project) == earlier
    for _ in states[1:]:
        project.redo()
    assert state(project) == states[-1]
