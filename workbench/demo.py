"""A project built from the simulated support agent."""

from workbench import sample_data
from workbench.api import Project


def build_demo(project: Project) -> Project:
    """Fill a project with the sample. Doing it again changes nothing."""
    project.ingest(sample_data.write(project.root / "sample"))
    project.detect()
    project.discover()
    return project
