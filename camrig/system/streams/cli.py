"""`camrig system streams`."""

import json
import logging
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from importlib import import_module
from pathlib import Path

import click

from camrig.system import streams as library
from camrig.system.service.address import Address
from camrig.system.service.options import Command, data_option, listen_option
from camrig.system.streams.requests import Info
from camrig.system.streams.times import SECOND, Bound, bound, format_time
from camrig.units import parse_duration, parse_size

log = logging.getLogger(__name__)

_DATA = "streams-data"
_VARIABLES = {"now": library.NOW, "newest": library.NEWEST, "oldest": library.OLDEST}
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def parse_time(text: str) -> Bound:
    text = text.strip()
    if match := re.fullmatch(r"(now|newest|oldest)\s*(?:([+-])(.+))?", text.lower()):
        offset = round(parse_duration(match[3]) * SECOND) if match[3] else 0
        return _VARIABLES[match[1]] + (-offset if match[2] == "-" else offset)
    if match := re.fullmatch(r"(\d{9,10})(?:\.(\d{1,9}))?", text):
        return int(match[1] + (match[2] or "").ljust(9, "0"))
    if re.fullmatch(r"\d{18,19}|0", text):
        return int(text)
    try:
        return bound(datetime.fromisoformat(text))
    except ValueError:
        raise ValueError(
            f'"{text}" is not a time: write it like 2027-01-15T08:00:00Z, now-5m, oldest+10s or '
            "newest, or as seconds or nanoseconds since 1970"
        ) from None


def _store_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        click.option(
            "--data",
            "--store",
            "store",
            default=_DATA,
            show_default=True,
            metavar="DIR|URL",
            help="A data directory, which may be in use, or tcp://HOST:PORT.",
        ),
        click.option(
            "--token-file", type=_FILE, help="The server's token. Default: $CAMRIG_STREAMS_TOKEN."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@contextmanager
def _reading(store: str, token_file: Path | None) -> Iterator[library.Store]:
    with library.open(store, token=token_file, readonly=True) as opened, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: click.echo(message, err=True)
        yield opened


@click.group()
def streams() -> None:
    """Keep every camera's past, and read it back by time."""


@streams.command()
@listen_option(7400, "Where clients connect.")
@data_option(_DATA, "Where channels are kept.")
@click.option(
    "--token-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The token that clients must give; made if missing. Default: DIR/token.",
)
@click.option("--open", "is_open", is_flag=True, help="Ask for no token. For trusted networks.")
@click.option(
    "--backend", help="For new channels: ring (default), sqlite, null or s3://BUCKET/PATH."
)
@click.option("--max-size", type=parse_size, metavar="SIZE", help="For each new channel, like 2GB.")
@click.option(
    "--max-age", type=parse_duration, metavar="DURATION", help="For new channels, like 7d."
)
@click.option("--sync", is_flag=True, help="In new channels, every put waits for the disk.")
@click.option(
    "--memory",
    type=parse_size,
    default="64MiB",
    show_default=True,
    metavar="SIZE",
    help="For recent items, in all.",
)
@click.option(
    "--replicate",
    multiple=True,
    metavar="tcp://HOST:PORT/PATTERN",
    help="Keep a copy of that server's matching channels. May be repeated.",
)
@click.option("--source-token-file", type=_FILE, help="The token of the servers to replicate.")
@click.option(
    "--plugin",
    multiple=True,
    metavar="MODULE",
    help="A module that adds back ends or pickling handlers. May be repeated.",
)
def serve(
    listen: Address,
    data: Path,
    token_file: Path | None,
    is_open: bool,
    memory: int,
    replicate: tuple[str, ...],
    source_token_file: Path | None,
    plugin: tuple[str, ...],
    **defaults: object,
) -> None:
    """Serve a data directory, until SIGTERM or Ctrl-C."""
    from camrig.system.service import serving, tokens
    from camrig.system.streams import server
    from camrig.system.streams.backends import try_backend
    from camrig.system.streams.directory import Directory
    from camrig.system.streams.replica import Replicator

    serving.start_logging()
    serving.raise_descriptor_limit()
    for module in plugin:
        try:
            import_module(module)
        except (ImportError, TypeError, ValueError) as error:
            hint = f"{error}; name a module that is installed or on PYTHONPATH"
            raise click.BadParameter(hint, param_hint="--plugin") from error
    stated = {name: value for name, value in defaults.items() if value is not None}
    try_backend(str(stated.get("backend", "ring")))
    with ExitStack() as stack:
        listener = stack.enter_context(serving.bind(listen))
        directory = stack.enter_context(closing(Directory(data, memory=memory, defaults=stated)))
        token_file = token_file or data / "token"
        token = None if is_open else tokens.stored_token(token_file)
        for url in replicate:
            stack.callback(Replicator(directory, url, source_token_file).close)
        listener.listen(server.MAX_CONNECTIONS)
        guard = "open to all" if is_open else f"the token is in {token_file}"
        log.info("serving %s on tcp://%s; %s", data, serving.bound_address(listener), guard)
        serving.run(server.serve(listener, directory, token))


@streams.command()
@_store_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with times in nanoseconds.")
def ls(store: str, token_file: Path | None, as_json: bool) -> None:
    """List the channels."""
    import msgspec

    infos = []
    with _reading(store, token_file) as opened:
        for name in (names := opened.names()):
            try:
                infos.append(opened.channel(name, create=False).info())
            except (library.StorageError, library.Refused) as error:
                click.echo(f"{name}: {error}", err=True)
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(infos), indent=2))
    else:
        _print_table(infos)
    if len(infos) < len(names):
        raise click.exceptions.Exit(1)


