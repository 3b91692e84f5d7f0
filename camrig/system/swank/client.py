"""A blocking client for spotters that are programs."""

from http.client import HTTPException
from urllib.request import ProxyHandler, Request, build_opener

import msgspec

from camrig.system.swank.sighting import Ask, Sighting, Vote

__all__ = ["Client", "Sighting"]


class Client:
    """One spotter. Both calls raise OSError when the server cannot be reached or refuses."""

    def __init__(self, url: str, spotter: str, timeout: float = 5) -> None:
        self.url = url.rstrip("/")
        self.spotter = spotter
        self.timeout = timeout
        # A proxy from the environment could not reach loopback, or into a rig.
        self._opener = build_opener(ProxyHandler({}))

    def next(self) -> Sighting | None:
        """The next threat that this spotter has not yet seen, if there is one."""
        body = self._post("next", Ask(self.spotter))
        return msgspec.json.decode(body, type=Sighting) if body else None

    def vote(self, sighting: Sighting, suspicious: bool) -> None:
        """The server discards a repeated vote, and one on a sighting that it has closed."""
        self._post("vote", Vote(self.spotter, sighting.id, suspicious))

    def _post(self, verb: str, message: Ask | Vote) -> bytes:
        headers = {"Content-Type": "application/json"}
        request = Request(f"{self.url}/api/{verb}", msgspec.json.encode(message), headers)
        try:
            with self._opener.open(request, timeout=self.timeout) as response:
                return bytes(response.read())
        except HTTPException as error:
            raise ConnectionError(f"{self.url} broke off its answer: {error!r}") from error
