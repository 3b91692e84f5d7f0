"""Zones, cameras, hosts, devices and links, as a value. Describing one touches no kernel state."""

import re
import unicodedata
from ipaddress import IPv4Network
from pathlib import PurePosixPath
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    WrapSerializer,
    field_validator,
    model_validator,
)

from camrig.emulator.camera_group import Cameras
from camrig.emulator.hardware.device import Device
from camrig.emulator.model import Command as Command
from camrig.emulator.model import (
    Duration,
    Mistake,
    Model,
    OneOrMore,
    Rate,
    Share,
    Size,
    Target,
    Text,
)
from camrig.emulator.nic import Buffer, Nic
from camrig.errors import suggest
from camrig.netns.shape import Shape

MOST_ZONES = 100
NEEDS_DELAY = "a packet is reordered by skipping the delay: give a `delay` too"


def _named(pattern: str, rule: str) -> AfterValidator:
    def check(name: str) -> str:
        # `\w` leaves out combining marks, of which macOS makes accents and Hindi its vowels.
        letters = "".join("é" if unicodedata.category(c)[0] == "M" else c for c in name)
        if not re.fullmatch(pattern, letters):
            raise ValueError(f'"{name}" cannot be a name here: use up to 50 {rule}')
        return name

    return AfterValidator(check)


def regular_expression(pattern: str) -> str:
    if not pattern:
        raise ValueError("an empty pattern matches anything: say what to look for, in quotes")
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(
            f'"{pattern}" is not a regular expression ({error}); for plain text write '
            f"'{re.escape(pattern)}'"
        ) from None
    return pattern


Label = Annotated[str, _named(r"\w[\w.-]{0,49}", "letters, digits, dots and dashes")]
HostName = Annotated[
    str,
    _named(
        r"(?!localhost$)(?![\d.]+$)[A-Za-z0-9][A-Za-z0-9_.-]{0,49}",
        "unaccented letters, digits and dashes, since it must resolve as a host name",
    ),
]
Pattern = Annotated[str, AfterValidator(regular_expression)]
Delay = Annotated[Duration, Field(le=30)]
EmptyIfBlank = BeforeValidator(lambda value: {} if value is None else value)


class Ready(Model):
    """A process is ready when all that is given here holds."""

    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """It accepts TCP connections on this port."""
    log: Pattern | None = None
    """Its output matches this regular expression."""
    command: Command | None = None
    """This shell command exits with 0."""
    exit: Annotated[int, Field(ge=0, le=255)] | None = None
    """It exits with this status, as a set-up step does."""
    timeout: Duration = 60
    """After this the run fails."""


class Process(Model):
    """A program on a host. Text alone stands for its `command`."""

    command: Command
    """Run by `/bin/sh`."""
    each: Target | None = None
    """One copy for each of these cameras: `nvr/recorder-gate-1` and so on."""
    env: Annotated[dict[Annotated[Text, Field(pattern="^[^=]+$")], Text], EmptyIfBlank] = {}
    """Added to its environment."""
    restart: Annotated[str, Field(json_schema_extra={"enum": ["never", "always"]})] = "never"
    """The pause before a restart grows from 0.1 s to 2 s while lives are short."""
    after: Annotated[list[str], OneOrMore] = []
    """It starts once these processes are ready. A bare name means one on the same host."""
    ready: Ready = Field(default_factory=Ready)
    """Without it, a process is ready once started."""
    stop_timeout: Duration | None = None
    """Replaces the scenario's."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, data: Any) -> Any:
        return {"command": data} if isinstance(data, str) else data

    @field_validator("restart")
    @classmethod
    def _policy(cls, policy: str) -> str:
        if policy not in ("never", "always"):
            raise ValueError(
                f'no restart policy "{policy}"; {suggest(policy, ["never", "always"])}'
            )
        return policy


class Host(Model):
    """A machine that runs your programs."""

    nic: Nic = Field(default_factory=Nic)
    """Its network card."""
    disk: Annotated[Size, Field(ge=64_000)] | None = None
    """Limits the host's directory, with its `mounts`. `disk-full` needs it."""
    mounts: Annotated[dict[Text, Text], EmptyIfBlank] = {}
    """Backs each absolute path with a directory under the host's own."""
    run: Annotated[dict[Label, Process], EmptyIfBlank] = {}
    """Its processes, by name."""

    @field_validator("mounts")
    @classmethod
    def _within_its_directory(cls, mounts: dict[str, str]) -> dict[str, str]:
        for target, source in mounts.items():
            if not target.startswith("/") or len(PurePosixPath(target).parts) < 2:
                raise Mistake(f'"{target}" must be an absolute path, such as /var/lib/nvr', target)
            if source.startswith("/") or ".." in PurePosixPath(source).parts:
                raise Mistake(f'"{source}" must lie within the host\'s directory: try data', target)
        return mounts


