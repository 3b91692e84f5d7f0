"""A stream's tracks, and their description (RFC 8866)."""

import base64
import struct

from camrig.firmware_stubs import rtp, rtp_payloads
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.rtp_payloads import Payload

VIDEO_TRACK = 0
# RFC 3640, 3.3.6. The configuration says AAC-LC, 16 kHz, one channel.
_AAC = (
    "streamtype=5;profile-level-id=15;mode=AAC-hbr;"
    "sizelength=13;indexlength=3;indexdeltalength=3;config=1408"
)
_NOTHING_TO_TELL = b'<tt:MetadataStream xmlns:tt="http://www.onvif.org/ver10/schema"/>'
_METADATA = rtp.Loop(
    "application", 107, "vnd.onvif.metadata", 90_000, 90_000, [Payload(_NOTHING_TO_TELL, True)]
)


def side_tracks(device: Device, clip: Clip) -> dict[int, rtp.Loop]:
    """By number, those besides the video."""
    loops = [_audio(device.audio, clip.sounds[device.audio])] if device.audio else []
    return dict(enumerate(loops + [_METADATA] * device.model.metadata, VIDEO_TRACK + 1))


def describe(device: Device, clip: Clip) -> str:
    lines = [
        "v=0",
        f"o=- 1 1 IN IP4 {device.address}",
        f"s={device.name}",
        "c=IN IP4 0.0.0.0",
        "t=0 0",
        "a=control:*",
        "a=range:npt=now-",
    ]
    codec = clip.video.codec
    encoding = "JPEG" if codec == "mjpeg" else codec.upper()
    video = rtp.Loop("video", rtp.VIDEO_TYPES[codec], encoding, rtp.VIDEO_CLOCK, 0, [], _fmtp(clip))
    for number, track in ({VIDEO_TRACK: video} | side_tracks(device, clip)).items():
        lines += [
            f"m={track.media} 0 RTP/AVP {track.kind}",
            f"a=rtpmap:{track.kind} {track.encoding}/{track.clock}"
            + "/1" * (track.media == "audio"),
            *[f"a=fmtp:{track.kind} {track.parameters}"] * bool(track.parameters),
            *[f"a=framerate:{clip.video.fps:g}"] * (track is video),
            f"a=control:trackID={number}",
        ]
    return device.quirks.apply("sdp", "\r\n".join([*lines, ""]))


def _fmtp(clip: Clip) -> str:
    codec = clip.video.codec
    if codec == "mjpeg":
        return ""
    units = rtp_payloads.units_of(bytes(clip.frame(0)), codec)
    by_type = {rtp_payloads.unit_type(unit, codec): unit for unit in units}
    sets = [by_type[kind] for kind in rtp_payloads.PARAMETER_SETS[codec]]
    texts = [base64.b64encode(unit).decode() for unit in sets]
    if codec == "h265":
        return "sprop-vps={};sprop-sps={};sprop-pps={}".format(*texts)
    return (
        f"packetization-mode=1;profile-level-id={sets[0][1:4].hex()};"
        f"sprop-parameter-sets={','.join(texts)}"
    )


def _audio(codec: str, frames: list[bytes]) -> rtp.Loop:
    if codec == "aac":
        payloads = [Payload(struct.pack("!HH", 16, len(each) << 3) + each, True) for each in frames]
        return rtp.Loop("audio", 97, "MPEG4-GENERIC", 16_000, 1024, payloads, _AAC)
    kind, encoding = (0, "PCMU") if codec == "g711" else (8, "PCMA")
    return rtp.Loop("audio", kind, encoding, 8000, len(frames[0]), [*map(Payload, frames)])
