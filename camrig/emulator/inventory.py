"""The cameras, as the software under test is told of them."""

import csv
import io
from collections.abc import Iterable

from camrig.emulator.plan import Camera

COLUMNS = ["name", "zone", "address", "mac", "http_url", "rtsp_url"]


def row(camera: Camera) -> dict[str, str]:
    urls = f"http://{camera.address}/video", f"rtsp://{camera.address}/main"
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
