"""What `init` writes in `workbench.yaml`."""

from itertools import count
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from workbench.core.errors import WorkbenchError
from workbench.core.files import write_file
from workbench.core.store import Store


class ProjectSettings(BaseModel):
    """The `project` section."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    name: str | None = Field(None, description="The heading of the project's report.")
    replace_demo: bool = Field(
        False, description="Whether an untouched demo makes way for the first import."
    )


def reset_settings(store: Store) -> Path | None:
    """Go back to the defaults, and return where the old file is kept, if it set anything."""
    store.require_writable()
    path = store.config.path
    try:
        old = path.read_bytes() if path.exists() else b""
    except OSError as error:
        raise WorkbenchError(f"Cannot read {path}: {error.strerror}.") from error
    if all(line.startswith(b"#") for line in old.strip().splitlines()):
        return None
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    kept = write_file(next(name for name in names if not name.exists()), old)
    write_file(path, b"")
    return kept
