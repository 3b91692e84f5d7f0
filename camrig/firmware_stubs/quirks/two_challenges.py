from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class TwoChallenges(Quirk):
    """A 401 has two WWW-Authenticate headers, Digest and then Basic. Either will do.

    Reported of a Hikvision DS-2CD1148-I/B. It breaks no rule (RFC 9110, 11.6.1).
    https://github.com/AlexxIT/go2rtc/issues/2232
    """

    name = "two-challenges"
    protocols = ("rtsp", "http", "onvif")
    needs_password = True

    def schemes(self, schemes: tuple[str, ...]) -> tuple[str, ...]:
        return "digest", "basic"


class Sha256Only(Quirk):
    """Only SHA-256 Digest is offered, and the algorithm is quoted, against RFC 7616, 3.3.

    Reported of a Prama PT-NC143D3-WNM, with Hikvision's firmware V5.8.5.
    https://github.com/AlexxIT/go2rtc/pull/2344
    """

    name = "sha256-only"
    protocols = ("rtsp", "http", "onvif")
    needs_password = True

    def schemes(self, schemes: tuple[str, ...]) -> tuple[str, ...]:
        return ("digest-sha256",)

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.changing("WWW-Authenticate", "=SHA-256", '="SHA-256"')
