"""A device, as a scenario gives it."""

import re
from ipaddress import IPv4Address
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from camrig.emulator import plan
from camrig.emulator.model import Command, Mistake, Model, Text
from camrig.emulator.nic import Nic

_CABLES = ("interface", "tap", "netns", "machine")
_QEMU_MAC = "52:54:00:12:34:56"  # what QEMU gives a guest's first card


def _mac(text: str) -> str:
    mac = text.lower().replace("-", ":")
    if not re.fullmatch(r"[0-9a-f][02468ace](:[0-9a-f]{2}){5}", mac):
        raise ValueError(f'"{text}" is not a card\'s MAC: write it like "02:00:5e:10:00:01"')
    return mac


def _interface(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,14}", name, re.ASCII):
        raise ValueError(f'"{name}" cannot name an interface: use up to 15 characters, like eth1')
    return name


InterfaceName = Annotated[str, AfterValidator(_interface)]


class Switch(Model):
    """Commands for a switched socket or a PoE port."""

    off: Command
    """Run when a `power-cut` or `reboot` begins."""
    on: Command
    """Run when it ends."""


class Device(Model):
    """Something real, joined to its zone by one of four kinds of cable."""

    interface: InterfaceName | None = None
    """For hardware: the machine's interface that it is plugged into."""
    tap: InterfaceName | None = None
    """For a virtual machine: its tap, which is made if missing."""
    netns: Text | None = None
    """For a container: the path of its network namespace."""
    machine: InterfaceName | None = None
    """For programs on this machine: the name of a card that the rig gives it."""
    mac: Annotated[str, AfterValidator(_mac)] | None = None
    """The device's own. `interface` needs it; `tap` has QEMU's `52:54:00:12:34:56`."""
    address: IPv4Address | None = None
    """For a device with a fixed address; give the zone a `subnet` to match. Without it, the next
    after the cameras."""
    nic: Nic = Field(default_factory=Nic)
    """Shapes its cable."""
    start: Command | None = None
    """Run when the rig comes up. For `netns`, that is before the cable is joined."""
    stop: Command | None = None
    """Run when the rig goes down."""
    power: Switch | None = None
    """How to cut its power."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if sum(getattr(self, cable) is not None for cable in _CABLES) != 1:
            raise ValueError(f"a device needs exactly one of {', '.join(_CABLES)}")
        if self.interface and not self.mac:
            raise Mistake("give the device's `mac`, since the cable may lead to others too")
        return self

    def planned(self, default_rate: int, mac: str, **fields: Any) -> plan.Device:
        cable = next(cable for cable in _CABLES if getattr(self, cable))
        return plan.Device(
            **fields,
            mac=self.mac or (_QEMU_MAC if self.tap else mac),
            nic=self.nic.shape(default_rate),
            cable=cable,
            where=str(getattr(self, cable)),
            start=self.start,
            stop=self.stop,
            off=self.power.off if self.power else None,
            on=self.power.on if self.power else None,
        )
