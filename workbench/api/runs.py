"""Runs and baselines."""

from workbench.api.base import ProjectBase


class RunMethods(ProjectBase):
    pass
