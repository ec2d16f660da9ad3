import pytest

from support.traces import failures


@pytest.fixture
def project(project):
    """A healthy project that needs no sentence model."""
    project.ingest(failures("timeout", 5))
    project.store.config.path.write_text("families: {model: null}\n")
    return project