class Zone(Model):
    """A switched LAN behind a router."""

    at: (
        tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]
        | None
    ) = None
    """Latitude and longitude, which give links their default delay."""
    subnet: IPv4Network | None = None
    """A private network; without it, the next free `10.N.0.0/16`. The router takes the first
    address, then hosts, then cameras, in the file's order."""
    cameras: Annotated[dict[HostName, Cameras], EmptyIfBlank] = {}
    """Groups of cameras, by name."""
    hosts: Annotated[dict[HostName, Host], EmptyIfBlank] = {}
    """By name."""
    devices: Annotated[dict[HostName, Device], Field(max_length=100), EmptyIfBlank] = {}
    """Hardware, containers and virtual machines, by name."""

    @field_validator("subnet")
    @classmethod
    def _private(cls, subnet: IPv4Network | None) -> IPv4Network | None:
        private = map(IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"))
        if subnet and not any(subnet.subnet_of(block) for block in private):
            raise ValueError(f"{subnet} is not a private network: use one like 10.1.0.0/16")
        return subnet


class Direction(Model):
    """What a link does to the packets that go one way."""

    delay: Delay | None = None
    """One way."""
    jitter: Delay = 0
    """The delay varies evenly by this much either way. Order is kept."""
    loss: Share = 0
    """The chance that a packet is lost."""
    reorder: Share = 0
    """The chance that a packet skips the delay."""
    duplicate: Share = 0
    """The chance that a packet arrives twice."""
    rate: Rate | None = None
    """Ethernet headers included."""
    buffer: Buffer | None = None
    """What may wait for the rate. Without it, 50 ms' worth, or ten frames if more."""

    def shape(self) -> Shape:
        return Shape(
            self.rate,
            self.buffer,
            self.delay or 0.0,
            self.jitter,
            self.loss,
            self.reorder,
            self.duplicate,
        )


def _only_given(back: Direction | None, _: Any) -> Any:
    return back and back.model_dump(mode="json", exclude_unset=True)


class Link(Direction):
    """The WAN link between two zones. Each direction has these figures.

    Unless given, the rate is `1gbit`, and the delay between zones with `at` is 7.5 ms per 1000 km.
    """

    between: tuple[str, str]
    """The two zones."""
    back: Annotated[Direction | None, WrapSerializer(_only_given)] = None
    """The figures that differ from the second zone to the first, as in `{rate: 5mbit}`."""

    def directions(self) -> tuple[Direction, Direction]:
        """From the first zone to the second, and back, where only what `back` gives differs."""
        given = self.back.model_fields_set if self.back else ()
        return self, self.model_copy(update={name: getattr(self.back, name) for name in given})


class Topology(Model):
    zones: Annotated[dict[Label, Zone], Field(min_length=1, max_length=MOST_ZONES)]
    """By name."""
    links: Annotated[list[Link], BeforeValidator(lambda value: value or [])] = []
    """Every pair of zones has a link, listed or not."""
    stop_timeout: Duration = 10
    """From SIGTERM to SIGKILL."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        from camrig.emulator.layout import lay_out

        lay_out(self)
        return self
