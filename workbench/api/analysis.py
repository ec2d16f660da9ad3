"""Descriptions by a language model."""

from workbench.api.base import ProjectBase


class AnalysisMethods(ProjectBase):
    pass
