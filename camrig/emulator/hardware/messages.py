"""What the init asks of the steward. Each is answered with a Reply."""

from msgspec import Struct

from camrig.emulator.plan import Device, Zone


class Attach(Struct, tag=True):
    """Comes with the namespace where the rig's end of the cable is to be."""

    device: Device
    zones: list[Zone]


class SetPower(Struct, tag=True):
    device: str
    on: bool


class Leave(Struct, tag=True):
    """Everything is to be put back as it was."""
