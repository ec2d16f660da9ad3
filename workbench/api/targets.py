"""Targets."""

from workbench.api.base import ProjectBase


class TargetMethods(ProjectBase):
    pass
