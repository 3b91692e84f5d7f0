"""Run by test_stock_kernel.py inside its guest, as root, on a card that leads nowhere."""

from pathlib import Path

from camrig import Rig
from tests.emulator.hardware.lab import MAC, ip, kill_and_compare, state
from tests.rigs import scenario
from tests.support import wait_until


def test_a_real_card_is_as_it_was_after_kill_9(tmp_path):
    assert Path("/run/out/inside").exists(), "not the guest"
    # Apart, or the card comes up first, and gets an address that is tentative only for a while.
    ip("link set eth0 addrgenmode none")
    ip("link set eth0 up")
    wait_until(lambda: "LOWER_UP" in state("eth0")["flags"])
    before = state("eth0")
    assert not before["addr_info"]
    zones = {"site": {"devices": {"dut": {"interface": "eth0", "mac": MAC}}}}
    with Rig(scenario(zones), out=tmp_path / "run") as rig:
        kill_and_compare(rig, "eth0", before)
