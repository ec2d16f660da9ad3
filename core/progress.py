"""How slow work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with the stage's name, the amount done, and the total where it is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """Report to nobody."""
