"""The device and media services' answers. None of them changes anything."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.onvif import discovery, soap
from camrig.firmware_stubs.onvif.soap import tags

_PATHS = {
    "tds": discovery.DEVICE_PATH,
    "trt": "/onvif/media_service",
    "tev": "/onvif/event_service",
}
_VERSION = tags("tt", Major=2, Minor=60)
_CAPABILITIES = {
    "tds": '<tds:Capabilities><tds:Network/><tds:Security UsernameToken="true" HttpDigest="true"/>'
    "<tds:System/></tds:Capabilities>",
    "trt": '<trt:Capabilities SnapshotUri="true">'
    '<trt:ProfileCapabilities MaximumNumberOfProfiles="2"/>'
    '<trt:StreamingCapabilities RTPMulticast="false" RTP_TCP="true" RTP_RTSP_TCP="true"/>'
    "</trt:Capabilities>",
    "tev": '<tev:Capabilities WSPullPointSupport="true"/>',
}


class Call(NamedTuple):
    device: Device
    root: Element
    now: float


class Refused(Exception):
    """Its arguments are an ONVIF fault code and a reason."""


Answer = tuple[str, str]  # the service's prefix, and what its response holds


def _date_and_time(call: Call) -> Answer:
    now = datetime.fromtimestamp(call.now, UTC)
    moment = tags(
        "tt",
        Time=tags("tt", Hour=now.hour, Minute=now.minute, Second=now.second),
        Date=tags("tt", Year=now.year, Month=now.month, Day=now.day),
    )
    settings = tags(
        "tt", DateTimeType="NTP", DaylightSavings="false", TimeZone=tags("tt", TZ="UTC0")
    )
    moments = tags("tt", UTCDateTime=moment, LocalDateTime=moment)
    return "tds", tags("tds", SystemDateAndTime=settings + moments)


def _services(call: Call) -> Answer:
    services = (
        tags("tds", Namespace=soap.NAMESPACES[key], XAddr=call.device.url(path), Version=_VERSION)
        for key, path in _PATHS.items()
    )
    return "tds", "".join(tags("tds", Service=service) for service in services)


def _capabilities(call: Call) -> Answer:
    at = {key: tags("tt", XAddr=call.device.url(path)) for key, path in _PATHS.items()}
    events = tags(
        "tt",
        WSSubscriptionPolicySupport="false",
        WSPullPointSupport="true",
        WSPausableSubscriptionManagerInterfaceSupport="false",
    )
    streaming = tags("tt", RTPMulticast="false", RTP_TCP="true", RTP_RTSP_TCP="true")
    media = at["trt"] + tags("tt", StreamingCapabilities=streaming)
    parts = tags("tt", Device=at["tds"], Events=at["tev"] + events, Media=media)
    return "tds", tags("tds", Capabilities=parts)


def _service_capabilities(call: Call) -> Answer:
    """All three services have this operation, so here the namespace matters."""
    for prefix, capabilities in _CAPABILITIES.items():
        if call.root.find(f"{{*}}Body/{{{soap.NAMESPACES[prefix]}}}*") is not None:
            return prefix, capabilities
    raise Refused("ActionNotSupported", "No such service")


def _information(call: Call) -> Answer:
    model = call.device.model
    return "tds", tags(
        "tds",
        Manufacturer=escape(model.manufacturer),
        Model=escape(model.product),
        FirmwareVersion="camrig",
        SerialNumber=call.device.serial,
        HardwareId=1,
    )


def _interfaces(call: Call) -> Answer:
    info = tags("tt", Name="eth0", HwAddress=call.device.mac, MTU=1500)
    parts = tags("tt", Enabled="true", Info=info)
    return "tds", f'<tds:NetworkInterfaces token="eth0">{parts}</tds:NetworkInterfaces>'


def _scopes(call: Call) -> Answer:
    items = (tags("tt", ScopeDef="Fixed", ScopeItem=it) for it in discovery.scopes(call.device))
    return "tds", "".join(tags("tds", Scopes=item) for item in items)


def _video_sources(call: Call) -> Answer:
    main = call.device.videos["main"]
    size = tags("tt", Width=main.width, Height=main.height)
    parts = tags("tt", Framerate=main.fps, Resolution=size)
    return "trt", f'<trt:VideoSources token="sensor">{parts}</trt:VideoSources>'


def _profiles(call: Call) -> Answer:
    return "trt", "".join(_profile(call.device, stream) for stream in call.device.videos)


def _profile(device: Device, stream: str) -> str:
    main, video = device.videos["main"], device.videos[stream]
    source = tags("tt", Name="sensor", UseCount=2, SourceToken="sensor")
    source += f'<tt:Bounds x="0" y="0" width="{main.width}" height="{main.height}"/>'
    rates = tags(
        "tt",
        FrameRateLimit=max(1, round(video.fps)),
        EncodingInterval=1,
        BitrateLimit=video.bitrate // 1000,
    )
    # This version of the media service has no name for H.265, and cameras call it H264 there.
    encoder = tags(
        "tt",
        Name=stream,
        UseCount=1,
        Encoding="JPEG" if video.codec == "mjpeg" else "H264",
        Resolution=tags("tt", Width=video.width, Height=video.height),
        Quality=5,
        RateControl=rates,
    )
    if video.codec != "mjpeg":
        encoder += tags("tt", H264=tags("tt", GovLength=video.gop, H264Profile="High"))
    nowhere = tags("tt", Type="IPv4", IPv4Address="0.0.0.0")
    multicast = tags("tt", Address=nowhere, Port=0, TTL=0, AutoStart="false")
    encoder += tags("tt", Multicast=multicast, SessionTimeout=f"PT{device.model.session_timeout}S")
    return (
        f'<trt:Profiles token="{stream}" fixed="true"><tt:Name>{stream}</tt:Name>'
        f'<tt:VideoSourceConfiguration token="sensor">{source}</tt:VideoSourceConfiguration>'
        f'<tt:VideoEncoderConfiguration token="{stream}">{encoder}</tt:VideoEncoderConfiguration>'
        "</trt:Profiles>"
    )


def _stream_of(call: Call) -> str:
    if (stream := soap.text(call.root, "ProfileToken")) not in call.device.videos:
        raise Refused("InvalidArgVal", "No such profile")
    return stream


def _media_uri(url: str) -> Answer:
    lasting = tags("tt", InvalidAfterConnect="false", InvalidAfterReboot="false", Timeout="PT0S")
    return "trt", tags("trt", MediaUri=tags("tt", Uri=escape(url)) + lasting)


def _stream_uri(call: Call) -> Answer:
    return _media_uri(call.device.model.rtsp_url(call.device.address, _stream_of(call)))


def _snapshot_uri(call: Call) -> Answer:
    _stream_of(call)
    return _media_uri(call.device.url(call.device.model.snapshot_path))


OPERATIONS: dict[str, Callable[[Call], Answer]] = {
    "GetSystemDateAndTime": _date_and_time,
    "GetServices": _services,
    "GetCapabilities": _capabilities,
    "GetServiceCapabilities": _service_capabilities,
    "GetDeviceInformation": _information,
    "GetNetworkInterfaces": _interfaces,
    "GetScopes": _scopes,
    "GetVideoSources": _video_sources,
    "GetProfiles": _profiles,
    "GetStreamUri": _stream_uri,
    "GetSnapshotUri": _snapshot_uri,
}
