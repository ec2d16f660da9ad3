"""Whatever is done in whatever order, the log stays consistent. SEQUENCES=100 tries more."""

import os
import random
from collections import Counter
from dataclasses import dataclass

import pytest

from support.traces import MESSAGES, failure, failures, results, trace
from workbench import WorkbenchError

SEQUENCES = int(os.environ.get("SEQUENCES", 2))
STEPS = 50
BOOKING = {"tool_calls": [{"tool": "book", "arguments": {"city": "Oslo"}}]}
WORDS = ["Gave up on the payment", "Lost the order record", "Was rude"]

_DECISIONS = """
    SELECT trace_id, family_id, by_hand, decision, severity, summary, note FROM trace_rows
    LEFT JOIN current_placements USING (key) LEFT JOIN current_reviews USING (key)
    LEFT JOIN current_labels USING (key) LEFT JOIN current_notes USING (key)
"""
# The view would pick one of them, and might pick the other next time.
_TIES = """
    FROM (FROM active_placements QUALIFY recency = max(recency) OVER (PARTITION BY key))
    SELECT key GROUP BY key HAVING count(DISTINCT coalesce(family_id, '')) > 1
"""


@dataclass
class State:
    decisions: dict
    """For each trace: its family, whether by hand, its review, its label and its note."""
    failures: dict
    families: dict
    tests: dict
    baseline: list


def state_of(project):
    """It fails unless each failure is in at most one family."""
    with project.store.read() as db:

        def by_id(query):
            rows = db.execute(query).fetchall()
            assert len({row[0] for row in rows}) == len(rows), query
            return {row[0]: row[1:] for row in rows}

        assert db.execute(_TIES).fetchall() == []
        state = State(
            by_id(_DECISIONS),
            by_id("SELECT trace_id, family_id FROM failure_rows"),
            by_id("SELECT family_id, size, name, state FROM family_rows"),
            by_id("SELECT test_id, hash, title, status, family_id FROM test_rows"),
            db.execute(
                "FROM promotions WHERE edit_id IN (FROM active_edits) ORDER BY 1"
            ).fetchall(),
        )
    sizes = Counter(family for (family,) in state.failures.values() if family)
    assert sizes == {family: row[0] for family, row in state.families.items()}
    return state


def some_edit(state, rng):
    """A method and its arguments. Some are refused."""

    def pick(things, most=1):
        return rng.sample(sorted(things), min(rng.randint(1, most), len(things))) or ["absent"]

    [family], [anyone], [test] = pick(state.families), pick(state.decisions), pick(state.tests)
    some, words = pick(state.failures, 5), rng.choice(WORDS)
    return rng.choice(
        [
            *[("merge", [[family, *pick(state.families, 2)]], {})] * 3,
            *[("split", [some], {"name": rng.choice([None, words])})] * 3,
            *[("move", [some, rng.choice([family, family, None])], {})] * 3,
            *[("discover", [], {})] * 5,
            ("discover", [], {"start_over": True, "granularity": rng.random()}),
            ("rename", [family, words], {}),
            (rng.choice(["confirm_family", "dismiss_family", "restore_family"]), [family], {}),
            ("mark_fixed", [family], {}),
            ("dismiss", [some[:2]], {}),
            (rng.choice(["confirm", "add_failure"]), [anyone, words], {}),
            ("label", [some], rng.choice([{"severity": "high"}, {"summary": words}])),
            ("note", [anyone, rng.choice([words, ""])], {}),
            ("build_tests", [], {"limit": 2}),
            (rng.choice(["approve_tests", "reject_tests"]), [test], {}),
            ("edit_test", [test], {"title": words}),
            ("promote_baseline", [rng.choice(["v1", "v2"])], {}),
        ]
    )


