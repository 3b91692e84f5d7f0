from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from camrig.bench import verdict
from camrig.emulator import events as e
from camrig.emulator.effects import HoldFrames
from tests.bench.records import ZONES, Story
from tests.browser import browser, console_errors  # noqa: F401
from tests.rigs import scenario

HOSTILE = "</script></pre><img src=x onerror=alert(1)> & <b>"


def test_the_page_shows_the_failure_the_timeline_and_logs_as_text(tmp_path, browser):  # noqa: F811
    story = Story(tmp_path).watch(0, 20).watch(20, 80, cameras=0b10)
    story.fault(20, 30, HoldFrames("gate-1")).add(21, e.FaultMissed(1, HOSTILE))
    story.log("nvr/rec", HOSTILE.encode()).finish()
    story.outcome({"check": "running"}, {"check": "cameras-watched"})
    browser.get((tmp_path / "report.html").as_uri())
    assert browser.find_element(By.ID, "verdict").text == "FAIL"
    first = browser.find_element(By.CLASS_NAME, "check")
    assert "gate-1 was not watched" in first.text
    first.find_element(By.TAG_NAME, "summary").click()
    assert first.find_element(By.TAG_NAME, "pre").text == HOSTILE
    assert not browser.find_elements(By.TAG_NAME, "img")

    def tip(panel, seconds, down):
        canvas = browser.find_element(By.CSS_SELECTOR, f"canvas[aria-label={panel}]")
        browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", canvas)
        width, height = canvas.size["width"], canvas.size["height"]
        across = 90 + (width - 90) * seconds / 80 - width / 2
        ActionChains(browser).move_to_element_with_offset(
            canvas, across, down - height / 2
        ).perform()
        return browser.find_element(By.ID, "tip").text

    assert "gate-1: watched" in tip("Cameras", 10, 6)
    assert "gate-1: cut off by a fault" in tip("Cameras", 25, 6)
    assert "gate-1: not watched" in tip("Cameras", 50, 6)
    assert "gate-2: watched" in tip("Cameras", 50, 20)
    assert HOSTILE in tip("Faults", 25, 6)
    assert not console_errors(browser)


def test_passwords_stay_out_of_what_is_uploaded(tmp_path):
    log = b"error: rtsp://admin:unknown@10.1.0.4/main, hunter%2F2 hunter/2 and t0ken-value\n"
    Story(tmp_path).log("nvr/rec", log).finish()
    yard = {
        "cameras": {"gate": {"count": 2, "password": "hunter/2"}},
        "hosts": ZONES["yard"]["hosts"]
        | {"desk": {"run": {"x": {"command": "x", "env": {"API_TOKEN": "t0ken-value"}}}}},
    }
    check = {"check": "log", "target": "nvr/rec", "lacks": "error"}
    verdict.judge(tmp_path, scenario({"yard": yard}, checks=[check]))
    for name in ("report.html", "result.json", "junit.xml"):
        assert "rtsp://admin:***@10.1.0.4/main, *** *** and ***" in (tmp_path / name).read_text()


def test_the_log_is_shown_around_the_failure_and_the_nic_is_charted(tmp_path):
    story = Story(tmp_path).log("nvr/rec", b"".join(b"line %03d\n" % n for n in range(100)))
    for second in range(20):
        story.add(second, e.Usage("nvr/rec", 0, 1, 1, 1, 0, logged=9 * 5 * second))
        story.add(second, e.Traffic("nvr", 1_000_000 * second, 0))
    story.add(10.5, e.ProcessExited("nvr/rec", 1, "itself")).finish().outcome({"check": "running"})
    page = (tmp_path / "report.html").read_text()
    assert "<pre>line 042\n" in page
    assert "\nline 057</pre>" in page
    assert '"nvr received":[8.0,8.0,' in page
