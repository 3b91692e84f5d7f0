import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families
from selenium.webdriver import Keys as Key

from camrig.system.swank.client import Client, Sighting
from camrig.system.swank.keys import Keys
from tests.browser import as_phone, browser, console_errors  # noqa: F401
from tests.support import wait_until
from tests.system.swank.world import gone, jpeg, key, scene

NAME = "<img src=x onerror=alert(1)>"
SIGHTING = Sighting("abc123", NAME, 1.0, 2.0, 0.5, jpeg(scene(0, 80)), (0.25, 0.44, 0.31, 0.78))


@pytest.fixture
def swank(camera, serve):
    swank = serve({NAME: camera()})
    swank.plant("no sighting", SIGHTING)
    return swank


def test_no_picture_without_a_login(swank):
    swank.confirm(SIGHTING)
    assert swank.operator.alert("abc123")[1] == SIGHTING.picture
    Keys(swank.directory / "swank-data").revoke("gone")
    for wrong in ["", key("ann").replace("spotter", "operator"), key("gone", True)]:
        client = Client(swank.url, wrong)
        for call in [client.next, client.status, lambda: client.alert("abc123")]:  # noqa: B023
            with pytest.raises(HTTPError, match="401"):
                call()
    with pytest.raises(HTTPError, match="401"):
        urlopen(f"{swank.url}/api/alerts/abc123.jpg")
    with pytest.raises(HTTPError, match="403"):
        swank.client.alert("abc123")
    for body in [b"{", b'{"id": "\xff"}', b'{"id": 1}']:
        with pytest.raises(HTTPError, match="400"):
            urlopen(Request(f"{swank.url}/api/vote", body, {"Authorization": f"Bearer {key('a')}"}))


def test_metrics_count_and_name_nobody(swank):
    swank.confirm(SIGHTING)
    swank.wait_state(NAME, "watched")
    text = urlopen(f"{swank.url}/metrics").read().decode()
    samples = [one for family in text_string_to_metric_families(text) for one in family.samples]
    values = {(one.name, *one.labels.values()): one.value for one in samples}
    assert values["swank_cameras", "watched"] == values["swank_sightings_total", "confirmed"] == 1
    assert "onerror" not in text


def test_an_alert_that_cannot_be_stored_is_not_acknowledged(swank):
    alerts = swank.directory / "swank-data/alerts"
    shutil.rmtree(alerts)
    with pytest.raises(HTTPError, match="503"):
        swank.confirm(SIGHTING)
    alerts.mkdir()
    assert swank.login("spotter-4").vote(SIGHTING, True).alert


def test_an_alert_survives_a_kill_and_reaches_the_webhook(camera, serve):
    posts, answer = [], [500]

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            status = answer[0]
            posts.append((status, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response_only(status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, args=[0.02], daemon=True).start()
        options = {"webhook": f"http://127.0.0.1:{hook.server_port}/s3cret", "quorum": 2}
        swank = serve({"gate": camera()}, **options)
        swank.plant(SIGHTING)
        assert swank.confirm(SIGHTING, quorum=2).alert
        swank.wait_logged("the webhook answered 500")
        assert "s3cret" not in swank.log()
        children = swank.children().values()
        swank.close()
        wait_until(lambda: all(map(gone, children)), what="the processes to die")
        answer[0] = 204
        swank = serve({"gate": camera()}, **options)
        wait_until(lambda: not swank.operator.status()["alerts_unsent"], what="the delivery")
        hook.shutdown()
    assert posts[-1] == (204, posts[0][1])
    assert posts[0][1].items() >= {"version": 1, "id": "abc123", "start": 1, "end": 2}.items()
    assert wait_until(lambda: swank.operator.status()["alerts"]) == [posts[0][1]]


def test_the_pages(swank, browser, tmp_path):  # noqa: F811
    def look(selector, what="textContent"):
        return browser.execute_script(f"return document.querySelector('{selector}')?.{what}")

    def wait_for(selector, text):
        wait_until(lambda: text in (look(selector) or ""), 20, f"{text} in {selector}")

    def log_in(path, key):
        browser.get(swank.url + path)
        browser.find_element("id", "key").send_keys(key, Key.ENTER)

    log_in("/", key("ann"))
    wait_for("#camera", NAME)
    browser.refresh()
    wait_for("#camera", NAME)
    browser.save_screenshot(tmp_path / "spotter.png")
    as_phone(browser)
    box = "getBoundingClientRect()"
    wait_until(lambda: 300 < look("#stage img", box)["width"] <= 390, what="the picture to fit")
    image, region = look("#stage img", box), look(".region", box)
    assert (region["left"] - image["left"]) / image["width"] == pytest.approx(0.25, abs=0.01)
    assert look("#suspicious", box)["bottom"] <= 780
    browser.save_screenshot(tmp_path / "phone.png")
    browser.find_element("tag name", "body").send_keys(Key.ARROW_RIGHT)
    wait_for("#camera", "No data")
    wait_until(lambda: look("#stage img", "naturalWidth"), what='the "no data" picture')
    assert swank.confirm(SIGHTING, quorum=4).alert

    as_phone(browser, 1200, 700)
    log_in("/operator", key("olga", operator=True))
    wait_for("#cameras", f"{NAME}watched")
    wait_for("#alerts", NAME)
    wait_until(lambda: look("#alerts img", "naturalWidth") == 320, what="the alert's picture")
    browser.save_screenshot(tmp_path / "operator.png")
    assert console_errors(browser) == []
    browser.find_element("id", "logout").click()
    wait_for("label", "Your key")
