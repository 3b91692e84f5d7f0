from camrig.firmware_stubs.quirk import Quirk


class OtherChannels(Quirk):
    """SETUP grants other interleaved channels than were asked for.

    Reported of an unnamed camera with "Streaming Server/2.9.0.0". It breaks no rule: the reply
    tells the values chosen (RFC 2326, 12.39).
    https://github.com/bluenviron/gortsplib/issues/72
    """

    name = "other-channels"
    transport = "tcp"

    def channels(self, channels: tuple[int, int]) -> tuple[int, int]:
        return (channels[0] + 10) % 256, (channels[1] + 10) % 256
