"""Comparisons, gates and reports."""

from workbench.api.base import ProjectBase


class ComparingMethods(ProjectBase):
    pass
