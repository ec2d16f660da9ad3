"""Checking a project and its settings."""

from workbench.api.base import ProjectBase


class HealthMethods(ProjectBase):
    pass
