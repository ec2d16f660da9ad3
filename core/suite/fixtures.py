"""The recorded tool results that a test carries."""

from collections.abc import Iterable, Iterator, Sequence

from workbench.core.contrast import looks_read_only
from workbench.core.models import ExpectedCall
from workbench.core.suite.expectations import show
from workbench.core.suite.model import ACKNOWLEDGED, Fixture, Turn


def gather(
    turns: Sequence[Turn],
    start: int,
    passing: Sequence[Sequence[Turn]],
    expected: Sequence[ExpectedCall],
) -> list[Fixture]:
    """What the tools answered from `start` on, in order; then whatever else a right agent asks.

    That is the latest answer from before `start`, a passing trial's, or a bare acknowledgement.
    """
    fixtures = list(_recorded(turns[start:]))
    known = {_identity(fixture) for fixture in fixtures}
    accepted = {_identity(fixture) for fixture in fixtures if not fixture.error}
    others = [*_recorded(reversed(turns[:start]))]
    known_before = len(others)
    for trial in passing:
        others += _recorded(_not_stale(trial))
    others += [
        Fixture(tool=call.tool, arguments=call.arguments, result=ACKNOWLEDGED, recorded=False)
        for call in expected
    ]
    for index, fixture in enumerate(others):
        identity = _identity(fixture)
        # A passing trial may show that a call which was refused here succeeds when tried again.
        retry = index >= known_before and fixture.recorded and not fixture.error
        if identity not in (accepted if retry else known):
            fixtures.append(fixture)
            known.add(identity)
            accepted.update([] if fixture.error else [identity])
    return fixtures


def _recorded(turns: Iterable[Turn]) -> Iterator[Fixture]:
    for turn in turns:
        if turn.tool and (turn.result is not None or turn.error):
            yield Fixture(
                tool=turn.tool, arguments=turn.arguments, result=turn.result, error=turn.error
            )


def _not_stale(trial: Sequence[Turn]) -> Iterator[Turn]:
    """Another trial's calls, less look-ups of what it had itself changed by then."""
    changed: set[str] = set()
    for turn in trial:
        values = {show(value) for value in turn.arguments.values()}
        if turn.tool and not looks_read_only(turn.tool):
            changed |= set() if turn.error else values
            yield turn
        elif turn.tool and not (values and values <= changed):
            yield turn


def _identity(fixture: Fixture) -> str:
    return show([fixture.tool, sorted(fixture.arguments.items())])
