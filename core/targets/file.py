"""`targets.yaml`, which belongs in git and so holds no secret."""

import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from workbench.core.config import first_problem, read_yaml, write_yaml
from workbench.core.errors import WorkbenchError
from workbench.core.targets.secrets import literal_secrets
from workbench.core.targets.target import Target

FILE_NAME = "targets.yaml"
_VERSION = 1


def parse_target(name: str, settings: Any) -> Target:
    if isinstance(settings, dict):
        settings = {
            "kind" if key == "type" else key: value
            for key, value in settings.items()
            if key != "target_id" and value is not None
        }
    try:
        target = Target.model_validate(settings)
        if target.provider:
            target.endpoint()
    except ValidationError as error:
        field, cause = first_problem(error)
        if field == "api_key":
            cause = "must name an environment variable, as in ${OPENAI_API_KEY}"
        raise WorkbenchError(f"Target {name}{f', {field}' if field else ''}: {cause}.") from None
    if places := literal_secrets(target):
        raise WorkbenchError(
            f"Target {name} holds what looks like a credential, in {', '.join(places)}.",
            "Put it in an environment variable and write '${NAME}', in single quotes in a shell.",
        )
    return target


def target_entries(root: Path) -> dict[str, Any]:
    """Each target's settings as written, so that a faulty one does not block the others."""
    path = root / FILE_NAME
    content = (read_yaml(path) if path.exists() else None) or {}
    is_shaped = isinstance(content, dict) and content.keys() <= {"version", "targets"}
    if not is_shaped or not isinstance(content.get("targets") or {}, dict):
        raise WorkbenchError(f"{path} must hold `targets:`, with each target under its name.")
    if content.get("version", _VERSION) != _VERSION:
        raise WorkbenchError(f"{path} is not of version {_VERSION}, which this program reads.")
    return {str(name): entry for name, entry in (content.get("targets") or {}).items()}


def load_target(root: Path, name: str) -> Target:
    return parse_target(name, _entries_with(root, name)[name])


def save_target(root: Path, name: str, settings: dict[str, Any], *, replace: bool) -> Target:
    if not re.fullmatch(r"\w[\w.+ -]*(?<! )", name):
        raise WorkbenchError(
            f"{name!r} cannot name a target.", "Use letters, digits, dots and dashes."
        )
    entries, target = target_entries(root), parse_target(name, settings)
    if name in entries and not replace:
        raise WorkbenchError(f"There is already a target {name}.", "Overwrite it with --replace.")
    _write(root, entries | {name: target.settings()})
    return target


def delete_target(root: Path, name: str) -> None:
    entries = _entries_with(root, name)
    del entries[name]
    _write(root, entries)


def _entries_with(root: Path, name: str) -> dict[str, Any]:
    entries = target_entries(root)
    if name not in entries:
        known = f"Choose from {', '.join(entries)}, or add" if entries else "Add"
        raise WorkbenchError(
            f"There is no target {name}.", f"{known} it with `workbench targets add`."
        )
    return entries


def _write(root: Path, entries: dict[str, Any]) -> None:
    write_yaml(root / FILE_NAME, {"version": _VERSION, "targets": entries})
