"""`camrig system worker`."""

import logging
import os
import signal
import sys
from pathlib import Path

import click

from camrig.system.polyphony.cli.common import be_nice, open_queue, queue_option
from camrig.units import parse_duration


@click.command()
@queue_option
@click.option(
    "--handlers",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A directory of Python files with handlers. New and changed ones are picked up.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 1000),
    show_default="one for each core",
    help="How many tasks run at once.",
)
@click.option("--processes", is_flag=True, help="Run every handler in a child process.")
@click.option(
    "--lease",
    type=parse_duration,
    default="10s",
    show_default=True,
    metavar="DURATION",
    help="How long a dead worker's tasks stay hidden. A live one renews it.",
)
@click.option(
    "--grace",
    type=parse_duration,
    default="2s",
    show_default=True,
    metavar="DURATION",
    help="How long running tasks may go on after SIGTERM, before they are handed back.",
)
def worker(
    address: str,
    handlers: Path | None,
    concurrency: int | None,
    processes: bool,
    lease: float,
    grace: float,
) -> None:
    """Do a queue's tasks, until SIGTERM or Ctrl-C."""
    be_nice()
    from camrig.system.polyphony.worker import Worker, log
    from camrig.system.service.serving import start_logging

    start_logging()
    for chatty in "botocore", "pyvips":
        logging.getLogger(chatty).setLevel(logging.WARNING)
    with open_queue(address) as opened:
        running = Worker(
            opened, handlers, concurrency=concurrency, processes=processes, lease=lease, grace=grace
        )
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: running.stop())
        log.info("waiting for tasks")
        running.run()
    # Python would wait for any thread that an abandoned task had started.
    sys.stdout.flush()
    os._exit(0)
