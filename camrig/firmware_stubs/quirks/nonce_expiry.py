from camrig.firmware_stubs.quirk import Quirk


class NonceExpiry(Quirk):
    """A Digest nonce lasts 20 s, so a keep-alive gets 401 with a new one."""

    name = "nonce-expiry"
    needs_password = True

    def stale(self, stale: bool, age: float) -> bool:
        return stale or age > 20
