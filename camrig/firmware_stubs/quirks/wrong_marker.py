from camrig.firmware_stubs.quirk import NAL_CODECS, Quirk
from camrig.firmware_stubs.rtp_payloads import PARAMETER_SETS, Payload, unit_type


class WrongMarker(Quirk):
    """The marker bit, which should end a frame (RFC 6184, 5.1), is set on parameter sets too."""

    name = "wrong-marker"
    codecs = NAL_CODECS

    def payloads(self, payloads: list[Payload], codec: str) -> list[Payload]:
        return [
            Payload(data, marker or unit_type(data, codec) in PARAMETER_SETS[codec])
            for data, marker in payloads
        ]


class NoMarker(Quirk):
    """The marker bit is never set: only the next time stamp ends a frame."""

    name = "no-marker"
    codecs = NAL_CODECS

    def payloads(self, payloads: list[Payload], codec: str) -> list[Payload]:
        return [Payload(payload.data) for payload in payloads]
