from camrig.firmware_stubs.quirk import Quirk


class StaleSession(Quirk):
    """A session closed without TEARDOWN sends its packets into the client's next connection.

    Old live555 servers go on writing to the descriptor's number until the session times out.
    """

    name = "stale-session"
    transport = "tcp"

    def lingers(self, does: bool) -> bool:
        return True
