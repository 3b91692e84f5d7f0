import json
import re
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import msgspec
import pytest

from camrig.system.swank import records
from camrig.system.swank.client import Client, Sighting
from tests.support import wait_until

SIGHTING = Sighting("abc123", "<b>gate</b> {0}", 1.0, 2.0, 0.5, b"picture")


@pytest.fixture
def swank(camera, serve):
    swank = serve({"quiet": camera()})
    assert swank.client.next() is None
    with open(swank.result_pipes()[0], "wb") as pipe:
        pipe.writelines(records.blocks(b"no sighting"))
        pipe.writelines(records.blocks(msgspec.msgpack.encode(SIGHTING)))
    assert wait_until(swank.client.next, what="the sighting") == SIGHTING
    return swank


def browser():
    return build_opener(ProxyHandler({}), HTTPCookieProcessor())


def test_the_page_shows_a_threat_until_its_spotter_votes(swank):
    ann = browser()
    for _ in range(2):
        page = ann.open(swank.url).read().decode()
        assert "<h1>&lt;b&gt;gate&lt;/b&gt; {0}</h1>" in page
    assert "data:image/jpeg;base64,cGljdHVyZQ==" in page
    form = "&".join(map("=".join, re.findall(r'name="(id|suspicious)" value="(\w+)"', page)[:2]))
    assert b"No data" in ann.open(swank.url, form.encode()).read()
    assert b"gate" in browser().open(swank.url).read()


def test_a_confirmed_threat_is_stored(swank):
    for number in range(5):
        Client(swank.url, f"spotter-{number}").vote(SIGHTING, suspicious=True)
    alerts = swank.directory / "swank-data" / "alerts"
    assert json.loads((alerts / "abc123.json").read_text())["camera"] == SIGHTING.camera
    assert (alerts / "abc123.jpg").read_bytes() == SIGHTING.picture


def test_malformed_requests_are_refused(swank):
    for path, body in [
        ("/api/next", b"{"),
        ("/api/next", b'{"spotter": "\xff"}'),
        ("/api/vote", b'{"spotter": "ann", "id": 1}'),
        ("/", b"id=abc123&suspicious=true"),
    ]:
        with pytest.raises(HTTPError, match="400"):
            browser().open(swank.url + path, body)
