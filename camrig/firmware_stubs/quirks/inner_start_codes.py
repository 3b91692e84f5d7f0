from camrig.firmware_stubs.quirk import Quirk
from camrig.firmware_stubs.rtp_payloads import PARAMETER_SETS, unit_type


class InnerStartCodes(Quirk):
    """A key frame's SPS, PPS and picture are joined by start codes, and sent as one NAL unit."""

    name = "inner-start-codes"
    codecs = ("h264",)

    def units(self, units: list[bytes], codec: str) -> list[bytes]:
        key = unit_type(units[0], codec) in PARAMETER_SETS[codec]
        return [b"\0\0\0\1".join(units)] if key else units
