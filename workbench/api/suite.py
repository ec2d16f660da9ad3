"""Regression tests."""

from workbench.api.base import ProjectBase


class SuiteMethods(ProjectBase):
    pass
