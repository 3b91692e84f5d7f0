"""The back ends. A lane holds opaque messages, and knows nothing of attempts or dead letters."""

from collections.abc import Sequence
from typing import Any, Protocol

from camrig.errors import UsageError
from camrig.extras import need

# Seconds. NATS fixes a lease for the whole queue, so any other costs it a message for each task.
LEASE = 10.0

Receipt = Any  # names one delivery of a message, in the back end's own terms


class Lane(Protocol):
    """Safe to share among threads. Any call may raise Unavailable, having done part of its work.

    A message is one line of JSON. A stale receipt is no error, and affects no other message.
    """

    def put(self, bodies: Sequence[bytes]) -> None: ...

    def get(self, limit: int, lease: float, wait: float) -> list[tuple[Receipt, bytes]]:
        """Hides up to `limit` messages for `lease` seconds, waiting up to `wait` for the first."""

    def hide(self, receipts: Sequence[Receipt], seconds: float) -> None:
        """The messages come back that long from now, whatever their lease was."""

    def delete(self, receipts: Sequence[Receipt]) -> None: ...

    def count(self) -> int:
        """How many messages there are, hidden or not."""

    def close(self) -> None: ...


def open_lane(address: str, lane: str) -> Lane:
    scheme, is_url, _ = address.partition("://")
    if not is_url:
        from camrig.system.polyphony.lanes.sqlite import SqliteLane

        return SqliteLane(address, lane)
    if scheme in ("nats", "tls"):
        need("nats")
        from camrig.system.polyphony.lanes.jetstream import JetStreamLane

        return JetStreamLane(address, lane)
    if scheme == "sqs":
        from camrig.system.polyphony.lanes.sqs import SqsLane

        return SqsLane(address, lane)
    raise UsageError(
        f'there is no "{scheme}" queue: give a file\'s path, nats://HOST:PORT/NAME or sqs://NAME'
    )
