"""What the clerk, the workers and the audit write to `$CAMRIG_EVENTS`."""

from msgspec import Struct


class Accepted(Struct, tag=True):
    task: str
    doomed: bool = False  # no worker can do it, so it must end as a dead letter


class Began(Struct, tag=True):
    task: str


class Finished(Struct, tag=True):
    task: str


class DeadLetter(Struct, tag=True):
    task: str
    errors: tuple[str, ...]


class Pending(Struct, tag=True):
    """The queue's count, when the audit stopped waiting for it to drain."""

    count: int


class Compared(Struct, tag=True):
    """The output beside that of a calm run."""

    files: int
    differing: int
    examples: list[str]
