"""The inventory as configuration for recorders that people run."""

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ruamel.yaml import YAML

from camrig.errors import UsageError

Rows = Sequence[Mapping[str, str]]
_HEADER = "# Written by `camrig cameras`.\n"
_FRIGATE = {
    "version": "0.16-0",  # later versions migrate the file when they start
    "mqtt": {"enabled": False},
    "detect": {"enabled": False},
    # Without `retain`, Frigate throws away each segment that is no part of a detection.
    "record": {"enabled": True, "retain": {"days": 1, "mode": "all"}},
}
_MOTION = """\
daemon off
webcontrol_port 0
stream_port 0
picture_output off
# Of the pictures that motion looks at. Its recordings keep the camera's size.
width 160
height 120
framerate 5
# Record all the time, and store the stream as it comes, which keeps its stamps.
emulate_motion on
movie_output on
movie_passthrough on
movie_max_time 60
movie_filename %$/%Y%m%d-%H%M%S
"""


def _url(row: Mapping[str, str]) -> str:
    return row["rtsp_url"] or row["http_url"]


def _yaml(data: object) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = False, 10**6
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(data, text)
    return _HEADER + text.getvalue()


def go2rtc(rows: Rows) -> str:
    return _yaml({"streams": {row["name"]: _url(row) for row in rows}})


def _past_frigate(url: str) -> str:
    """Frigate percent-encodes the password in a path, even if it is encoded already.

    It leaves a path alone whose user name has an escape, and FFmpeg then decodes both.
    """
    return re.sub(r"(?<=://)\w(?=\w*:[^@/]*%[^@/]*@)", lambda first: f"%{ord(first[0]):02X}", url)


def frigate(rows: Rows) -> str:
    cameras = {}
    for row in rows:
        source = {"path": _past_frigate(_url(row)), "roles": ["detect", "record"]}
        if not row["rtsp_url"]:  # the usual arguments are for RTSP, and the HTTP input refuses them
            source["input_args"] = "preset-http-mjpeg-generic"
        if (name := re.sub(r"[^\w-]", "_", row["name"])) in cameras:
            raise UsageError(f"two cameras would be {name} in Frigate: rename the group of one")
        cameras[name] = {"ffmpeg": {"inputs": [source]}}
    return _yaml(_FRIGATE | {"cameras": cameras})


def motion(rows: Rows, directory: Path) -> str:
    """The main file. Motion takes each camera from a file of its own, written into `directory`."""
    files = {directory.resolve() / f"{row['name']}.conf": row for row in rows}
    for path in files:
        if path.exists() and not path.read_bytes().startswith(_HEADER.encode()):
            raise UsageError(f"{path} would be overwritten: name another directory with --dir")
    directory.mkdir(parents=True, exist_ok=True)
    for path, row in files.items():
        path.write_text(f"{_HEADER}camera_name {row['name']}\nnetcam_url {_url(row)}\n")
    return _HEADER + _MOTION + "".join(f"camera {path}\n" for path in files)
