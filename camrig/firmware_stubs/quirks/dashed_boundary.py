from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class DashedBoundary(Quirk):
    """The header's boundary starts with two dashes, and the body's lines add none.

    Reported of a Panasonic HE40 and a Sony SNC-EB640. A delimiter is two dashes and then the whole
    boundary (RFC 2046, 5.1.1).
    https://github.com/janakj/py-mjpeg/pull/2
    https://github.com/scottlamb/multipart-stream-rs/pull/2
    """

    name = "dashed-boundary"
    protocols, codecs = ("http",), ("mjpeg",)

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.changing("Content-Type", "boundary=", "boundary=--")
