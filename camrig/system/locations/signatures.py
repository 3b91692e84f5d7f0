"""Proofs of knowing the zones' shared secret: users' tokens, and the links' handshake."""

import hmac

from camrig.system.service.tokens import matches


def sign(secret: str, *words: str) -> str:
    return hmac.new(secret.encode(), " ".join(words).encode(), "sha256").hexdigest()[:32]


def signed(signature: str, secret: str, *words: str) -> bool:
    return matches(signature, sign(secret, *words))
