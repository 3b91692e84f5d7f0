"""`camrig system locations`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from camrig.errors import UsageError, suggest
from camrig.extras import need
from camrig.system.service.address import Address
from camrig.system.service.options import data_option, listen_option
from camrig.units import parse_duration, parse_size

if TYPE_CHECKING:
    from ssl import SSLContext

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_AIRLINER = 350.0  # metres a second, with a tail wind
_OTHER_FILES = 100  # descriptors for the journal, the links and clients being dismissed


@click.group()
def locations() -> None:
    """Keep track of where people are, in zones."""


@locations.command(context_settings={"show_default": True})
@click.option("--zone", type=click.IntRange(1, 9999), required=True, help="This zone's id.")
@click.option("--zones", type=_FILE, help="The TOML file that lists all zones, if there are more.")
@listen_option(7400, "Where clients and other zones connect.")
@data_option("locations-data", "Where the journal is kept.")
@click.option("--open", "open_", is_flag=True, help="Let anybody read and move anybody.")
@click.option("--secret", type=_FILE, help="A file of random text, the same on every server.")
@click.option("--nats", metavar="URL,...", help="Keep the journal in JetStream, for hot spares.")
@click.option("--tls-cert", type=_FILE, help="Speak only TLS, with this PEM certificate chain.")
@click.option("--tls-key", type=_FILE, help="Its key, if that is not in the same file.")
@click.option("--tls-ca", type=_FILE, help="Trust these for other zones, not the system's.")
@click.option(
    "--max-speed",
    type=click.IntRange(min=0),
    metavar="M/S",
    help=f"Refuse faster jumps; 0 refuses none.  [default: {_AIRLINER:g}, or 0 with --open]",
)
@click.option(
    "--history",
    type=parse_duration,
    default="24h",
    metavar="DURATION",
    help="How long past positions are kept.",
)
@click.option(
    "--history-size",
    type=parse_size,
    default="200MB",
    metavar="SIZE",
    help="The memory for them, in equal shares for all users.",
)
@click.option(
    "--max-connections",
    type=click.IntRange(min=2),
    default=20_000,
    help="Beyond this, the oldest that do not poll are shed.",
)
def serve(
    zone: int,
    zones: Path | None,
    listen: Address,
    data: Path,
    open_: bool,
    secret: Path | None,
    nats: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    tls_ca: Path | None,
    max_speed: int | None,
    history: float,
    history_size: int,
    max_connections: int,
) -> None:
    """Serve one zone, until SIGTERM or Ctrl-C."""
    from camrig.system.locations import server
    from camrig.system.locations.commands import Policy
    from camrig.system.locations.directory import Entry, read_zones
    from camrig.system.locations.journal import Journal, SqliteJournal
    from camrig.system.locations.term import Settings
    from camrig.system.service import serving
    from camrig.system.service.tokens import stored_token

    listener = serving.bind(listen)
    alone = Entry(zone, f"zone-{zone}", (0.0, 0.0), [serving.bound_address(listener)])
    directory = read_zones(zones) if zones else {zone: alone}
    if zone not in directory:
        raise UsageError(f"{zones} has no zone {zone}; {suggest(str(zone), map(str, directory))}")
    if len(directory[zone].servers) > 1 and not nats:
        raise UsageError(
            f"{zones} gives zone {zone} several servers, and each would go its own way: "
            "give them one journal with --nats"
        )
    if (nats or len(directory) > 1) and not (secret or open_):
        raise UsageError(
            "servers that work together need the same --secret FILE; "
            "make one with `openssl rand -hex 16 > FILE`"
        )
    tls = _tls(tls_cert, tls_key, tls_ca)
    journal: Journal
    if nats:
        need("nats")
        from camrig.system.locations.jetstream import JetStreamJournal

        journal = JetStreamJournal([url.strip() for url in nats.split(",")], zone)
    else:
        journal = SqliteJournal(data)
    key = "" if open_ and not secret else stored_token(secret or data / "secret")
    settings = Settings(
        zone,
        directory,
        Policy(key, open_, history),
        _AIRLINER if max_speed is None and not open_ else max_speed,
        history_size,
        min(max_connections, serving.raise_descriptor_limit() - _OTHER_FILES),
        *tls,
    )
    serving.start_logging()
    serving.run(server.serve(settings, listener, journal))


def _tls(
    certificate: Path | None, key: Path | None, authority: Path | None
) -> "tuple[SSLContext | None, SSLContext | None]":
    """For serving, and for dialling other zones."""
    import ssl

    if certificate is None:
        if key or authority:
            raise UsageError("--tls-key and --tls-ca need --tls-cert")
        return None, None
    try:
        serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        serving.load_cert_chain(certificate, key)
        return serving, ssl.create_default_context(cafile=authority)
    except ssl.SSLError as error:
        raise UsageError(
            f"--tls-cert, --tls-key and --tls-ca take PEM files, and the key must be the "
            f"certificate's: {error}"
        ) from error
