"""What a quirk is, and how a camera's quirks get their say."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeVar

from camrig.firmware_stubs.catalogue import Listed
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.rtp_payloads import Payload
from camrig.firmware_stubs.video import Video

if TYPE_CHECKING:
    from camrig.firmware_stubs.device import Device

T = TypeVar("T")
Join = Literal["fresh-key", "next-key", "mid-gop"]
NAL_CODECS = ("h264", "h265")


class Origin(NamedTuple):
    ssrc: int
    sequence: int
    timestamp: int


class Part(NamedTuple):
    """One picture of an MJPEG stream, in the order of sending."""

    delimiter: bytes
    headers: tuple[bytes, ...]  # `{length}` in one stands for the size of `jpeg`
    jpeg: bytes
    trailer: bytes


class Quirk(Listed):
    """A standing habit. A subclass has a `name`, and overrides some of the hooks below.

    A hook gets what a sound camera would do, and returns what this one does, without changing its
    argument. Returning something else counts as exercising the quirk. A camera has its own
    instance from boot to shut-down.
    """

    noun = "quirk"
    family: ClassVar[dict[str, Any]] = {}

    # What a client and its camera need for the quirk to show.
    protocols: tuple[str, ...] = ("rtsp",)  # any of "rtsp", "http" and "onvif"
    codecs: tuple[str, ...] = (*NAL_CODECS, "mjpeg")
    transport: str | None = None  # "tcp" or "udp", if RTP must go that way
    needs_password = False

    def video(self, video: Video) -> Video:
        """How footage is encoded. Called before the rig starts."""
        return video

    def join(self, join: Join) -> Join:
        """Where a new client starts."""
        return join

    def schemes(self, schemes: tuple[str, ...]) -> tuple[str, ...]:
        """The ways of logging in that are offered and accepted."""
        return schemes

    def stale(self, stale: bool, age: float) -> bool:
        """Whether a right password with a nonce so many seconds old is challenged again."""
        return stale

    def answer(self, answer: Reply | None, request: Request, device: "Device") -> Reply | None:
        """A reply instead of carrying out a request that was let in."""
        return answer

    def reply(self, reply: Reply, request: Request) -> Reply:
        """Any reply, on its way out."""
        return reply

    def sdp(self, sdp: str) -> str:
        return sdp

    def channels(self, channels: tuple[int, int]) -> tuple[int, int]:
        """The interleaved channels that SETUP grants."""
        return channels

    def keeps_alive(self, does: bool, sign: str) -> bool:
        """Whether a method, or "RTCP", puts off the session's time-out."""
        return does

    def lingers(self, does: bool) -> bool:
        """Whether a TCP session that lost its connection plays on into the client's next."""
        return does

    def origin(self, origin: Origin, clock: int) -> Origin:
        """Where a track's RTP headers start."""
        return origin

    def ssrc(self, ssrc: int) -> int:
        """The video's SSRC, at each key frame after the first."""
        return ssrc

    def units(self, units: list[bytes], codec: str) -> list[bytes]:
        """A frame's NAL units. Cameras share the result, so it must follow from the arguments."""
        return units

    def payloads(self, payloads: list[Payload], codec: str) -> list[Payload]:
        """A frame's RTP payloads, of 1428 bytes at most. Shared like `units`."""
        return payloads

    def part(self, part: Part) -> Part:
        return part

    def body(self, data: bytes) -> bytes:
        """An MJPEG part's bytes, on their way out."""
        return data


class Quirks:
    def __init__(
        self,
        kinds: Iterable[type[Quirk]] = (),
        exercised: Callable[[str], None] = lambda name: None,
    ) -> None:
        self.all = [kind() for kind in kinds]
        self.exercised = exercised

    def overriding(self, *hooks: str) -> tuple[type[Quirk], ...]:
        kinds = map(type, self.all)
        return tuple(k for k in kinds if any(getattr(k, h) is not getattr(Quirk, h) for h in hooks))

    def apply(self, hook: str, value: T, *context: object) -> T:
        for quirk in self.all:
            if (changed := getattr(quirk, hook)(value, *context)) != value:
                self.exercised(quirk.name)
                value = changed
        return value
