"""What an import would store."""

from workbench.api.base import ProjectBase


class PreviewMethods(ProjectBase):
    pass
