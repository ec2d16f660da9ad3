"""`workbench.yaml`: one section for each stage, validated by that stage's own model."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from workbench.core.errors import WorkbenchError
from workbench.core.files import write_file
from workbench.core.locks import locked

Section = TypeVar("Section", bound=BaseModel)


def read_yaml(path: Path) -> Any:
    """The content of a YAML file, or an error that names the file and the line."""
    try:
        return yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise WorkbenchError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a secret.
        steps = ((error.context, error.context_mark), (error.problem, error.problem_mark))
        cause = ", ".join(f"{what} (line {at.line + 1})" for what, at in steps if what and at)
        raise WorkbenchError(f"{path} is not valid YAML: {cause}.") from None
    except (yaml.YAMLError, ValueError) as error:  # A date that does not exist is a ValueError.
        raise WorkbenchError(f"{path} is not valid YAML: {error}") from error


def write_yaml(path: Path, content: Any) -> None:
    write_file(path, yaml.safe_dump(content, sort_keys=False, allow_unicode=True).encode())


def first_problem(error: ValidationError) -> tuple[str, str]:
    """The field and the cause of a validation error, without the offending value."""
    problem = error.errors(include_input=False)[0]
    field = ".".join(str(part) for part in problem["loc"])
    return field, problem["msg"].removeprefix("Value error, ")


class Config:
    """The settings file of one project."""

    def __init__(self, path: Path, lock: Path) -> None:
        self.path = path
        self._lock = lock

    def read(self, name: str, model: type[Section]) -> Section:
        try:
            return model.model_validate(self.sections().get(name) or {})
        except ValidationError as error:
            field, cause = first_problem(error)
            raise WorkbenchError(
                f"{self.path.name}, {name}{field and '.' + field}: {cause}."
            ) from error

    def write(self, name: str, section: BaseModel) -> None:
        with locked(self._lock):
            content = section.model_dump(mode="json", exclude_defaults=True)
            write_yaml(self.path, self.sections() | {name: content})

    def sections(self) -> dict[str, Any]:
        """The file's content as written, unvalidated."""
        sections = read_yaml(self.path) if self.path.exists() else None
        if not isinstance(sections, dict | None):
            raise WorkbenchError(f"{self.path} must hold sections of the form `name: settings`.")
        return sections or {}
