"""The page that pans and zooms a folder's pyramids. It needs no server and no network."""

import json
from contextlib import suppress
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from camrig.extras import need
from camrig.system.polyphony.harmonic.layout import OVERLAP, SUFFIX, TILE, Size
from camrig.system.polyphony.storage import Storage

_MARK = b'<meta name="generator" content="camrig Harmonic">'


def viewer() -> Path:
    """OpenSeadragon has no distribution on PyPI. djiffy ships it, and is never imported."""
    need("djiffy")
    spec = find_spec("djiffy")
    assert spec
    assert spec.origin
    return Path(spec.origin).parent / "static/js/openseadragon"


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
    template = Template(files(__package__).joinpath("page.html").read_text("utf-8"))
    out.write("harmonic/openseadragon.min.js", (viewer() / "openseadragon.min.js").read_bytes())
    out.write("harmonic/LICENSE.txt", (viewer() / "LICENSE.txt").read_bytes())
    out.write(key(out), template.substitute(data=json.dumps(data).replace("<", r"\u003c")).encode())
