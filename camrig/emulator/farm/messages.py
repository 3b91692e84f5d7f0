"""What the init tells a farm process, and what it hears back besides events."""

from msgspec import Struct

from camrig.emulator.effects import AnyCameraEffect


class SetEffects(Struct, tag=True):
    """All the effects now in force on each named camera. Other cameras keep theirs."""

    cameras: dict[str, list[AnyCameraEffect]]
