"""Rigs of other sizes and shapes than the usual thousand small cameras."""

from benchmarks import rtsp
from benchmarks.bring_up import cameras_in_three_zones, up_and_down
from benchmarks.report import figure
from benchmarks.streaming import cost, measure
from benchmarks.support import rig_of, settle
from camrig.emulator import inventory


def spread(cameras, zones):
    return {
        "zones": {
            f"zone-{n}": {
                "at": [n, 3 * n],
                "cameras": {f"camera-{n}": {"count": cameras // zones}},
                "hosts": {f"server-{n}": {}},
            }
            for n in range(zones)
        }
    }


def a_process_each(cameras):
    scenario = spread(cameras, 1)
    idle = {"each": "camera-*", "command": "exec sleep 600"}
    scenario["zones"]["zone-0"]["hosts"]["server-0"] = {"run": {"idle": idle}}
    return scenario


def sizes():
    shapes = {"1 camera": spread(1, 1), "100 cameras": spread(100, 1)}
    shapes |= {f"{count} cameras": cameras_in_three_zones(count) for count in (1000, 4000)}
    shapes |= {f"990 cameras in {zones} zones": spread(990, zones) for zones in (2, 30)}
    shapes["1000 cameras, and a process for each"] = a_process_each(1000)
    ups = {}
    for name, scenario in shapes.items():
        ups[name], down = up_and_down(scenario, repeats=1)
        figure(f"{name}: up", ups[name], "s")
        figure("  down", down, "s")
    ratio = ups["4000 cameras"] / ups["1000 cameras"]
    figure("4000 cameras take longer than 1000 by", ratio, "x", at_most=8)


def across_a_link(name, count, video, transport, **link):
    zones = {
        "site": {"cameras": {"camera": {"count": count, "video": video}}},
        "office": {"hosts": {"server": {"nic": {"rate": "2gbit", "buffer": "8MB"}}}},
    }
    links = [{"between": list(zones), "rate": "2gbit"} | link]
    settle()
    with rig_of({"zones": zones, "links": links}) as rig:
        rtsp.start_sink(rig, transport, map(inventory.rtsp_url, rig.plan.cameras))
        start, end, rate = measure(rig)
        figure(f"{name}: at the server", rate, "Mbit/s")
        cost(rig, start, end)


def streams():
    large = {"size": "1920x1080", "fps": 25, "bitrate": "5mbit"}
    for transport in rtsp.TRANSPORTS:
        across_a_link(f"180 cameras, 1080p, {transport}", 180, large, transport)
    for transport in rtsp.TRANSPORTS:
        name, lossy = f"100 cameras, 10 ms, 1% loss, {transport}", {"delay": "10ms", "loss": "1%"}
        across_a_link(name, 100, {"bitrate": "900kbit"}, transport, **lossy)


def main():
    sizes()
    streams()


if __name__ == "__main__":
    main()
