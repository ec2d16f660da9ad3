"""What a check found."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from workbench.core.errors import WorkbenchError
from workbench.core.health.secrets import without_secrets

Status = Literal["ok", "warning", "unchecked", "failed"]
_BEST_TO_WORST: tuple[Status, ...] = ("ok", "warning", "unchecked", "failed")


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    message: str
    hint: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    fixable: bool = False
    """Whether `doctor --fix` would put it right."""
    fixed: str | None = None
    """What `doctor --fix` did."""


@dataclass(frozen=True)
class Finding:
    """A check's result, before it is named. `fix` loses nothing, and says what it did."""

    status: Status
    message: str
    hint: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    fix: Callable[[], str] | None = None


@dataclass(repr=False)
class Diagnosis:
    """Every check. `status` is the worst of theirs; `ok` means none failed or went unchecked."""

    project: Path | None
    checks: list[Check]
    status: Status = field(init=False)
    ok: bool = field(init=False)

    def __post_init__(self) -> None:
        self.status = worst(check.status for check in self.checks)
        self.ok = self.status in ("ok", "warning")

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self.checks}[name]

    def lines(self) -> list[str]:
        width, lines = max(len(check.name) for check in self.checks), []
        for check in self.checks:
            more = [check.hint, check.fixed and f"Fixed: {check.fixed}"]
            first, *rest = "\n".join(filter(None, [check.message, *more])).splitlines()
            status = "FAILED" if check.status == "failed" else check.status
            lines.append(f"{status:<9}  {check.name:<{width}}  {first}")
            lines += [" " * (width + 13) + line for line in rest]
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=_BEST_TO_WORST.index, default="ok")


def carry_out(name: str, look: Callable[[], Finding], *, fix: bool) -> Check:
    """Look and, if asked, mend and look again: a fix is never taken on trust."""
    found, fixed = _safely(look), None
    if fix and found.fix:
        try:
            fixed = found.fix()
            found = _safely(look)
        except (WorkbenchError, OSError) as error:
            found = replace(
                found, hint=without_secrets(f"It could not be fixed: {error}"), fix=None
            )
    return Check(name, found.status, found.message, found.hint, found.facts, bool(found.fix), fixed)


def _safely(look: Callable[[], Finding]) -> Finding:
    try:
        return look()
    except WorkbenchError as error:
        return Finding("failed", without_secrets(error.message), error.hint)
    except Exception as error:  # A broken project is what this is for, so the others still run.
        return Finding("unchecked", without_secrets(f"{type(error).__name__}: {error}"))
