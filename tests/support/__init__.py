"""Helpers that several test modules share."""

from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def shared(relative):
    """A path under ../shared/data. The test is skipped where that folder is absent."""
    path = CHECKOUT.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"needs the third-party data in ../shared/data/{relative}")
    return path
