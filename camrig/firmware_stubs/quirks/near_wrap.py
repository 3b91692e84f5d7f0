from camrig.firmware_stubs.quirk import Origin, Quirk


class NearWrap(Quirk):
    """Sequence numbers wrap after 50 packets, and the 32-bit clock after 5 s.

    No device is known to start there on purpose, but every long session gets there. It breaks no
    rule (RFC 3550, 5.1).
    """

    name = "near-wrap"

    def origin(self, origin: Origin, clock: int) -> Origin:
        return origin._replace(sequence=2**16 - 50, timestamp=2**32 - 5 * clock)
