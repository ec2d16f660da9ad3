"""Small pieces of English that every interface needs."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 failure" or "1,200 failures"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
