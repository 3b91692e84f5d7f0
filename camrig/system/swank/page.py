"""The spotter's page."""

from base64 import b64encode
from html import escape

from camrig.system.swank.sighting import Sighting

_FRAME = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Swank</title>
<style>
body {{ font: 1.1rem system-ui, sans-serif; max-width: 48rem; margin: 1rem auto; padding: 0 1rem }}
img {{ width: 100% }}
button {{ font: inherit; padding: .7rem 1.2rem; margin: .5rem .5rem 0 0 }}
</style>
{}
</html>
"""
_NO_DATA = """<meta http-equiv="refresh" content="2">
<h1>No data</h1>
<p>Nothing is waiting for your vote. This page reloads by itself.</p>"""


def render(sighting: Sighting | None) -> str:
    if sighting is None:
        return _FRAME.format(_NO_DATA)
    return _FRAME.format(f"""<h1>{escape(sighting.camera)}</h1>
<p>Threat {sighting.threat:.0%}</p>
<img alt="What the camera saw" src="data:image/jpeg;base64,{b64encode(sighting.picture).decode()}">
<form method="post" action="/">
<input type="hidden" name="id" value="{escape(sighting.id)}">
<button name="suspicious" value="true">Suspicious</button>
<button name="suspicious" value="false">Harmless</button>
</form>""")
