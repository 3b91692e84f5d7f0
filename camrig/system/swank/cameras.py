"""The list of cameras to watch."""

import csv
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit


class Camera(NamedTuple):
    name: str
    host: str
    port: int
    target: str  # the URL's path and query


def parse_camera(name: str, url: str) -> Camera:
    """Errors never quote the URL, which may hold a password."""
    if not name or not name.isprintable():
        raise ValueError("a camera needs a name, on one line")
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port or 80
    except ValueError:
        raise ValueError(f'the URL of "{name}" has a malformed host or port') from None
    if parts.scheme != "http" or not host:
        raise ValueError(f'"{name}" needs a URL like http://192.168.1.20/video')
    if parts.username is not None:
        raise ValueError(f'the URL of "{name}" has a login, which Swank cannot send')
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return Camera(name, host, port, quote(target, safe="%/?:@!$&'()*+,;=[]"))


def read_cameras(path: Path) -> list[Camera]:
    """Raises ValueError, naming the line at fault."""
    cameras: dict[str, Camera] = {}
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = csv.DictReader(file, restval="")
        try:
            columns = rows.fieldnames or []
            url = "url" if "url" in columns else "http_url"
            if "name" not in columns or url not in columns:
                raise ValueError("the first line must name the columns: name,url")
            for row in rows:
                camera = parse_camera(row["name"].strip(), row[url].strip())
                if camera.name in cameras:
                    raise ValueError(f'"{camera.name}" is listed twice')
                cameras[camera.name] = camera
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}:{max(rows.line_num, 1)}: {error}") from error
    if not cameras:
        raise ValueError(f"{path} lists no cameras")
    return list(cameras.values())
