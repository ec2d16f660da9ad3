"""Keeps personal data and secrets off the disk.

A JSON document is read as plain text (`plaintext`), searched for known shapes (`shapes`), for
values under telling names (`fields`) and for repeats of what was found (`echoes`). Only those
bytes are then replaced (`splice`), by keyed stand-ins (`replacements`).
"""

from workbench.core.redaction.names import is_secret_name
from workbench.core.redaction.redactor import Redactor, holds_secret
from workbench.core.redaction.replacements import STAND_IN, Finding, stand_ins
from workbench.core.redaction.settings import RedactionSettings, UserPattern

__all__ = [
    "STAND_IN",
    "Finding",
    "RedactionSettings",
    "Redactor",
    "UserPattern",
    "holds_secret",
    "is_secret_name",
    "stand_ins",
]
