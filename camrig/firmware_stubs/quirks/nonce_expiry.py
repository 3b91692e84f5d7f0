from camrig.firmware_stubs.quirk import Quirk


class NonceExpiry(Quirk):
    """A Digest nonce lasts 20 s, so a keep-alive gets 401 with a new one.

    Reported of an Axis M5525, after 150 s as in the model `axis`; 20 s fits a short run. It breaks
    no rule (RFC 7616, 3.3).
    https://github.com/ngraziano/SharpRTSP/issues/126
    """

    name = "nonce-expiry"
    needs_password = True

    def stale(self, stale: bool, age: float) -> bool:
        return stale or age > 20
