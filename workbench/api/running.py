"""Running tests."""

from workbench.api.base import ProjectBase


class RunningMethods(ProjectBase):
    pass
