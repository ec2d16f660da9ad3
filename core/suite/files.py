"""The suite file: YAML that reads well and diffs well."""

import json
import re
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError

from workbench.core.config import first_problem
from workbench.core.errors import WorkbenchError
from workbench.core.suite.model import RegressionTest, ReviewStatus, Suite

_LISTED_PROBLEMS = 10
_NOT_GUESSED = ("timestamp", "bool", "int", "float", "value")


class _Loader(yaml.CSafeLoader):
    """Reads plain values as JSON would: `no`, `2024-05-20`, `007` and `10:30` stay text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [pair for pair in resolvers if not pair[0].endswith(_NOT_GUESSED)]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML would keep the last of two equal keys, and so drop expectations unseen."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(f"`{key.value}` is given twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _configure_yaml() -> None:
    number = r"-?(0|[1-9]\d*)"
    for kind, pattern, first in (
        ("bool", r"true|false|True|False", "tfTF"),
        ("int", number, "-0123456789"),
        ("float", number + r"(\.\d+)?([eE][-+]?\d+)?", "-0123456789"),
    ):
        for side in (_Loader, _Dumper):
            side.add_implicit_resolver(
                f"tag:yaml.org,2002:{kind}", re.compile(f"^(?:{pattern})$"), list(first)
            )
    _Dumper.add_representer(
        str,
        lambda dumper, text: dumper.represent_scalar(
            "tag:yaml.org,2002:str", text, style="|" if "\n" in text else None
        ),
    )


_configure_yaml()


def to_yaml(content: Any) -> str:
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def from_yaml(text: str | bytes, where: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split()).replace('in "<byte string>", ', "at ")
        cause = cause.replace('in "<unicode string>", ', "at ")
        raise WorkbenchError(f"{where} is not valid YAML: {cause}.") from error


def as_record(test: RegressionTest) -> dict[str, Any]:
    """A test as plain values, leaving out what is empty."""
    record = test.model_dump(mode="json", exclude_defaults=True)
    record["messages"] = [
        {"role": turn.role} | entry
        for turn, entry in zip(test.messages, record["messages"], strict=True)
    ]
    return {"test_id": test.test_id, "status": test.status} | record


def suite_text(suite: Suite) -> str:
    settings = {"deterministic": True} if suite.deterministic else {}
    return to_yaml(settings | {"tests": [as_record(test) for test in suite.tests]})


def read_suite(
    path: Path | str, unstated: ReviewStatus = "approved", raw: bytes | None = None
) -> Suite:
    """The suite in a YAML, JSON or JSON Lines file. `unstated` is for tests with no status."""
    path = Path(path)
    content = file_content(path, raw)
    if isinstance(content, list):
        content = {"tests": content}
    if not isinstance(content, dict) or not isinstance(content.get("tests"), list):
        raise WorkbenchError(f"{path} holds no tests.", "A suite file has a list under `tests:`.")
    tests, problems = [], []
    for number, record in enumerate(content["tests"], 1):
        name = record.get("test_id", number) if isinstance(record, dict) else number
        try:
            stated = {"status": unstated} | record if isinstance(record, dict) else record
            tests.append(RegressionTest.model_validate(stated))
        except ValidationError as error:
            problems.append(f"{path}, test {name}: {explain(error)}")
    if problems:
        more = len(problems) - _LISTED_PROBLEMS
        hint = f"{more} more tests have problems." if more > 0 else None
        raise WorkbenchError("\n".join(problems[:_LISTED_PROBLEMS]), hint)
    try:
        return Suite.model_validate(content | {"tests": tests})
    except ValidationError as error:
        raise WorkbenchError(f"{path}: {explain(error)}") from error


def read_changes(source: Path | str) -> dict[str, Any]:
    """The fields of one test, from a file or from YAML text."""
    content = file_content(source) if isinstance(source, Path) else from_yaml(source, "The text")
    if not isinstance(content, dict) or not all(isinstance(name, str) for name in content):
        raise WorkbenchError("A test is written as fields, such as `expectations:`.")
    return content


def explain(error: ValidationError) -> str:
    """The first problem, with list items counted from 1 as a reader would."""
    field, cause = first_problem(error)
    steps = [str(int(step) + 1) if step.isdecimal() else step for step in field.split(".")]
    cause = cause.replace("Extra inputs are not permitted", "no such field")
    return f"{' '.join(steps)}: {cause}." if field else f"{cause}."


def file_content(path: Path, raw: bytes | None = None) -> Any:
    try:
        raw = path.read_bytes() if raw is None else raw
        if path.suffix.lower() != ".jsonl":
            return from_yaml(raw, str(path))
        lines = raw.decode("utf-8-sig").split("\n")
    except OSError as error:
        raise WorkbenchError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise WorkbenchError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
    records = []
    for number, line in enumerate(lines, 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except ValueError as error:
            raise WorkbenchError(f"{path}, line {number}: not valid JSON.") from error
    return records
