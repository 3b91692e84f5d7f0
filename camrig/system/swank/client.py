"""A blocking client for spotters and operators that are programs."""

from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import msgspec

from camrig.system.swank.alert import Alert
from camrig.system.swank.keys import SECRET_VARIABLE, Login, sign
from camrig.system.swank.sighting import Outcome, Sighting, Vote

__all__ = ["SECRET_VARIABLE", "Alert", "Client", "Login", "Sighting", "sign"]


class Client:
    """One login. Every call raises OSError when the server cannot be reached or refuses."""

    def __init__(self, url: str, key: str, timeout: float = 5) -> None:
        self.url = url.rstrip("/")
        self.timeout = timeout
        self._headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
        # A proxy from the environment could not reach loopback, or into a rig.
        self._opener = build_opener(ProxyHandler({}))

    def next(self) -> Sighting | None:
        """The next threat that needs this spotter, if there is one."""
        body = self._call("next", b"")
        return msgspec.json.decode(body, type=Sighting) if body else None

    def vote(self, sighting: Sighting, suspicious: bool) -> Outcome:
        body = self._call("vote", msgspec.json.encode(Vote(sighting.id, suspicious)))
        return msgspec.json.decode(body, type=Outcome)

    def status(self) -> Any:
        """What the operator's page shows."""
        return msgspec.json.decode(self._call("status"))

    def alert(self, id: str) -> tuple[Alert, bytes] | None:
        """For operators: a stored alert and its picture."""
        try:
            alert = msgspec.json.decode(self._call(f"alerts/{id}"), type=Alert)
            return alert, self._call(f"alerts/{id}.jpg")
        except HTTPError as error:
            if error.code != 404:
                raise
            return None

    def _call(self, path: str, body: bytes | None = None) -> bytes:
        request = Request(f"{self.url}/api/{path}", body, self._headers)
        try:
            with self._opener.open(request, timeout=self.timeout) as response:
                return bytes(response.read())
        except HTTPException as error:
            raise ConnectionError(f"{self.url} broke off its answer: {error!r}") from error
