"""Uploads are not redacted yet, so they must not touch the disk."""

from starlette.formparsers import MultiPartParser


def keep_in_memory() -> None:
    """Streamlit's server otherwise spools any upload over 1 MB to a temporary file."""
    MultiPartParser.spool_max_size = 0
