"""What an agent did, against what it should have done."""

from workbench.core.contrast.learning import Contrast, learn, references
from workbench.core.contrast.matching import is_prose, looks_read_only, mentions, satisfies
from workbench.core.contrast.pairing import Difference, Row

__all__ = [
    "Contrast",
    "Difference",
    "Row",
    "is_prose",
    "learn",
    "looks_read_only",
    "mentions",
    "references",
    "satisfies",
]
