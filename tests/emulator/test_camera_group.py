import pytest

from camrig.emulator.camera_group import Cameras
from camrig.firmware_stubs.quirks import Quirk


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"model": "axsi"}, 'did you mean "axis"'),
        ({"quirks": ["no_sprop"]}, 'did you mean "no-sprop"'),
        ({"quirks": "chunked"}, "needs the codec mjpeg"),
        ({"quirks": "lockout"}, "needs a `password`"),
        ({"auth": "basic"}, "give a `password`"),
        ({"model": "esp32", "password": "x"}, "takes no password"),
        ({"model": "esp32", "audio": "aac"}, "needs RTSP"),
        ({"model": "esp32", "quirks": "near-wrap"}, "needs a model with RTSP"),
        ({"model": "esp32", "video": {"codec": "h264"}}, "use mjpeg"),
    ],
)
def test_what_cannot_work_is_refused(group, message):
    with pytest.raises(ValueError, match=message):
        Cameras.model_validate(group)


@pytest.mark.parametrize(
    ("video", "expected"),
    [({}, (1920, 25, 5_000_000, 50)), ({"size": "640x360", "fps": 15}, (640, 15, 900_000, 30))],
)
def test_a_model_gives_defaults_that_suit_what_is_set_and_survive_saving(video, expected):
    group = Cameras(model="hikvision", video=video)
    main = group.films()[0].video
    assert (main.width, main.fps, main.bitrate, main.gop) == expected
    assert Cameras.model_validate(group.model_dump(mode="json", exclude_none=True)) == group


def test_a_quirk_that_no_other_process_could_load_is_refused(monkeypatch):
    monkeypatch.setattr(Quirk, "family", dict(Quirk.family))

    class Local(Quirk):
        name = "local"

    with pytest.raises(ValueError, match="top level of a file"):
        Cameras(quirks=["local"])
