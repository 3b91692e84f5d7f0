"""The two exceptions that mean something special when a handler raises them."""

from camrig.errors import CamrigError


class Unavailable(CamrigError):
    """A service is out of reach, which is not the task's fault: it waits, and has not failed."""

    status = 1

    def __init__(self, message: str = "", *, after: float = 0) -> None:
        """`after` is the seconds before which it is no use to try again, if that is known."""
        super().__init__(message)
        self.after = after


class Hopeless(Exception):
    """Trying again cannot help: the task is dead-lettered at once."""
