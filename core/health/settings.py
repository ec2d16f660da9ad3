"""Every setting in effect, where it comes from, and what is wrong with the files."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from workbench.core.config import Config
from workbench.core.errors import WorkbenchError
from workbench.core.health.secrets import secret_paths, without_secrets
from workbench.core.llm.env import REFERENCE, variables_in
from workbench.core.targets.file import FILE_NAME, parse_target, target_entries
from workbench.core.targets.target import SETTINGS_OF, Target

Sections = Mapping[str, type[BaseModel]]
HIDDEN = "(hidden)"
_OF_SOME_KINDS = {name for names in SETTINGS_OF.values() for name in names}


@dataclass
class Setting:
    setting: str
    value: Any
    source: str
    """default, a file's name, or `environment` with the variables' names."""
    problem: str | None = None
    is_fatal: bool = False
    """Whether the problem stops commands, or leaves a likely intention without effect."""


def project_settings(config: Config, sections: Sections) -> Iterator[Setting]:
    """Those of `workbench.yaml`. A section that is invalid shows only its problems."""
    file = config.path.name
    try:
        written = config.sections()
    except WorkbenchError as error:
        yield _problem(file, file, error.message, is_fatal=True)
        return
    for name, model in sections.items():
        given = written.get(name) or {}
        problems = list(_problems(name, model, given, file)) if given else []
        try:
            section = model.model_validate(given)
        except ValidationError:
            yield from problems or [Setting(name, None, "default")]
        else:
            yield from _values(name, section, type(section).model_fields, file, config.path.parent)
            yield from problems
    for name in map(str, written):
        if name not in sections:
            meant = _suggestion(name, sections)
            yield _problem(name, file, f"Unknown section, so it is ignored.{meant}", bool(meant))


def target_settings(root: Path) -> Iterator[Setting]:
    try:
        entries = target_entries(root)
    except WorkbenchError as error:
        yield _problem(FILE_NAME, FILE_NAME, error.message, is_fatal=True)
        return
    for name, entry in entries.items():
        prefix = without_secrets(f"targets.{name}")
        try:
            target = parse_target(name, entry)
        except WorkbenchError as error:
            problem = misspelling_in(entry) or error.message
            yield _problem(prefix, FILE_NAME, problem, is_fatal=True)
            continue
        foreign = _OF_SOME_KINDS - set(SETTINGS_OF[target.kind])
        names = [each for each in Target.model_fields if each not in foreign]
        for row in _values(prefix, target, names, FILE_NAME, root):
            yield _vendor_default(row, target, root) if target.provider else row


def misspelling_in(entry: Any) -> str | None:
    """The first key of a target's entry that no target has."""
    known = [*Target.model_fields, "type", "target_id"]
    for key in map(str, entry if isinstance(entry, dict) else ()):
        if key not in known:
            return without_secrets(f"Unknown setting `{key}`.{_suggestion(key, known)}")
    return None


def from_variable(setting: str, variable: str, default: Any = None) -> Setting:
    if not (value := os.environ.get(variable)):
        return Setting(setting, default, "default")
    return Setting(setting, _shown(value, variable), f"environment {variable}")


def unset_variables(value: Any, root: Path) -> str | None:
    """A sentence on the variables that `value` refers to and that are not set."""
    names = [name for name, is_set in variables_in(str(value)).items() if not is_set]
    if not names:
        return None
    file = root / ".env"
    text = file.read_text("utf-8", "replace") if file.is_file() else ""
    in_file = any(re.search(rf"\b{name}\s*=", text) for name in names)
    advice = " It is in .env, but that file is not read: export it." * in_file
    return f"Not set in the environment: {', '.join(names)}.{advice}"


def _values(
    prefix: str, section: BaseModel, names: Iterable[str], file: str, root: Path
) -> Iterator[Setting]:
    values, written = section.model_dump(mode="json"), section.model_dump(exclude_unset=True)
    for name in names:
        value = values[name]
        if isinstance(value, list) and name in written:
            value = written[name]  # Without the defaults of every rule or pattern.
        yield _setting(f"{prefix}.{name}", value, file if name in written else "default", root)


def _setting(name: str, value: Any, source: str, root: Path) -> Setting:
    # A variable's value is never shown: whatever its name, it may be a secret.
    if variables := ", ".join(dict.fromkeys(REFERENCE.findall(str(value)))):
        source = f"environment {variables}"
    return Setting(name, _shown(value, name), source, unset_variables(value, root))


def _vendor_default(row: Setting, target: Target, root: Path) -> Setting:
    """A model target that names no address or key still has them."""
    endpoint = target.endpoint()
    implied = {"url": endpoint.base_url, "api_key": endpoint.api_key}
    name = row.setting.rpartition(".")[2]
    if row.value is None and name in implied:
        return _setting(row.setting, implied[name], "default", root)
    return row


def _shown(value: Any, name: str) -> Any:
    return HIDDEN if any(secret_paths(value, (name.rpartition(".")[2],))) else value


def _problems(name: str, model: type[BaseModel], given: Any, file: str) -> Iterator[Setting]:
    schema = model.model_json_schema()
    known = [
        key
        for part in (schema, *schema.get("$defs", {}).values())
        for key in part.get("properties", ())
    ]
    refused = _errors(model, given, None)
    for place, (kind, cause) in (_errors(model, given, "forbid") | refused).items():
        setting, is_fatal = ".".join(map(str, (name, *place))), place in refused
        if kind == "extra_forbidden":
            meant = _suggestion(str(place[-1]), known)
            cause = f"Unknown setting{', so it is ignored' * (not is_fatal)}.{meant}"
            is_fatal = is_fatal or bool(meant)
        yield _problem(setting, file, cause, is_fatal)


def _errors(model: type[BaseModel], given: Any, extra: Any) -> dict[Any, tuple[str, str]]:
    try:
        model.model_validate(given, extra=extra)
    except ValidationError as error:
        return {
            each["loc"]: (each["type"], each["msg"].removeprefix("Value error, ") + ".")
            for each in error.errors(include_input=False)
        }
    return {}


def _problem(setting: str, file: str, problem: str, is_fatal: bool) -> Setting:
    return Setting(without_secrets(setting), None, file, without_secrets(problem), is_fatal)


def _suggestion(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name.lower(), list(known), 1, 0.75)
    return f" Did you mean `{close[0]}`?" if close else ""
