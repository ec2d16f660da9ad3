import shutil

import pytest

import workbench
from support.switching import worked_on


@pytest.fixture(scope="session")
def theirs(tmp_path_factory):
    """An evalkeep project. Copy it before changing it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROMPTFOO_CONFIG_DIR", str(tmp_path_factory.mktemp("promptfoo")))
        patch.setenv("PROMPTFOO_DISABLE_TELEMETRY", "1")
        patch.setenv("PROMPTFOO_DISABLE_UPDATE", "1")
        return worked_on(tmp_path_factory.mktemp("evalkeep"))


@pytest.fixture(scope="session")
def imported(theirs, tmp_path_factory):
    """That project brought over, to read."""
    project = workbench.open(tmp_path_factory.mktemp("imported"), user="analyst")
    assert project.import_evalkeep(theirs.root).problems == []
    return project


@pytest.fixture
def ours(imported, tmp_path):
    """A copy to change, at the same distance from the targets' scripts."""
    shutil.copytree(imported.root, tmp_path, dirs_exist_ok=True)
    return workbench.open(tmp_path, user="analyst")
