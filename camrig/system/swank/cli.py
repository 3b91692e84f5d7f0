"""`camrig system swank`."""

import logging
import os
from pathlib import Path

import click

from camrig.units import parse_duration


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise ValueError(f'"{text}" is not an address: write it like 127.0.0.1:8080')
    return host.strip("[]") or "127.0.0.1", int(port)


@click.group()
def swank() -> None:
    """Watch cameras, and show what moves to human spotters."""


@swank.command()
@click.option(
    "--cameras",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV file with the columns name and url, or a rig's inventory.",
)
@click.option(
    "--listen",
    type=_address,
    default="127.0.0.1:8080",
    show_default=True,
    metavar="HOST:PORT",
    help="Where spotters connect.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default="swank-data",
    show_default=True,
    help="Where alerts are kept.",
)
@click.option(
    "--interval",
    type=parse_duration,
    default="4s",
    show_default=True,
    metavar="DURATION",
    help="The mean time between the pictures judged from one camera.",
)
@click.option(
    "--detectors",
    type=click.IntRange(min=1),
    default=2,
    show_default=True,
    help="How many detector processes run.",
)
def serve(
    cameras: Path, listen: tuple[str, int], data: Path, interval: float, detectors: int
) -> None:
    """Read the cameras and serve their threats, until SIGTERM or Ctrl-C."""
    # Importing numpy would start threads, which nothing here uses, in a process that forks.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from camrig.system.swank import server
    from camrig.system.swank.alerts import Alerts
    from camrig.system.swank.cameras import read_cameras

    try:
        listed = read_cameras(cameras)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--cameras") from error
    try:
        alerts = Alerts(data)
        listener = server.bind(*listen)
    except OSError as error:
        raise click.ClickException(str(error)) from error
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    server.serve(listed, listener, alerts, interval, detectors)
