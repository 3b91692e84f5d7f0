"""Bearer tokens."""

import hashlib
import hmac
import secrets
from pathlib import Path

from camrig.errors import UsageError
from camrig.system.service.files import write_atomically


def new_token() -> str:
    """128 random bits, in hexadecimal: safe in a URL, a shell and a line of text."""
    return secrets.token_hex(16)


def stored_token(path: Path) -> str:
    """The token in this file, which is made, for its owner's eyes only, if it is missing."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, f"{new_token()}\n".encode(), mode=0o600)
    if not (token := path.read_text(encoding="utf-8-sig", errors="replace").strip()):
        raise UsageError(f"{path} is empty: write a token in it, or delete it to get a new one")
    return token


def digest(token: str) -> bytes:
    """What to store in place of a token. Tokens are random, so they need no salt or stretching."""
    return hashlib.sha256(token.encode(errors="surrogatepass")).digest()


def matches(given: str, expected: str | bytes) -> bool:
    """In constant time. `expected` is the token, or its `digest`."""
    wanted = expected if isinstance(expected, bytes) else digest(expected)
    return hmac.compare_digest(digest(given), wanted)
