import pytest

from camrig.firmware_stubs.models import CameraModel


@pytest.mark.parametrize(
    ("settings", "way_out"),
    [
        ({"rtsp_path": {"main": "/live"}}, 'did you mean "rtsp_paths"'),
        ({"rtsp_paths": {"high": "/live"}}, 'use "main"'),
        ({"rtsp_paths": {"sub": "/live"}}, 'use "main"'),
        ({"rtsp_paths": {"main": "live"}}, 'start it with "/"'),
        ({"auth": "md5"}, '"digest"'),
        ({"realm": "{mac}"}, "only {serial}"),
    ],
)
def test_a_mistaken_model_is_refused_and_not_listed(settings, way_out):
    with pytest.raises(ValueError, match=f"the model Mine .*{way_out}"):
        type("Mine", (CameraModel,), {"name": "mine", **settings})
    assert "mine" not in CameraModel.family
