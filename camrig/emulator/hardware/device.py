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
    on: Command


class Device(Model):
    """Something real, joined to its zone by one of four kinds of cable."""

    interface: InterfaceName | None = None
    tap: InterfaceName | None = None
    netns: Text | None = None
    machine: InterfaceName | None = None
    mac: Annotated[str, AfterValidator(_mac)] | None = None
    address: IPv4Address | None = None
    nic: Nic = Field(default_factory=Nic)
    start: Command | None = None
    stop: Command | None = None
    power: Switch | None = None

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
