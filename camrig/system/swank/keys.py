"""Logins. A key is a name and a role, signed with the server's secret, so none is stored."""

import hmac
import os
import re
from pathlib import Path
from typing import NamedTuple

from camrig.errors import UsageError
from camrig.system.service import tokens

SECRET_VARIABLE = "CAMRIG_SWANK_SECRET"
_NAME = r"[a-z0-9][a-z0-9_@.-]{0,63}"
_KEY = re.compile(rf"({_NAME})\.(spotter|operator)\.[0-9a-f]{{32}}")


class Login(NamedTuple):
    name: str
    operator: bool = False


def sign(secret: str, login: Login) -> str:
    if not re.fullmatch(_NAME, login.name):
        raise UsageError(f'"{login.name}" cannot log in: use up to 64 of a-z, 0-9 and _ @ . -')
    claim = f"{login.name}.{'operator' if login.operator else 'spotter'}"
    return f"{claim}.{hmac.digest(os.fsencode(secret), claim.encode(), 'sha256')[:16].hex()}"


class Keys:
    def __init__(self, data: Path) -> None:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._secret = os.environ.get(SECRET_VARIABLE) or tokens.stored_token(data / "secret")
        self._revoked = data / "revoked"  # an empty file for each name

    def issue(self, login: Login) -> str:
        key = sign(self._secret, login)
        if (self._revoked / login.name).exists():
            raise UsageError(f'"{login.name}" was revoked: choose another name')
        return key

    def revoke(self, name: str) -> None:
        sign(self._secret, Login(name))  # refuses a name that would be no plain file name
        self._revoked.mkdir(exist_ok=True)
        (self._revoked / name).touch()

    def check(self, key: str) -> Login | None:
        if not (found := _KEY.fullmatch(key)):
            return None
        login = Login(found[1], found[2] == "operator")
        genuine = tokens.matches(key, sign(self._secret, login))
        return login if genuine and not (self._revoked / login.name).exists() else None
