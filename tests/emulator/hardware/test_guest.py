import shlex
from pathlib import Path

import pytest

from camrig import Reboot, Rig, Unplug
from tests.emulator.hardware.lab import ip, zones
from tests.guests import guest
from tests.rigs import scenario
from tests.support import wait_until

pytestmark = [pytest.mark.full_size, pytest.mark.timeout(600)]
RECORDER = """
mkdir /etc
cat > /configure <<'END'
#!/bin/sh
[ "$1" = bound ] || exit 0
ip address add "$ip/$mask" dev eth0 && ip route add default via "$router"
echo "nameserver $dns" > /etc/resolv.conf && echo "leased $ip"
END
chmod +x /configure
ip link set eth0 up
udhcpc -q -T1 -s /configure
camera=$(nslookup -type=a cam-1. | awk '/^Address: / {print $2}' | tail -n 1)
while true; do
    bytes=$(timeout 2 wget -q -O - "http://$camera/video" | wc -c)
    [ "$bytes" -gt 1000 ] && echo seen || echo blind
    sleep 0.2
done
"""


def test_a_guest_on_a_tap_takes_a_lease_pulls_video_and_is_power_cycled(tmp_path):
    card = "-nic", "tap,ifname=vm0,script=no,downscript=no,model=virtio-net-pci"
    console = "-chardev", "file,id=log,path=console,append=on", "-serial", "chardev:log"
    background = "-daemonize", "-pidfile", str(tmp_path / "pid")
    on = shlex.join(guest(tmp_path, RECORDER, [], "-m", "256M", *card, *console, *background))
    off = "kill $(cat pid); while [ -e pid ]; do sleep 0.1; done"
    world = zones(tap="vm0", start=on, stop=off, power={"off": off, "on": on})

    def says(text):
        before = Path("console").read_text().count(text)
        wait_until(lambda: Path("console").read_text().count(text) > before, 120, text)

    with Rig(scenario(world, directory=tmp_path)) as rig:
        says(f"leased {rig.node('dut').address}")
        says("seen")
        with rig.inject(Unplug("dut")):
            says("blind")
        says("seen")
        with rig.inject(Reboot("dut")):
            assert not Path("pid").exists()
        says("leased")
        says("seen")
    assert not Path("pid").exists()
    assert "vm0" not in ip("link")
