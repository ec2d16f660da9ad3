"""Finding failures from evidence alone."""

from workbench.core.detect.evidence import Evidence, evidence_in, tool_errors_in

__all__ = ["Evidence", "evidence_in", "tool_errors_in"]
