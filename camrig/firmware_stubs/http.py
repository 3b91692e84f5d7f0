"""A camera's web server: the bytes of one request in, and those of an answer out."""

from dataclasses import replace
from http import HTTPStatus

import h11

from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import LONGEST_BODY, LONGEST_HEAD, Reply, Request

CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"


class Exchange:
    """One connection's request. Every answer closes the connection, so there is no second."""

    def __init__(self) -> None:
        self._parser = h11.Connection(h11.SERVER)
        self._head: h11.Request | None = None
        self._body = b""
        self._received = 0

    @property
    def awaits_continue(self) -> bool:
        return self._parser.they_are_waiting_for_100_continue

    def receive(self, data: bytes, now: float) -> Request | Reply | None:
        """The request, or a refusal, or None for now. Empty `data` ends the input."""
        room = max(0, LONGEST_HEAD - self._received)
        if 0 < room < len(data):
            return self._parse(data[:room], now) or self._parse(data[room:], now)
        return self._parse(data, now)

    def _parse(self, data: bytes, now: float) -> Request | Reply | None:
        self._received += len(data)
        if self._received > LONGEST_HEAD + LONGEST_BODY:
            return refusal(413)
        self._parser.receive_data(data)
        try:
            while (event := self._parser.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.Request):
                    self._head = event
                elif isinstance(event, h11.Data):
                    self._body += event.data
                else:
                    return _request(self._head, self._body, now) if self._head else refusal(400)
        except h11.RemoteProtocolError:
            return refusal(400)
        return refusal(431) if not self._head and self._received >= LONGEST_HEAD else None


def _request(head: h11.Request, body: bytes, now: float) -> Request:
    headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
    return Request("http", head.method.decode(), head.target.decode(), headers, body, now)


def route(device: Device, request: Request) -> str | Reply:
    """ "video", "snapshot" or "onvif", or else a refusal."""
    model = device.model
    paths = {"video": model.video_path, "snapshot": model.snapshot_path}
    if not (resource := model.find(paths, request.target)):
        if request.method == "POST" and model.rtsp_paths:
            return "onvif"
        return refusal(404, f"try {' or '.join(paths.values())}")
    if request.method not in ("GET", "HEAD"):
        return refusal(405).adding("Allow", "GET, HEAD")  # RFC 9110, 15.5.6
    return device.check_login(request) or device.intercept(request) or resource


def content(kind: str, body: bytes | None, status: int = 200) -> Reply:
    return Reply(status, (("Content-Type", kind),), body)


def refusal(status: int, hint: str = "") -> Reply:
    text = f"{HTTPStatus(status).phrase}{hint and ': '}{hint}\n"
    return content("text/plain", text.encode(), status)


def encode(reply: Reply, head_only: bool = False) -> bytes:
    """Cameras stream until the connection closes; h11 would insist on chunks, so it is not used."""
    usual = ("Server", "camrig"), ("Connection", "close"), ("Cache-Control", "no-store")
    return replace(reply, headers=usual + reply.headers).encode("HTTP/1.1", head_only)
