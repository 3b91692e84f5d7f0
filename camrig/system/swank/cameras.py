"""The list of cameras to watch, as people and spreadsheets write it."""

import codecs
import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

_PORTS = {"http": 80, "rtsp": 554}
_URL_COLUMNS = ["url", "http_url", "rtsp_url"]  # a row's first that is filled in counts
_MAX_NAME = 100
_MAX_BYTES, _MAX_CAMERAS, _MAX_TITLES = 10_000_000, 20_000, 1000


@dataclass(frozen=True)
class Camera:
    name: str
    scheme: str
    host: str
    port: int
    target: str = field(repr=False)  # the URL's path and query, where some put a password
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"


def parse_camera(name: str, url: str, user: str = "", password: str = "") -> Camera:
    """Errors never quote the URL, which may hold a password."""
    if not name or not name.isprintable() or len(name) > _MAX_NAME or "://" in name:
        raise ValueError(
            f"a camera needs a name: at most {_MAX_NAME} printable characters, and no URL"
        )
    escape = "in a password, write / as %2F, ? as %3F and # as %23"
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise ValueError(f'the URL of "{name}" has a malformed host or port; {escape}') from None
    if parts.scheme not in _PORTS or not re.fullmatch(r"[\w.:%-]+", host):
        raise ValueError(f'"{name}" needs a URL like http://HOST/video or rtsp://HOST/main')
    # Else a part of the password would be taken for the host or port, and looked up and shown.
    if ":" in parts.netloc and "@" in parts.path + parts.query + parts.fragment:
        raise ValueError(
            f'the URL of "{name}" has an @ after its host: write it as %40, or {escape}'
        )
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    user = user or unquote(parts.username or "")
    password = password or unquote(parts.password or "")
    if not user.isprintable() or (password and not user):
        raise ValueError(f'the password of "{name}" needs a user, on one line')
    target = quote(target, safe="%/?:@!$&'()*+,;=[]")
    return Camera(name, parts.scheme, host, port or _PORTS[parts.scheme], target, user, password)


def read_cameras(path: Path) -> list[Camera]:
    """Raises ValueError, naming the line at fault."""
    with path.open("rb") as file:
        if len(data := file.read(_MAX_BYTES + 1)) > _MAX_BYTES:
            raise ValueError(
                f"{path} is too long: a camera list has {_MAX_BYTES / 1e6:g} MB at most"
            )
    lines = io.StringIO(_text(data), newline="")
    if not (header := _header(islice(lines, _MAX_TITLES))):
        raise ValueError(f"{path}:1: no line names the columns; start the CSV file with name,url")
    above, delimiter, columns = header
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    cameras: dict[str, Camera] = {}
    line = above + 1
    try:
        for row in rows:
            if any(cell.strip() for cell in row) and _columns(row) != columns:
                camera = _camera(columns, row)
                if cameras.setdefault(camera.name, camera) is not camera:
                    raise ValueError(f'"{camera.name}" is listed twice')
                if len(cameras) > _MAX_CAMERAS:
                    raise ValueError(f"a list has {_MAX_CAMERAS:,} cameras at most")
            line = above + rows.line_num + 1
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}:{line}: {error}") from error
    if not cameras:
        raise ValueError(f"{path} lists no cameras")
    return list(cameras.values())


def _text(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")  # what Excel saves as plain "CSV"


def _columns(row: list[str]) -> list[str]:
    names = (re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in row)
    return ["user" if name == "username" else name for name in names]


def _header(lines: Iterable[str]) -> tuple[int, str, list[str]] | None:
    """Its line's number, its delimiter and its columns."""
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t|":
            row = csv.reader(
                [line[:10_000].strip("\r\n")], delimiter=delimiter, skipinitialspace=True
            )
            columns = _columns(next(row))
            if "name" in columns and set(_URL_COLUMNS) & set(columns):
                return number, delimiter, columns
    return None


def _camera(columns: list[str], row: list[str]) -> Camera:
    if any(cell.strip() for cell in row[len(columns) :]):
        raise ValueError(
            "this row has more cells than the header: quote one that holds a separator"
        )
    cells: dict[str, str] = {}
    for column, cell in zip(columns, row, strict=False):
        text = cell.strip() if column in {"name", "user", "password", *_URL_COLUMNS} else ""
        if text and cells.setdefault(column, text) != text:
            raise ValueError(f'two columns named "{column}" disagree: remove one')
    url = next((cells[column] for column in _URL_COLUMNS if column in cells), "")
    name = " ".join(cells.get("name", "").split())  # cells wrap, and hold no-break spaces
    return parse_camera(name, url, cells.get("user", ""), cells.get("password", ""))
