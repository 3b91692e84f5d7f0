from camrig.firmware_stubs.quirk import NAL_CODECS, Quirk


class ChangingSsrc(Quirk):
    """Every GOP has a new SSRC."""

    name = "changing-ssrc"
    codecs = NAL_CODECS

    def ssrc(self, ssrc: int) -> int:
        return (ssrc + 0x9E3779B9) % 2**32
