"""Small pieces of English that every interface needs."""

from datetime import datetime


def day(moment: datetime) -> str:
    """Such as "3 Dec 2025"."""
    return f"{moment.day} {moment:%b %Y}"


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 failure" or "1,200 failures"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
