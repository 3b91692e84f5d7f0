from camrig.firmware_stubs.quirk import NAL_CODECS, Quirk


class ChangingSsrc(Quirk):
    """Every GOP has a new SSRC.

    Reported of a Uniview camera. RFC 3550, 8.2 has a source change its SSRC after a collision or a
    change of address, and SETUP's reply named the first one (RFC 2326, 12.39).
    https://github.com/bluenviron/gortsplib/issues/687
    """

    name = "changing-ssrc"
    codecs = NAL_CODECS

    def ssrc(self, ssrc: int) -> int:
        return (ssrc + 0x9E3779B9) % 2**32
