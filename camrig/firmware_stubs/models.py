"""Makes of camera: their paths, their way of asking for a password, and their usual video."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlsplit

from camrig.errors import suggest
from camrig.firmware_stubs.catalogue import Listed
from camrig.firmware_stubs.video import CODECS


class CameraModel(Listed):
    """A subclass with a `name` is a model. It sets what differs from these values."""

    noun = "model"
    family: ClassVar[dict[str, Any]] = {}

    manufacturer = "camrig"
    product = "Emulated camera"
    http_port = 80
    video_path = "/video"
    snapshot_path = "/snapshot.jpg"
    rtsp_paths: Mapping[str, str] = {"main": "/main", "sub": "/sub"}  # none: no RTSP, no ONVIF
    any_case = False  # whether paths match in any letter case
    auth: str | None = "digest"  # None if it takes no password
    realm = "camrig {serial}"
    qop = True  # whether Digest challenges offer it
    nonce_life = math.inf  # seconds
    session_timeout = 60  # seconds
    tells_timeout = True
    metadata = False  # whether RTSP offers an ONVIF metadata track
    video: Mapping[str, object] = {}  # defaults for the scenario's `video`
    codecs: tuple[str, ...] = tuple(CODECS)
    sub_fps = 5.0
    sub_gop = 2.0  # seconds
    quirks: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        if mistake := next(cls._mistakes(), None):
            raise ValueError(f"the model {cls.__name__} {mistake}")
        super().__init_subclass__()

    @classmethod
    def _mistakes(cls) -> Iterator[str]:
        """A plugin's, which would otherwise do nothing, or show only once a client connects."""
        known = [key for key in ("name", *vars(CameraModel)) if not key.startswith("_")]
        for key in vars(cls):
            if key not in known and not key.startswith("_"):
                yield f'has no setting "{key}"; {suggest(key, known)}'
        if set(cls.rtsp_paths) not in (set(), {"main"}, {"main", "sub"}):
            yield f'has the streams {list(cls.rtsp_paths)}: use "main", with "sub" or without'
        for path in (cls.video_path, cls.snapshot_path, *cls.rtsp_paths.values()):
            if not path.startswith("/"):
                yield f'has the path "{path}": start it with "/"'
        if cls.auth not in (None, "basic", "digest", "digest-sha256"):
            yield f'has the auth "{cls.auth}": use "basic", "digest", "digest-sha256" or None'
        try:
            cls.realm.format(serial="")
        except (LookupError, ValueError):
            yield f'has the realm "{cls.realm}": only {{serial}} may stand in braces'

    @classmethod
    def http_url(cls, host: str, path: str) -> str:
        return f"http://{host}{'' if cls.http_port == 80 else f':{cls.http_port}'}{path}"

    @classmethod
    def rtsp_url(cls, host: str, stream: str) -> str:
        """Empty if it has no such stream."""
        return f"rtsp://{host}{cls.rtsp_paths[stream]}" if stream in cls.rtsp_paths else ""

    @classmethod
    def find(cls, paths: Mapping[str, str], target: str) -> str | None:
        """The key of the path that a request is for. It may have more parameters than the path."""
        try:
            asked = urlsplit((target.lower() if cls.any_case else target).rstrip("/"))
        except ValueError:
            return None
        for key, path in sorted(paths.items(), key=lambda item: -len(item[1])):
            known = urlsplit(path.lower() if cls.any_case else path)
            if known.path.rstrip("/") == asked.path.rstrip("/") and (
                set(parse_qsl(known.query)) <= set(parse_qsl(asked.query))
            ):
                return key
        return None


class Generic(CameraModel):
    """Keeps to the standards."""

    name = "generic"


class Hikvision(CameraModel):
    """Digest without qop, paths in any letter case, and a metadata track."""

    name = "hikvision"
    manufacturer, product = "HIKVISION", "DS-2CD2023G0-I"
    video_path = "/ISAPI/Streaming/channels/101/httpPreview"
    snapshot_path = "/ISAPI/Streaming/channels/101/picture"
    rtsp_paths = {"main": "/Streaming/Channels/101", "sub": "/Streaming/Channels/102"}
    any_case = metadata = True
    realm, qop = "IP Camera({serial:.5})", False
    video = {"size": "1920x1080", "fps": 25, "gop": 50, "bitrate": "5mbit"}


class Dahua(CameraModel):
    """Digest without qop, streams chosen by a query, and a metadata track."""

    name = "dahua"
    manufacturer, product = "Dahua", "IPC-HDW2431T-AS"
    video_path = "/cgi-bin/mjpg/video.cgi"
    snapshot_path = "/cgi-bin/snapshot.cgi"
    rtsp_paths = {
        "main": "/cam/realmonitor?channel=1&subtype=0",
        "sub": "/cam/realmonitor?channel=1&subtype=1",
    }
    metadata = True
    realm, qop = "Login to {serial}", False
    video = {"size": "2688x1520", "fps": 15, "gop": 30, "bitrate": "4mbit"}


class Axis(CameraModel):
    """Digest whose nonce expires after 150 s."""

    name = "axis"
    manufacturer, product = "AXIS", "M3045-V"
    video_path = "/axis-cgi/mjpg/video.cgi"
    snapshot_path = "/axis-cgi/jpg/image.cgi"
    rtsp_paths = {
        "main": "/axis-media/media.amp",
        "sub": "/axis-media/media.amp?streamprofile=Mobile",
    }
    realm, nonce_life = "AXIS_{serial}", 150
    video = {"gop": 32}


class Reolink(CameraModel):
    """Tells no session time-out, and has a sub stream of 7 fps with a key frame every 4 s."""

    name = "reolink"
    manufacturer, product = "Reolink", "RLC-410"
    snapshot_path = "/cgi-bin/api.cgi?cmd=Snap"
    rtsp_paths = {"main": "/h264Preview_01_main", "sub": "/h264Preview_01_sub"}
    qop = tells_timeout = False
    video = {"size": "2560x1440", "bitrate": "6mbit"}
    sub_fps, sub_gop = 7, 4


class Esp32(CameraModel):
    """Chunked MJPEG on port 81 for one client at a time. No RTSP, ONVIF or password."""

    name = "esp32"
    manufacturer, product = "Espressif", "ESP32-CAM"
    http_port, video_path, snapshot_path = 81, "/stream", "/capture"
    rtsp_paths = {}
    auth = None
    video, codecs = {"codec": "mjpeg"}, ("mjpeg",)
    quirks = ("chunked", "one-client")