def _print_table(infos: list[Info]) -> None:
    rows = [["CHANNEL", "ITEMS", "MB", "OLDEST", "NEWEST", "BACK END"]]
    for info in infos:
        times = ["-" if time is None else format_time(time) for time in (info.oldest, info.newest)]
        backend = info.settings.backend + (" (replica)" if info.settings.replica else "")
        rows.append([info.name, str(info.count), f"{info.size / 1e6:.1f}", *times, backend])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


@streams.command()
@click.argument("channel")
@_store_options
@click.option(
    "--from", "lower", type=parse_time, default="oldest", show_default=True, metavar="TIME"
)
@click.option("--to", "upper", type=parse_time, default="now", show_default=True, metavar="TIME")
@click.option("-o", "--out", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def export(
    channel: str,
    store: str,
    token_file: Path | None,
    lower: Bound,
    upper: Bound,
    out: Path,
    force: bool,
) -> None:
    """Write a channel's video as MP4, from a key frame, without re-encoding.

    TIME is like 2027-01-15T08:00:00Z (local time if it names no zone), now-5m, oldest+10s or
    newest, or seconds or nanoseconds since 1970.
    """
    if out.suffix.lower() not in (".mp4", ".m4v"):
        raise click.BadParameter(f"{out} would hold MP4: name it like clip.mp4", param_hint="--out")
    if out.exists() and not force:
        raise click.BadParameter(f"{out} exists: pass --force to replace it", param_hint="--out")
    if not out.parent.is_dir():
        raise click.BadParameter(f"there is no directory {out.parent}", param_hint="--out")
    with _reading(store, token_file) as opened:
        clip = library.export(opened.channel(channel, create=False), lower, upper, out)
    click.echo(f"{out}: {clip.frames} frames, {format_time(clip.start)} to {format_time(clip.end)}")


@streams.command()
@click.argument("channels", nargs=-1)
@_store_options
def verify(channels: tuple[str, ...], store: str, token_file: Path | None) -> None:
    """Check every item of these channels, or of all. Exits with 1 if anything is damaged."""
    damaged = False
    with _reading(store, token_file) as opened:
        for name in channels or opened.names():
            try:
                health = opened.channel(name, create=False).verify()
                lines = [*health.damage, f"{health.sound} items are sound"]
                damaged |= bool(health.damage)
            except library.StorageError as error:
                lines, damaged = [str(error)], True
            for line in lines:
                click.echo(f"{name}: {line}")
    if damaged:
        raise click.exceptions.Exit(1)
