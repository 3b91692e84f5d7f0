from msgspec import structs

from camrig.firmware_stubs.quirk import NAL_CODECS, Join, Quirk
from camrig.firmware_stubs.video import Video

_SECONDS = 20


class LongGop(Quirk):
    """Key frames are 20 s apart, and a new client starts between two."""

    name = "long-gop"
    protocols, codecs = ("rtsp", "http"), NAL_CODECS

    def video(self, video: Video) -> Video:
        return structs.replace(video, gop=round(_SECONDS * video.fps))

    def join(self, join: Join) -> Join:
        return "mid-gop"
