"""evalkeep's targets. Its `targets.yaml` is ours too, so one in the same folder stays as it is."""

import os
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.switching.transfer import Transfer
from workbench.core.targets.file import load_target, parse_target, save_target, target_entries
from workbench.core.targets.target import SETTINGS_OF


def bring_targets(transfer: Transfer) -> None:
    theirs, ours = transfer.source.root, transfer.store.root
    entries: dict[str, Any] = {}
    with transfer.bringing("Every target"):
        entries = target_entries(theirs)
    transfer.result.found["targets"] = len(entries)
    for name, entry in entries.items():
        with transfer.bringing(f"Target {name}"):
            if theirs == ours:
                parse_target(name, entry)
                continue
            settings = _settings(entry, theirs, ours)
            if name not in target_entries(ours):
                save_target(ours, name, settings, replace=False)
                transfer.result.targets += 1
            elif not _is_same(ours, name, settings):
                transfer.result.notices.append(f"Kept the target {name} here over evalkeep's.")


def _settings(entry: dict[str, Any], theirs: Path, ours: Path) -> dict[str, Any]:
    """evalkeep keeps settings that a target's kind ignores, and starts paths from its folder."""
    used = {"kind", "description", *SETTINGS_OF[entry["kind"]]}
    used -= {"javascript": {"function"}, "model": {"url"}}.get(entry["kind"], set())
    settings = {name: value for name, value in entry.items() if name in used}
    if settings.get("path") and not Path(settings["path"]).is_absolute():
        settings["path"] = Path(os.path.relpath(theirs / settings["path"], ours)).as_posix()
    return settings


def _is_same(root: Path, name: str, settings: dict[str, Any]) -> bool:
    try:
        return load_target(root, name) == parse_target(name, settings)
    except WorkbenchError:
        return False
