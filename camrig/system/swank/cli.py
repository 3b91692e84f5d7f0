"""`camrig system swank`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from camrig.errors import UsageError
from camrig.system.service.address import Address
from camrig.system.service.options import data_option, listen_option
from camrig.units import parse_duration, parse_size

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _option(name: str, type: Any, default: object, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(
        name, type=type, default=default, show_default=True, metavar=metavar, help=help
    )


def _webhook(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("write it like https://HOST/PATH")
    return url


def _gap(text: str) -> float:
    if (seconds := parse_duration(text)) < 0.1:
        raise ValueError("use 100ms or more")
    return seconds


_data = data_option("swank-data", "Where alerts and the secret behind all keys are kept.")
_interval = _option(
    "--interval",
    _gap,
    "2.5s",
    "DURATION",
    "The most time between a camera's judged pictures.",
)
_detector = _option(
    "--detector",
    str,
    "camrig.system.swank.motion:detect",
    "MODULE:FUNCTION",
    "What judges a picture.",
)


@click.group()
def swank() -> None:
    """Watch cameras, and show what moves to human spotters."""
    # Importing numpy would start threads, which nothing here uses, in a process that forks.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@swank.command()
@click.option("--cameras", required=True, type=_FILE, help="A CSV file with name and url columns.")
@listen_option(8080, "Where spotters and operators connect.")
@_data
@_interval
@_detector
@_option("--detectors", click.IntRange(1, 256), 2, "N", "How many detector processes run.")
@_option("--detector-memory", parse_size, "400MB", "SIZE", "A larger detector is replaced.")
@_option("--min-free-memory", parse_size, "250MB", "SIZE", "With less free, load is shed.")
@_option("--quorum", click.IntRange(min=1), 5, "N", "How many different spotters decide.")
@click.option("--webhook", type=_webhook, metavar="URL", help="Where each alert is posted.")
@click.option("--record", metavar="URL", help="A Streams server that is to keep every camera.")
@click.option(
    "--record-token-file", "record_token", type=_FILE, help="Default: $CAMRIG_STREAMS_TOKEN."
)
def serve(cameras: Path, listen: Address, **options: Any) -> None:
    """Read the cameras and serve their threats, until SIGTERM or Ctrl-C."""
    from camrig.system.service.serving import start_logging
    from camrig.system.streams.directory import check_name
    from camrig.system.swank import routines, server
    from camrig.system.swank.cameras import read_cameras
    from camrig.system.swank.settings import Settings

    settings = Settings(**options)
    try:
        listed = read_cameras(cameras)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--cameras") from error
    routines.try_loading(settings.detector)
    if writer := settings.writer():  # a wrong location is refused now, not by every reader
        writer.close()
        for camera in listed:  # or its every read would fail, and it would go unwatched
            check_name(camera.name)
    start_logging()
    try:
        server.serve(listed, listen, settings)
    except OSError as error:
        raise click.ClickException(str(error)) from error


@swank.command()
@click.argument("name", type=str.lower)
@click.option("--operator", is_flag=True, help="Also opens the operator's page.")
@click.option("--revoke", is_flag=True, help="Shut NAME out instead, at once and for good.")
@_data
def key(name: str, operator: bool, revoke: bool, data: Path) -> None:
    """Print the key with which NAME logs in."""
    from camrig.system.swank.keys import SECRET_VARIABLE, Keys, Login

    try:
        has_secret = (data / "secret").exists()
        if revoke and not has_secret and not (data / "lock").exists():
            raise UsageError(f"no Swank has used {data}: give the server's --data")
        if not has_secret and not os.environ.get(SECRET_VARIABLE):
            click.echo(f"Making a new secret: this key is for `serve --data {data}`.", err=True)
        if revoke:
            Keys(data).revoke(name)
        else:
            click.echo(Keys(data).issue(Login(name, operator)))
    except OSError as error:
        raise click.ClickException(str(error)) from error


@swank.command()
@click.argument("url")
@_option("--frames", click.IntRange(min=1), 3, "N", "How many pictures to read.")
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="Keep them here.")
@_option("--patience", parse_duration, "20s", "DURATION", "How long to wait for a picture.")
def probe(url: str, frames: int, save: Path | None, patience: float) -> None:
    """Tell whether the camera at URL can be read."""
    from setproctitle import setproctitle

    setproctitle("swank probe")  # the URL may hold a password
    import asyncio
    from itertools import count

    from camrig.system.swank import pictures
    from camrig.system.swank import probe as prober
    from camrig.system.swank.cameras import parse_camera
    from camrig.system.swank.sink import describe

    try:
        camera = parse_camera("the camera", url)
    except ValueError as error:
        raise UsageError(str(error)) from error
    numbers = count(1)

    def show(codec: str, picture: Any) -> None:
        line = f"picture {(number := next(numbers))}: {codec}, {picture.width}x{picture.height}"
        if save:
            path = save / f"{number:04}.jpg"
            try:
                save.mkdir(parents=True, exist_ok=True)
                path.write_bytes(pictures.encode(picture, quality=92, longest=1 << 16))
            except OSError as error:  # which is not the camera's fault
                raise click.UsageError(f"cannot save {path}: {error.strerror}") from error
            line += f", saved as {path}"
        click.echo(line)

    try:
        damaged = asyncio.run(prober.probe(camera, frames, patience, show))
    except (OSError, ValueError) as error:
        raise click.ClickException(f"cannot read {camera.authority}: {describe(error)}") from None
    click.echo(f"Swank can read {camera.authority}" + f"; {damaged} were damaged" * bool(damaged))


@swank.command()
@click.argument("file", type=_FILE)
@_interval
@_detector
def detect(file: Path, interval: float, detector: str) -> None:
    """Judge a video as `serve` would, and print each chunk's threat as CSV."""
    from camrig.system.swank import offline, routines

    routines.try_loading(detector)
    judged = False
    try:
        for number, (start, end, verdict) in enumerate(offline.verdicts(file, detector, interval)):
            if not number:
                click.echo("start,end,threat,reported")
            reported = "yes" if verdict.reported else "no"
            click.echo(f"{start:.3f},{end:.3f},{verdict.threat:.3f},{reported}")
            if verdict.error:
                click.echo(f"not judged at {end:.3f} s: {verdict.error}", err=True)
            judged |= not verdict.error
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from error
    if not judged:
        raise click.ClickException(f"none of {file} could be judged")
