"""What a store may raise or warn of. The same classes come from a directory and from a server."""

from camrig.errors import CamrigError, UsageError


class StreamsError(CamrigError):
    status = 1


class Refused(StreamsError, UsageError):
    """A wrong name, time, item or setting. Nothing was changed."""

    status = 2


class NoSuchChannel(Refused):
    pass


class Denied(Refused):
    """The server wants a token, or another one."""


class Locked(Refused):
    """The directory has a writer already."""


class Closed(Refused):
    """The store is shutting down, or the channel was configured or deleted during the call."""


class StorageError(StreamsError):
    """The disk is full or failing, or the back end cannot be reached."""


class Unreachable(StreamsError, ConnectionError):
    """The server did not answer. A `put` that raises this may or may not have been stored."""


class DamageWarning(UserWarning):
    """A read passed over items that are damaged."""
