"""What the commands share."""

import os
from typing import TYPE_CHECKING

import click

from camrig.errors import UsageError

if TYPE_CHECKING:
    from camrig.system.polyphony.queue import Queue

ADDRESSES = "A SQLite file, nats://HOST:PORT/NAME or sqs://NAME."
queue_option = click.option(
    "--queue",
    "address",
    default="queue.db",
    envvar="CAMRIG_QUEUE",
    show_default=True,
    show_envvar=True,
    metavar="PATH|URL",
    help=ADDRESSES,
)
out_option = click.option(
    "--out", required=True, metavar="DIR", help="A directory, or s3://BUCKET/PREFIX."
)


def open_queue(address: str, *, existing: bool = False) -> "Queue":
    from camrig.system.polyphony.queue import Queue

    if existing and "://" not in address and not os.path.exists(address):
        raise UsageError(f'there is no queue at "{address}": name one with --queue')
    return Queue(address)


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def be_nice() -> None:
    """Before any thread starts: on Linux, each has a priority of its own."""
    os.nice(max(10 - os.nice(0), 0))
