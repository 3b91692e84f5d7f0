from msgspec import structs

from camrig.firmware_stubs.quirk import NAL_CODECS, Join, Quirk
from camrig.firmware_stubs.video import Video


class BFrames(Quirk):
    """The video has B-frames, so time stamps go back and forth in the order of sending.

    Reported of an unnamed 2688x1512 camera, whose time stamps went four frames on and three back;
    ours go two on and one back. It breaks no rule (RFC 6184, 5.1). Over RTSP, `ffmpeg -c copy`
    (5.1) then cannot write Matroska, since it leaves its first frames untimed.
    https://github.com/scottlamb/retina/issues/61
    """

    name = "b-frames"
    protocols, codecs = ("rtsp", "http"), NAL_CODECS

    def video(self, video: Video) -> Video:
        return structs.replace(video, b_frames=True)

    def join(self, join: Join) -> Join:
        # A GOP that is cut short would show a frame at the same time as the next key frame.
        return "next-key" if join == "fresh-key" else join
