"""The page that pans and zooms a folder's pyramids. It needs no server and no network."""

import json
from contextlib import suppress
from importlib.resources import files
from string import Template

from camrig.system.polyphony.harmonic.layout import OVERLAP, SUFFIX, TILE, Size
from camrig.system.polyphony.storage import Storage

_MARK = b'<meta name="generator" content="camrig Harmonic">'


def key(out: Storage) -> str:
    """The page's name, which spares an index.html that is somebody else's."""
    with suppress(FileNotFoundError):
        if _MARK not in out.read("index.html"):
            return "harmonic.html"
    return "index.html"


def write(out: Storage, pyramids: dict[str, Size]) -> None:
    data = {
        "layout": {"Format": SUFFIX, "Overlap": OVERLAP, "TileSize": TILE},
        "pyramids": [[name, *size] for name, size in pyramids.items()],
    }
    here = files(__package__)
    template = Template(here.joinpath("page.html").read_text("utf-8"))
    for name in "openseadragon.min.js", "LICENSE.txt":
        out.write(f"harmonic/{name}", here.joinpath("vendor", "openseadragon", name).read_bytes())
    out.write(key(out), template.substitute(data=json.dumps(data).replace("<", r"\u003c")).encode())
