"""Read-only SQL."""

from workbench.api.base import ProjectBase


class QueryMethods(ProjectBase):
    pass
