"""A lane in a NATS JetStream work-queue stream with one shared pull consumer.

nats-py's `publish` and `fetch` spend a future and a timer on each message. Here a batch shares one
reply subject and one timer, over the same client.
"""

import asyncio
import re
import threading
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import nats
import uvloop
from msgspec import json
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import APIError, NotFoundError

from camrig.errors import UsageError
from camrig.system.polyphony.errors import Unavailable
from camrig.system.polyphony.lanes import LEASE

T = TypeVar("T")

_ADDRESS = re.compile(r"(\w+://(?:[^/]*@)?)([^/@]+)(?:/([\w-]{1,60})?)?", re.ASCII)
_CONSUMER = "workers"
_PATIENCE = 3.0  # seconds without an answer, after which the server counts as gone
_WINDOW, _WINDOW_BYTES = 1000, 1_000_000  # of the puts whose acknowledgements are awaited together
_NOT_A_CLUSTER = 10074  # JSStreamReplicasNotSupportedErr


class JetStreamLane:
    def __init__(self, address: str, lane: str) -> None:
        if not (match := _ADDRESS.fullmatch(address)) or not all(
            re.fullmatch(r"([\w.-]+|\[[\da-f:]+])(:\d{1,5})?", host) for host in match[2].split(",")
        ):
            raise UsageError(
                "write a NATS queue like nats://HOST:PORT/NAME, with commas between several"
                " servers, and up to 60 letters, digits and dashes in NAME"
            )
        self._hosts = match[2]  # without the password, for messages
        self._servers = [match[1] + host for host in self._hosts.split(",")]
        self._stream = f"polyphony-{match[3] or 'default'}-{lane}"
        self._client = Client()
        self._ready = False
        self._trouble: Exception | None = None
        self._preparing = asyncio.Lock()
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def _run(self, work: Callable[..., Coroutine[Any, Any, T]], *args: Any) -> T:
        async def prepared() -> T:
            async with self._preparing:
                if not self._ready or self._client.is_closed:
                    await self._prepare()
            if not self._client.is_connected:
                raise ConnectionError("reconnecting")
            return await work(*args)

        try:
            return asyncio.run_coroutine_threadsafe(prepared(), self._loop).result()
        except (nats.errors.Error, OSError) as error:
            self._ready = False
            cause = str(error) or str(self._trouble or "") or "no answer"
            raise Unavailable(f"NATS at {self._hosts}: {cause}") from error

    async def _note(self, error: Exception) -> None:
        self._trouble = error

    async def _prepare(self) -> None:
        if not (self._client.is_connected or self._client.is_reconnecting):
            self._client = Client()
            async with asyncio.timeout(_PATIENCE + len(self._servers)):
                await self._client.connect(
                    self._servers,
                    error_cb=self._note,
                    connect_timeout=1,
                    reconnect_time_wait=0.5,  # type: ignore[arg-type]
                    max_reconnect_attempts=-1,
                    ping_interval=2,  # a partition closes no connection
                    max_outstanding_pings=2,
                    skip_subject_validation=True,
                )
            self._trouble = None
        streams = self._client.jetstream(timeout=_PATIENCE)
        try:
            await streams.consumer_info(self._stream, _CONSUMER)
        except NotFoundError:
            await self._create()
        self._ready = True

    async def _create(self) -> None:
        streams = self._client.jetstream(timeout=_PATIENCE)
        config = api.StreamConfig(name=self._stream, retention=api.RetentionPolicy.WORK_QUEUE)
        try:
            await streams.add_stream(config, num_replicas=3)
        except APIError as error:
            if error.err_code != _NOT_A_CLUSTER:
                raise
            await streams.add_stream(config, num_replicas=1)
        await streams.add_consumer(
            self._stream, durable_name=_CONSUMER, ack_wait=LEASE, max_ack_pending=-1
        )

    async def _ask(
        self, subject: str, payloads: Sequence[bytes], most: int, wait: float = 0
    ) -> list[Msg]:
        """The replies: `most` of them, or up to one with a status, or all that came in time."""
        replies: list[Msg] = []
        complete = asyncio.Event()

        async def collect(reply: Msg) -> None:
            replies.append(reply)
            if len(replies) == most or not reply.data:
                complete.set()

        inbox = self._client.new_inbox()
        subscription = await self._client.subscribe(inbox, cb=collect)
        try:
            for payload in payloads:
                await self._client.publish(subject, payload, inbox)
            heard = -1
            while not complete.is_set() and heard < len(replies):
                heard = len(replies)
                with suppress(TimeoutError):
                    await asyncio.wait_for(complete.wait(), wait + _PATIENCE)
        finally:
            await subscription.unsubscribe()
        if not replies:
            raise TimeoutError
        return replies

    def put(self, bodies: Sequence[bytes]) -> None:
        self._run(self._put, bodies)

    async def _put(self, bodies: Sequence[bytes]) -> None:
        size = min(_WINDOW, 1 + _WINDOW_BYTES // max(map(len, bodies)))
        starts = iter(range(0, len(bodies), size))

        async def send() -> None:
            for start in starts:
                window = bodies[start : start + size]
                replies = await self._ask(self._stream, window, len(window))
                for reply in replies:
                    if not reply.data or reply.data.startswith(b'{"error"'):
                        raise ConnectionError(
                            f"refused a task: {reply.data.decode() or 'no leader'}"
                        )
                if len(replies) < len(window):
                    raise TimeoutError

        # With several windows under way, the server stores one while we write the next.
        for error in await asyncio.gather(send(), send(), send(), return_exceptions=True):
            if error:
                raise error

    def get(self, limit: int, lease: float, wait: float) -> list[tuple[str, bytes]]:
        return self._run(self._get, limit, lease, wait)

    async def _get(self, limit: int, lease: float, wait: float) -> list[tuple[str, bytes]]:
        # With both `no_wait` and `expires`, the server waits for one message but not for the rest.
        request = json.encode({"batch": limit, "no_wait": True, "expires": int(wait * 1e9)})
        subject = f"$JS.API.CONSUMER.MSG.NEXT.{self._stream}.{_CONSUMER}"
        replies = await self._ask(subject, [request], limit, wait)
        taken = [(reply.reply, reply.data) for reply in replies if reply.reply]
        if not taken and (replies[0].headers or {}).get("Status") == "503":
            raise ConnectionError("the queue has no leader")
        if taken and lease != LEASE:
            await self._answer([receipt for receipt, _ in taken], _come_back_in(lease))
        return taken

    async def _answer(self, receipts: Sequence[str], answer: bytes) -> None:
        for receipt in receipts[:-1]:
            await self._client.publish(receipt, answer)
        # The server takes them in order. One that gets lost causes a repeat, and nothing worse.
        await self._client.request(receipts[-1], answer, timeout=_PATIENCE)

    def hide(self, receipts: Sequence[str], seconds: float) -> None:
        self._run(self._answer, receipts, _come_back_in(seconds))

    def delete(self, receipts: Sequence[str]) -> None:
        self._run(self._answer, receipts, b"+ACK")

    def count(self) -> int:
        return self._run(self._count)

    async def _count(self) -> int:
        stream = await self._client.jetstream(timeout=_PATIENCE).stream_info(self._stream)
        return stream.state.messages

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self) -> None:
        if self._client.is_connected:
            with suppress(nats.errors.Error, OSError):
                await asyncio.wait_for(self._client.close(), _PATIENCE)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        if others:
            await asyncio.wait(others, timeout=1)


def _come_back_in(seconds: float) -> bytes:
    return b'-NAK {"delay": %d}' % (seconds * 1e9) if seconds else b"-NAK"
