from msgspec import structs

from camrig.firmware_stubs.quirk import NAL_CODECS, Join, Quirk
from camrig.firmware_stubs.video import Video

_SECONDS = 20


class LongGop(Quirk):
    """Key frames are 20 s apart, and a new client starts between two.

    Reported of an EZVIZ CP7, whose key frames are tens of seconds apart in a quiet scene. It was
    watched through a relay, so no device is confirmed to start a client between two. It breaks no
    rule.
    https://github.com/Bobsilvio/ezviz_hp7/issues/37
    """

    name = "long-gop"
    protocols, codecs = ("rtsp", "http"), NAL_CODECS

    def video(self, video: Video) -> Video:
        return structs.replace(video, gop=round(_SECONDS * video.fps))

    def join(self, join: Join) -> Join:
        return "mid-gop"
