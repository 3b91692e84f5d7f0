"""Posts each stored alert to a URL, at least once."""

import asyncio
import itertools
import logging
import math
import os

import aiohttp
import msgspec

from camrig.system.service.backoff import Backoff
from camrig.system.swank.alert import Alert
from camrig.system.swank.alerts import Alerts

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "CAMRIG_WEBHOOK_TOKEN"
SENDERS = 8  # posts under way at once, so that a slow answer holds up no other alert
_TIMEOUT = aiohttp.ClientTimeout(total=10, sock_connect=2)


class Webhook:
    def __init__(self, url: str, alerts: Alerts) -> None:
        self._url, self._alerts = url, alerts
        # New alerts go first, or each would wait out a back-off for every one that is refused.
        self._queue: asyncio.PriorityQueue[tuple[bool, int, Alert]] = asyncio.PriorityQueue()
        self._turns = itertools.count()
        self.unsent = 0
        self.problem = ""  # never with the URL, which may be a secret
        for alert in alerts.unsent():
            self.send(alert)

    def send(self, alert: Alert) -> None:
        self.unsent += 1
        self._enqueue(alert, tried=False)

    def _enqueue(self, alert: Alert, tried: bool) -> None:
        self._queue.put_nowait((tried, next(self._turns), alert))

    async def deliver(self) -> None:
        headers = {"Content-Type": "application/json"}
        if token := os.environ.get(TOKEN_VARIABLE):
            headers["Authorization"] = f"Bearer {token}"
        async with aiohttp.ClientSession(headers=headers, timeout=_TIMEOUT) as session:
            await asyncio.gather(*(self._send_each(session) for _ in range(SENDERS)))

    async def _send_each(self, session: aiohttp.ClientSession) -> None:
        backoff, lasted = Backoff(first=0.25, cap=4, steady=1), 0.0
        while True:
            *_, alert = await self._queue.get()
            problem = await self._post(session, alert)
            if problem and problem != self.problem:
                log.warning("the webhook %s; trying again", problem)
            self.problem = problem
            if problem:
                # We keep it meanwhile, or an idle sender would post it again at once.
                await asyncio.sleep(backoff.after(lasted))
                self._enqueue(alert, tried=True)
            else:
                self._alerts.mark_sent(alert.id)
                self.unsent -= 1
            lasted = 0 if problem else math.inf

    async def _post(self, session: aiohttp.ClientSession, alert: Alert) -> str:
        body, headers = msgspec.json.encode(alert), {"Idempotency-Key": alert.id}
        try:
            # Following a redirect would turn the POST into a GET, and lose the alert.
            post = session.post(self._url, data=body, headers=headers, allow_redirects=False)
            async with post as answer:
                return "" if 200 <= answer.status < 300 else f"answered {answer.status}"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return f"cannot be reached ({type(error).__name__})"
