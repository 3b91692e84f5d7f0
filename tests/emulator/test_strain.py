from pathlib import Path

import pytest

from camrig.emulator.strain import _Machine, _Programs, _starved


@pytest.mark.parametrize(
    ("cpu", "excused"),
    [(10_000, 0.9), (20_000, 0), (3, 0)],
    ids=["others' work", "its own work", "a busy orphan ended"],
)
def test_waiting_on_a_full_machine_is_excused_only_by_others_work(cpu, excused):
    thread = Path("/proc/9/task/9")
    before, after = _Programs(10_000, {thread: 0}), _Programs(cpu, {thread: 0.9})
    assert _starved(_Machine(0, 0, 0, 0), _Machine(1, 1, 0, 0), before, after) == excused
