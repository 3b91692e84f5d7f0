from camrig.firmware_stubs.quirk import Quirk
from camrig.firmware_stubs.rtp_payloads import PARAMETER_SETS, unit_type


class InnerStartCodes(Quirk):
    """A key frame's SPS, PPS and picture are joined by start codes, and sent as one NAL unit.

    Reported of a V380, firmware HwV380E31_WF8_PTZ_WIFI_20201218. A run of FU-A packets carries one
    NAL unit, without start codes (RFC 6184, 5.8).
    https://github.com/scottlamb/retina/pull/100
    """

    name = "inner-start-codes"
    codecs = ("h264",)

    def units(self, units: list[bytes], codec: str) -> list[bytes]:
        key = unit_type(units[0], codec) in PARAMETER_SETS[codec]
        return [b"\0\0\0\1".join(units)] if key else units
