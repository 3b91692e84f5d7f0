"""`camrig up` and `down` with 1000 cameras, beside Mininet and iproute2 with 1000 bare hosts."""

import os
import subprocess
from statistics import median

from benchmarks.report import figure
from benchmarks.support import CAMRIG, HERE, ISOLATED, scratch, settle, timed, write_scenario


def cameras_in_three_zones(count):
    places = {"boston": [42.36, -71.09], "atlanta": [33.78, -84.4], "pasadena": [34.2, -118.17]}
    zones = {
        name: {"at": at, "cameras": {f"{name}-camera": {"count": (count + n) // 3}}}
        for n, (name, at) in enumerate(places.items())
    }
    zones["boston"]["hosts"] = {"server": {}}
    return {"zones": zones}


def up_and_down(scenario, repeats=3):
    """The medians, through the command line, with the footage cached."""
    with scratch() as directory:
        warm = write_scenario(directory / "warm.yaml", cameras_in_three_zones(3))
        timed(CAMRIG, "up", warm, cwd=directory)
        timed(CAMRIG, "down")
        path = write_scenario(directory / "rig.yaml", scenario)
        times = []
        for _ in range(repeats):
            settle()
            times.append((timed(CAMRIG, "up", path, cwd=directory), timed(CAMRIG, "down")))
    return tuple(map(median, zip(*times, strict=True)))


def peer(*command):
    settle()
    env = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    limit = ["sh", "-c", 'ulimit -n "$(ulimit -Hn)"; exec "$@"', "sh"]
    return float(subprocess.check_output([*ISOLATED, *limit, *command, "1000"], env=env))


def main():
    up, down = up_and_down(cameras_in_three_zones(1000))
    figure("camrig up, 1000 cameras", up, "s")
    figure("camrig down", down, "s", at_most=2)
    script = peer(HERE / "peers/iproute2_hosts.sh")
    figure("iproute2 script, 1000 hosts", script, "s")
    figure("  camrig is faster by", script / up, "x", at_least=2)
    mininet = peer("/usr/bin/python3", HERE / "peers/mininet_hosts.py")
    figure("Mininet, 1000 hosts", mininet, "s")
    figure("  camrig is faster by", mininet / up, "x", at_least=20)


if __name__ == "__main__":
    main()
