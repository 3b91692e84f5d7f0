"""The event service: motion, through pull points (ONVIF Core, 9.1)."""

import re
import secrets
from collections import deque
from dataclasses import dataclass, field

from camrig.firmware_stubs.onvif import soap
from camrig.firmware_stubs.onvif.descriptions import Answer, Call, Refused
from camrig.firmware_stubs.onvif.soap import tags

_PATH = "/onvif/subscription/"
_MOST_POINTS, _MOST_MESSAGES = 16, 64
_USUAL_LIFE, _LONGEST_LIFE, _LONGEST_PULL = 60, 86_400, 60
_DURATION = re.compile(
    r"P(?:(\d{1,9})D)?(?:T(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9}(?:\.\d+)?)S)?)?"
)
_DIALECT = "http://www.onvif.org/ver10/tev/topicExpression/ConcreteSet"
_PROPERTIES = (
    tags("tev", TopicNamespaceLocation="http://www.onvif.org/onvif/ver10/topics/topicns.xml")
    + "<wsnt:FixedTopicSet>true</wsnt:FixedTopicSet><wstop:TopicSet><tns1:RuleEngine>"
    '<CellMotionDetector><Motion wstop:topic="true"><tt:MessageDescription IsProperty="true">'
    '<tt:Data><tt:SimpleItemDescription Name="IsMotion" Type="xs:boolean"/></tt:Data>'
    "</tt:MessageDescription></Motion></CellMotionDetector></tns1:RuleEngine></wstop:TopicSet>"
    + tags("wsnt", TopicExpressionDialect=_DIALECT)
    + tags(
        "tev", MessageContentFilterDialect="", MessageContentSchemaLocation=soap.NAMESPACES["tt"]
    )
)


class NotYet(Exception):
    """There is nothing to pull. Ask again when there is, or at `until`."""

    def __init__(self, until: float) -> None:
        self.until = until


@dataclass
class _Point:
    ends: float
    life: float
    messages: deque[str] = field(default_factory=lambda: deque(maxlen=_MOST_MESSAGES))


class PullPoints:
    def __init__(self) -> None:
        self._points: dict[str, _Point] = {}
        self._motion = False

    def see(self, motion: bool, now: float) -> None:
        if motion != self._motion:
            self._motion = motion
            for point in self._points.values():
                point.messages.append(self._message("Changed", now))

    def carry_out(self, operation: str, call: Call, target: str, asked_at: float) -> Answer:
        self._points = {key: it for key, it in self._points.items() if it.ends > call.now}
        key = target.rpartition("/")[2]
        match operation, self._points.get(key):
            case "GetEventProperties", _:
                return "tev", _PROPERTIES
            case "CreatePullPointSubscription", _:
                return self._create(call)
            case "PullMessages", _Point() as point:
                return self._pull(point, call, asked_at)
            case "SetSynchronizationPoint", _Point() as point:
                point.messages.append(self._message("Initialized", call.now))
                return "tev", ""
            case "Renew", _Point() as point:
                point.life = _span(call, "TerminationTime", _USUAL_LIFE)
                point.ends = call.now + point.life
                ends, now = soap.time(point.ends), soap.time(call.now)
                return "wsnt", tags("wsnt", TerminationTime=ends, CurrentTime=now)
            case "Unsubscribe", _Point():
                del self._points[key]
                return "wsnt", ""
            case "PullMessages" | "SetSynchronizationPoint" | "Renew" | "Unsubscribe", _:
                raise Refused("InvalidArgVal", "No such subscription")
        raise Refused("ActionNotSupported", "This camera does not have that operation")

    def _create(self, call: Call) -> Answer:
        if len(self._points) >= _MOST_POINTS:
            raise Refused("CapabilityViolated", "Too many subscriptions")
        key, life = secrets.token_hex(4), _span(call, "InitialTerminationTime", _USUAL_LIFE)
        point = self._points[key] = _Point(call.now + life, life)
        point.messages.append(self._message("Initialized", call.now))
        address = tags("wsa", Address=call.device.url(_PATH + key))
        return "tev", tags("tev", SubscriptionReference=address) + _times("wsnt", point, call)

    def _pull(self, point: _Point, call: Call, asked_at: float) -> Answer:
        until = asked_at + min(_span(call, "Timeout", 0), _LONGEST_PULL)
        point.ends = max(point.ends, max(until, call.now) + point.life)  # 9.1.1: pulling renews
        if not point.messages and call.now < until:
            raise NotYet(until)
        limit = re.fullmatch("[0-9]{1,10}", soap.text(call.root, "MessageLimit"))
        count = min(len(point.messages), int(limit[0]) if limit else _MOST_MESSAGES)
        messages = "".join(point.messages.popleft() for _ in range(count))
        return "tev", _times("tev", point, call) + messages

    def _message(self, operation: str, now: float) -> str:
        item = '<tt:SimpleItem Name="{}" Value="{}"/>'.format
        source = (
            item("VideoSourceConfigurationToken", "sensor")
            + item("VideoAnalyticsConfigurationToken", "analytics")
            + item("Rule", "MotionDetectorRule")
        )
        parts = tags("tt", Source=source, Data=item("IsMotion", str(self._motion).lower()))
        return (
            f'<wsnt:NotificationMessage><wsnt:Topic Dialect="{_DIALECT}">'
            "tns1:RuleEngine/CellMotionDetector/Motion</wsnt:Topic><wsnt:Message>"
            f'<tt:Message UtcTime="{soap.time(now)}" PropertyOperation="{operation}">{parts}'
            "</tt:Message></wsnt:Message></wsnt:NotificationMessage>"
        )


def _times(prefix: str, point: _Point, call: Call) -> str:
    return tags(prefix, CurrentTime=soap.time(call.now), TerminationTime=soap.time(point.ends))


def _span(call: Call, name: str, default: float) -> float:
    """The seconds that an element gives, as a duration or as a time to come."""
    if not (given := soap.text(call.root, name)):
        return default
    if found := _DURATION.fullmatch(given):
        units = zip(found.groups("0"), (86_400, 3600, 60, 1), strict=True)
        span = sum(float(count) * unit for count, unit in units)
    else:
        try:
            span = soap.seconds(given) - call.now
        except ValueError:
            raise Refused("InvalidArgVal", f"{name} is no time or duration") from None
    if span < 0:
        raise Refused("InvalidArgVal", f"{name} has passed")
    return min(span, _LONGEST_LIFE)
