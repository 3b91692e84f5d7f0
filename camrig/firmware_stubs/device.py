"""One camera's firmware from boot to shut-down: who it is, and whom it lets in."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from camrig.firmware_stubs.auth import Guard
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.quirk import Quirks
from camrig.firmware_stubs.video import Video


@dataclass
class Device:
    name: str
    address: str
    mac: str
    model: type[CameraModel]
    videos: Mapping[str, Video]  # by stream
    quirks: Quirks = field(default_factory=Quirks)
    password: str | None = None
    auth: str | None = None  # if not the model's
    audio: str | None = None
    streams: int = 0  # RTSP sessions and HTTP streams now open

    @cached_property
    def serial(self) -> str:
        """Recorders merge cameras that share one."""
        return hashlib.sha256(f"{self.name} {self.mac}".encode()).hexdigest()[:12].upper()

    def url(self, path: str) -> str:
        return self.model.http_url(self.address, path)

    def check_login(self, request: Request) -> Reply | None:
        """A challenge, unless the request has the password or none is set."""
        if self.password is None:
            return None
        age = self._guard.login_age(request, self._schemes())
        if age is None:
            return self.challenge(request)
        stale = self.quirks.apply("stale", age > self.model.nonce_life or age == float("inf"), age)
        return self.challenge(request, stale=True) if stale else None

    def challenge(self, request: Request, stale: bool = False) -> Reply:
        offers = (self._guard.challenge(scheme, request.at, stale) for scheme in self._schemes())
        return Reply(401, tuple(("WWW-Authenticate", offer) for offer in offers))

    def intercept(self, request: Request) -> Reply | None:
        """A quirk's answer to a request that was let in."""
        answer: Reply | None = self.quirks.apply("answer", None, request, self)
        return answer

    @cached_property
    def _guard(self) -> Guard:
        realm = self.model.realm.format(serial=self.serial)
        return Guard(self.password or "", realm, self.model.qop)

    def _schemes(self) -> tuple[str, ...]:
        return self.quirks.apply("schemes", (self.auth or self.model.auth or "digest",))
