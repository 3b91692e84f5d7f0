import sys

import pytest

from camrig.errors import UsageError
from camrig.firmware_stubs import trackers
from camrig.system.locations.geo import distance
from tests.support import capped

BOSTON, ATLANTA = (42.36, -71.09), (33.78, -84.40)


def gpx(body, encoding="UTF-8"):
    head = f'<?xml version="1.0" encoding="{encoding}"?>'
    root = '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
    return f"{head}{root}<metadata><name>Tromsø</name></metadata>{body}</gpx>".encode(encoding)


def track(*points):
    text = "".join(
        f'<trkpt lat="{north}" lon="0"><time>2026-01-01T00:00:{second:02}Z</time></trkpt>'
        for north, second in points
    )
    return f"<trk><trkseg>{text}</trkseg></trk>"


def test_a_route_takes_the_short_way_over_the_date_line_and_comes_back():
    tracker = trackers.route([(0, 179), (0, -179)], leg=10)
    assert [abs(tracker(at)[1]) for at in (0, 5, 10, 15, 20)] == pytest.approx(
        [179, 180] * 2 + [179]
    )


def test_a_border_walk_changes_its_nearest_zone_in_time():
    places = map(trackers.border_walk(BOSTON, ATLANTA, every=2), range(0, 8, 2))
    assert [distance(at, BOSTON) < distance(at, ATLANTA) for at in places] == [True, False] * 2


def test_noise_is_small_glitches_are_rare_and_both_repeat():
    tracker = trackers.glitching(trackers.noisy(trackers.route([BOSTON]), 1), 1, share=0.1)
    fixes = list(map(tracker, range(1000)))
    assert fixes == list(map(tracker, range(1000)))
    assert len(set(fixes)) == 1000
    assert 70 < sum(distance(fix, BOSTON) > 50 for fix in fixes) < 130


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_a_gpx_track_is_followed_by_its_times(tmp_path, encoding):
    (tmp_path / "a").write_bytes(gpx(track((1, 0), (2, 10), (2, 10), (4, 50)), encoding))
    tracker = trackers.from_gpx(tmp_path / "a", speedup=10)
    assert [tracker(at)[0] for at in (0, 1, 3, 5)] == pytest.approx([1, 2, 3, 4])


def test_a_gpx_file_from_windows_reads_like_a_clean_one(tmp_path):
    saved = b"\xef\xbb\xbf" + gpx(track((1, 0), (2, 10))).replace(b"><", b">\r\n<")
    (path := tmp_path / "Søndag tur.GPX").write_bytes(saved)
    assert trackers.from_gpx(path)(5) == pytest.approx((1.5, 0))


def test_a_gpx_route_without_times_is_walked(tmp_path):
    (tmp_path / "a").write_bytes(
        gpx('<rte><rtept lat="0" lon="0"/><rtept lat="0" lon="0.1"/></rte>')
    )
    assert distance((0, 0), trackers.from_gpx(tmp_path / "a")(100)) == pytest.approx(140, abs=1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"lat,lon", "cannot be read as GPX"),
        (b'<!DOCTYPE gpx [<!ENTITY a "b">]><gpx>&a;</gpx>', "cannot be read as GPX"),
        (gpx(""), "no track"),
        (gpx(track((91, 0))), "point 1, 91.0 0.0, is not on Earth"),
        (gpx(track((1, 5), (2, 9), (3, 7))), "point 3 is older"),
    ],
)
def test_a_bad_gpx_file_is_named(tmp_path, content, message):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        trackers.from_gpx(tmp_path / "a")


@pytest.mark.parametrize(
    ("body", "message"),
    [(" " * 10**7, "10 MB at most"), ("<a>" * 10**6 + "</a>" * 10**6, "cannot be read as GPX")],
    ids=["long", "deep"],
)
def test_past_a_limit_the_refusal_takes_little_time_and_memory(tmp_path, body, message):
    (path := tmp_path / "a").write_bytes(gpx(body))
    code = f"import pathlib, {trackers.__name__} as t; t.from_gpx(pathlib.Path({str(path)!r}))"
    last = capped(sys.executable, "-c", code).stderr.splitlines()[-1]
    assert "UsageError" in last
    assert message in last