def some_delivery(state, rng):
    """A change that is no edit, and cannot be undone."""
    start, anyone = rng.randrange(20), rng.choice(sorted(state.decisions) or ["absent"])
    late = {"trace_id": anyone, "outcome": {"feedback": {"rating": "negative", "comment": "Rude"}}}
    return rng.choice(
        [
            *[("ingest", [failures(rng.choice(sorted(MESSAGES)), 4, start)], {})] * 5,
            (
                "ingest",
                [[failure(f"b{start}", "Bad", input=f"Book {start}", expected=BOOKING)]],
                {},
            ),
            ("ingest", [results(rng.choices("PF", k=3), rng.choice(["v1", "v2"]), start * 3)], {}),
            ("ingest", [[late]], {}),
            ("take_back", [rng.randint(2, 6)], {}),
            ("forget", [anyone], {}),
        ]
    )


class Analyst:
    """Acts at random, and remembers how things stood before each edit that `undo` can reach."""

    def __init__(self, project, rng):
        self.project, self.rng = project, rng
        self.state = state_of(project)
        self.before = []
        self.forgotten = set()
        self.deliveries = 0

    def do(self, name, /, *arguments, **options):
        """Whether it added to the log. What is refused must change nothing."""
        print(name, str(arguments)[:150], options)  # noqa: T201 - shown if the test fails
        earlier, revision = self.state, self.project.revision()
        try:
            getattr(self.project, name)(*arguments, **options)
        except WorkbenchError:
            assert (state_of(self.project), self.project.revision()) == (earlier, revision)
            return False
        self.state = state_of(self.project)
        return self.project.revision() > revision

    def edit(self):
        name, arguments, options = some_edit(self.state, self.rng)
        earlier = self.state
        if self.do(name, *arguments, **options):
            self.before.append((earlier, self.deliveries))
        if name == "discover" and not options:
            by_hand = {trace_id: row for trace_id, row in earlier.decisions.items() if row[1]}
            assert by_hand.items() <= self.state.decisions.items()

    def deliver(self):
        name, arguments, _ = some_delivery(self.state, self.rng)
        earlier = self.state
        self.do(name, *arguments)
        self.deliveries += 1
        if name == "forget":
            self.forgotten |= earlier.decisions.keys() - self.state.decisions.keys()
        self.assert_same_decisions(earlier)

    def undo_a_run(self, most=4):
        """Edits are undone one by one, across any deliveries, and sometimes redone."""
        undone = []
        while self.before and len(undone) < most:
            undone.append((self.before.pop(), self.state))
            earlier, deliveries = undone[-1][0]
            assert self.do("undo")
            self.assert_same_decisions(earlier)
            assert deliveries != self.deliveries or self.state == earlier
        while undone and self.rng.random() < 0.7:
            remembered, later = undone.pop()
            assert self.do("redo")
            assert self.state == later
            self.before.append(remembered)

    def reverse_out_of_turn(self):
        """Any edit is undone or redone. Reversing an undo at once restores what was there."""
        edit_id, earlier = self.rng.randint(1, self.project.revision()), self.state
        if self.do("undo", edit_id) and self.rng.random() < 0.5:
            assert self.do("redo", edit_id)
            assert self.state == earlier
        else:
            if self.state == earlier:
                self.do("redo", edit_id)
            self.before.clear()

    def assert_same_decisions(self, earlier):
        now = self.state.decisions
        for trace_id in (earlier.decisions.keys() & now.keys()) - self.forgotten:
            assert now[trace_id] == earlier.decisions[trace_id], trace_id


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_any_sequence_keeps_families_apart_and_can_be_undone(project, seed):
    rng = random.Random(seed)
    if seed % 2:
        project.store.config.path.write_text("families: {model: null}")
    project.ingest([row for kind in ("key", "disk", "quota") for row in failures(kind, 6)])
    project.ingest([trace("fine"), failure("booking", "Bad", expected=BOOKING)])
    project.discover()
    analyst = Analyst(project, rng)
    moves = [analyst.edit, analyst.deliver, analyst.undo_a_run, analyst.reverse_out_of_turn]
    for move in rng.choices(moves, [12, 5, 1, 2], k=STEPS):
        move()
    analyst.undo_a_run(most=STEPS)
    listed = project.failures().fillna({"family_id": ""})
    assert sorted(zip(listed.trace_id, listed.family_id, strict=True)) == sorted(
        (trace_id, family or "") for trace_id, (family,) in analyst.state.failures.items()
    )
