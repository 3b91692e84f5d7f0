"""The cameras, as the software under test is told of them."""

import csv
import io
from collections.abc import Iterable
from urllib.parse import quote

from camrig.emulator.plan import Camera
from camrig.firmware_stubs.auth import USER
from camrig.firmware_stubs.models import CameraModel

COLUMNS = ["name", "zone", "address", "mac", "http_url", "rtsp_url"]


def _authority(camera: Camera) -> str:
    login = "" if camera.password is None else f"{USER}:{quote(camera.password, safe='')}@"
    return login + camera.address


def rtsp_url(camera: Camera, stream: str = "main") -> str:
    """With its credentials. Empty for a camera without RTSP."""
    return CameraModel.named(camera.model).rtsp_url(_authority(camera), stream)


def row(camera: Camera) -> dict[str, str]:
    model = CameraModel.named(camera.model)
    urls = model.http_url(_authority(camera), model.video_path), rtsp_url(camera)
    values = camera.name, camera.zone, camera.address, camera.mac, *urls
    return dict(zip(COLUMNS, values, strict=True))


def variables(camera: Camera) -> dict[str, str]:
    """For the process that `each` starts for this camera."""
    its = row(camera)
    return {
        "CAMRIG_CAMERA": camera.name,
        "CAMRIG_HTTP_URL": its["http_url"],
        "CAMRIG_RTSP_URL": its["rtsp_url"],
    }


def as_csv(cameras: Iterable[Camera]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(map(row, cameras))
    return text.getvalue()
