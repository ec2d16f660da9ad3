"""What a family says about itself."""

from workbench.api.base import ProjectBase


class InsightMethods(ProjectBase):
    pass
