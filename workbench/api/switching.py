"""Bringing a project over from evalkeep."""

from workbench.api.base import ProjectBase


class SwitchingMethods(ProjectBase):
    pass
