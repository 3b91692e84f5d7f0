from camrig.firmware_stubs.quirk import Quirk


class OtherChannels(Quirk):
    """SETUP grants other interleaved channels than were asked for."""

    name = "other-channels"
    transport = "tcp"

    def channels(self, channels: tuple[int, int]) -> tuple[int, int]:
        return (channels[0] + 10) % 256, (channels[1] + 10) % 256
