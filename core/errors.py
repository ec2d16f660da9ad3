"""The errors that users see."""


class WorkbenchError(Exception):
    """Something the user can put right. `hint` says how."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}" if self.hint else self.message


class StaleViewError(WorkbenchError):
    """Someone else changed the same thing after this caller last looked."""


def was_interrupted(error: Exception) -> bool:
    """Ctrl-C while a compiled library is loading arrives as an ImportError."""
    return isinstance(error.__cause__, KeyboardInterrupt)
