from camrig.firmware_stubs.quirk import Quirk


class StaleSession(Quirk):
    """A session closed without TEARDOWN sends its packets into the client's next connection.

    Reported of Reolink cameras with live555 2013.04.08, which goes on writing to the descriptor's
    number. Interleaved packets belong on the connection that set them up (RFC 2326, 10.12). Those
    cameras name live555 in their SDP, which warns some clients; ours does not.
    https://github.com/scottlamb/retina/issues/17
    https://github.com/blakeblackshear/frigate/issues/1713
    """

    name = "stale-session"
    transport = "tcp"

    def lingers(self, does: bool) -> bool:
        return True
