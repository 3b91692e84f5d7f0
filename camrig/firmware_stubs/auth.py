"""Basic (RFC 7617) and Digest (RFC 7616) authentication, for HTTP and RTSP alike."""

import base64
import hashlib
import hmac
import os
from collections.abc import Sequence
from urllib.request import parse_http_list

from camrig.firmware_stubs.message import Request

USER = "admin"
_DIGESTS = {"MD5": ("digest", hashlib.md5), "SHA-256": ("digest-sha256", hashlib.sha256)}


def same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(), other.encode())


class Guard:
    """A nonce is its time and a signature, so clients cost no memory and a reboot voids them."""

    def __init__(self, password: str, realm: str, qop: bool) -> None:
        self._password, self._realm, self._qop = password, realm, qop
        self._secret = os.urandom(16)

    def challenge(self, scheme: str, now: float, stale: bool) -> str:
        if scheme == "basic":
            return f'Basic realm="{self._realm}"'
        return (
            f'Digest realm="{self._realm}", nonce="{self._nonce(f"{int(now):08x}")}"'
            + ', qop="auth"' * self._qop
            + ", algorithm=SHA-256" * (scheme == "digest-sha256")
            + ", stale=true" * stale
        )

    def login_age(self, request: Request, schemes: Sequence[str]) -> float | None:
        """None unless the password is right. Else the nonce's age: infinite if it is not ours."""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic" and "basic" in schemes:
            right = base64.b64encode(f"{USER}:{self._password}".encode()).decode()
            return 0 if same(given.strip(), right) else None
        pairs = (item.partition("=") for item in parse_http_list(given))
        fields = {key.strip().lower(): value.strip().strip('"') for key, _, value in pairs}
        if scheme.lower() != "digest" or not self._digest_fits(request.method, fields, schemes):
            return None
        nonce = fields.get("nonce", "")
        ours = same(nonce, self._nonce(nonce[:8]))
        return request.at - int(nonce[:8], 16) if ours else float("inf")

    def _nonce(self, time: str) -> str:
        return time + hmac.digest(self._secret, time.encode(), "sha256").hex()[:24]

    def _digest_fits(self, method: str, fields: dict[str, str], schemes: Sequence[str]) -> bool:
        scheme, function = _DIGESTS.get(fields.get("algorithm", "MD5").upper(), ("", hashlib.md5))

        def digest(*parts: str) -> str:
            return function(":".join(parts).encode()).hexdigest()

        # `uri` is not held against the target: RTSP clients send the stream's for each track.
        names = ("nonce", "nc", "cnonce", "qop") if "qop" in fields else ("nonce",)
        right = digest(
            digest(USER, self._realm, self._password),
            *(fields.get(name, "") for name in names),
            digest(method, fields.get("uri", "")),
        )
        known = scheme in schemes and fields.get("username") == USER
        return known and same(fields.get("response", ""), right)
