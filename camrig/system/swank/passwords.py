"""Answers a camera's challenge: Digest (RFC 7616) if it is offered, else Basic (RFC 7617)."""

import base64
import hashlib
import re
import secrets

from camrig.system.swank.cameras import Camera

_HASHES = {"SHA-256": "sha256", "SHA-512-256": "sha512_256", "MD5": "md5"}
_CHALLENGE = re.compile(
    r'(?:^|,)\s*(basic|digest)(?=\s|$)|(\w+)\s*=\s*(?:"([^"]*)"|([^,\s]*))', re.I
)


class Refused(ValueError):
    """Trying again soon would only get the account locked."""

    def __init__(self, camera: Camera) -> None:
        lacking = "it wants a password: write the URL like SCHEME://USER:PASSWORD@HOST/PATH"
        super().__init__("it refused the user or password" if camera.user else lacking)


def authorization(camera: Camera, headers: list[str]) -> str:
    """The answer to these WWW-Authenticate headers."""
    offers: list[dict[str, str]] = []
    for scheme, name, quoted, bare in _CHALLENGE.findall(",".join(headers)):
        if scheme:
            offers.append({"scheme": scheme.lower()})
        elif offers:
            offers[-1].setdefault(name.lower(), quoted or bare)  # a repeat is another scheme's
    for algorithm, function in _HASHES.items():
        for offer in offers:
            named = offer.get("algorithm", "MD5").upper().removesuffix("-SESS")
            if offer["scheme"] == "digest" and named == algorithm:
                return _digest(camera, offer, function)
    if any(offer["scheme"] == "basic" for offer in offers):
        return "Basic " + base64.b64encode(f"{camera.user}:{camera.password}".encode()).decode()
    raise ValueError("it wants a login that is neither Basic nor Digest")


def _digest(camera: Camera, offer: dict[str, str], function: str) -> str:
    def hashed(*parts: str) -> str:
        return hashlib.new(function, ":".join(parts).encode(errors="surrogateescape")).hexdigest()

    realm, nonce, ours = offer.get("realm", ""), offer.get("nonce", ""), secrets.token_hex(8)
    secret, request = hashed(camera.user, realm, camera.password), hashed("GET", camera.target)
    if offer.get("algorithm", "").upper().endswith("-SESS"):
        secret = hashed(secret, nonce, ours)
    user = re.sub(r'["\\]', r"\\\g<0>", camera.user)  # RFC 9110, 5.6.4
    quoted = {"username": user, "realm": realm, "nonce": nonce, "uri": camera.target}
    bare = {"algorithm": offer["algorithm"]} if "algorithm" in offer else {}
    if "qop" in offer:
        bare |= {"qop": "auth", "nc": "00000001"}
        quoted["cnonce"] = ours
        quoted["response"] = hashed(secret, nonce, bare["nc"], ours, "auth", request)
    else:
        quoted["response"] = hashed(secret, nonce, request)
    if "opaque" in offer:
        quoted["opaque"] = offer["opaque"]
    fields = [f'{k}="{v}"' for k, v in quoted.items()] + [f"{k}={v}" for k, v in bare.items()]
    return "Digest " + ", ".join(fields)
