import pytest

from camrig import Reboot, Rig


@pytest.mark.camrig("scenario.yaml")
def test_recorder_returns_after_a_reboot(rig: Rig) -> None:
    rig.camera("gate-1").wait_watched(timeout=15)
    with rig.inject(Reboot("gate-1")):
        assert not rig.reachable("nvr", "gate-1")
    rig.camera("gate-1").wait_watched(timeout=15)
