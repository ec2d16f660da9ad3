"""Suggestions that speed up curation."""

from workbench.api.base import ProjectBase


class AdviceMethods(ProjectBase):
    pass
