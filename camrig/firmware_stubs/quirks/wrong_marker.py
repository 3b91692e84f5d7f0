from camrig.firmware_stubs.quirk import NAL_CODECS, Quirk
from camrig.firmware_stubs.rtp_payloads import PARAMETER_SETS, Payload, unit_type


class WrongMarker(Quirk):
    """The marker bit, which should end a frame (RFC 6184, 5.1), is set on parameter sets too.

    Reported of a Reolink RLC-822A, firmware v3.0.0.177_21012107, for the SPS. That camera also
    gives its parameter sets the time stamp of the frame before, which ours does not.
    https://github.com/scottlamb/retina/issues/13
    """

    name = "wrong-marker"
    codecs = NAL_CODECS

    def payloads(self, payloads: list[Payload], codec: str) -> list[Payload]:
        return [
            Payload(data, marker or unit_type(data, codec) in PARAMETER_SETS[codec])
            for data, marker in payloads
        ]


class NoMarker(Quirk):
    """The marker bit is never set: only the next time stamp ends a frame.

    No camera is confirmed to do it; it is reported of live555's proxy. A sender should set the bit,
    but a receiver must not rely on it (RFC 6184, 5.1).
    https://github.com/ngraziano/SharpRTSP/issues/57
    """

    name = "no-marker"
    codecs = NAL_CODECS

    def payloads(self, payloads: list[Payload], codec: str) -> list[Payload]:
        return [Payload(payload.data) for payload in payloads]
