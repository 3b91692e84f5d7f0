"""Other people's Python clients. Run in a host as `clients.py NAME ARGUMENT...`; prints JSON."""

import asyncio
import json
import os
import sys
from datetime import timedelta
from itertools import islice


def pyav(url, transport, count):
    import av

    av.logging.set_level(av.logging.WARNING)
    with av.logging.Capture() as log, av.open(url, options={"rtsp_transport": transport}) as source:
        times = [frame.time for frame in islice(source.decode(video=0), int(count))]
    return {"times": times, "log": log}


def opencv(url, transport, count):
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = f"rtsp_transport;{transport}"
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "24"  # warnings
    import cv2

    capture = cv2.VideoCapture(url)
    return [capture.read()[1].shape for _ in range(int(count))]


def discover(seconds):
    from wsdiscovery import QName, Scope
    from wsdiscovery.discovery import ThreadedWSDiscovery

    discovery = ThreadedWSDiscovery()
    discovery.start()
    found = discovery.searchServices(
        types=[QName("http://www.onvif.org/ver10/network/wsdl", "NetworkVideoTransmitter")],
        scopes=[Scope("onvif://www.onvif.org/Profile/Streaming")],
        timeout=int(seconds),
    )
    discovery.stop()
    return sorted(service.getXAddrs()[0] for service in found)


async def _onvif(address, password):
    import onvif

    wsdl = os.path.join(os.path.dirname(onvif.__file__), "wsdl")
    camera = onvif.ONVIFCamera(address, 80, "admin", password, wsdl)
    await camera.update_xaddrs()
    device, media = await camera.create_devicemgmt_service(), await camera.create_media_service()
    await device.GetSystemDateAndTime()
    await device.GetServices(False)
    await device.GetServiceCapabilities()
    await media.GetVideoSources()
    setup = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}
    profiles = await media.GetProfiles()
    found = {
        "maker": (await device.GetDeviceInformation()).Manufacturer,
        "mac": (await device.GetNetworkInterfaces())[0].Info.HwAddress,
        "widths": [it.VideoEncoderConfiguration.Resolution.Width for it in profiles],
        "streams": [
            (await media.GetStreamUri({"StreamSetup": setup, "ProfileToken": it.token})).Uri
            for it in profiles
        ],
        "snapshot": (await camera.get_snapshot(profiles[0].token))[:2].hex(),
    }
    print(json.dumps(found), flush=True)
    events = await camera.create_events_service()
    assert (await events.GetServiceCapabilities()).WSPullPointSupport
    await events.GetEventProperties()
    manager = await camera.create_pullpoint_manager(timedelta(seconds=60), lambda: None)
    await manager.set_synchronization_point()
    seen = []
    while seen[-1:] != [["Changed", "false"]]:
        pull = {"MessageLimit": 10, "Timeout": timedelta(seconds=30)}
        for message in (await manager.get_service().PullMessages(pull)).NotificationMessage:
            assert message.Topic._value_1 == "tns1:RuleEngine/CellMotionDetector/Motion"
            inner = message.Message._value_1
            seen.append([inner.PropertyOperation, inner.Data.SimpleItem[0].Value])
            print(json.dumps(seen[-1]), flush=True)
    await manager.shutdown()
    await camera.close()


def onvif(address, password):
    asyncio.run(_onvif(address, password))


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
