"""The other end of Swank's webhook: queues an export for each alert, and only then says yes."""

import asyncio
import logging
import os
import socket
from ipaddress import ip_address

from aiohttp import web

from camrig.errors import UsageError
from camrig.system.polyphony.errors import Unavailable
from camrig.system.polyphony.evidence import Exporter
from camrig.system.polyphony.queue import MAX_TASK, Queue
from camrig.system.service import serving, tokens
from camrig.system.service.address import Address
from camrig.system.swank.webhook import TOKEN_VARIABLE

log = logging.getLogger(__name__)


def serve(address: Address, queue: Queue, exporter: Exporter) -> None:
    token = os.environ.get(TOKEN_VARIABLE)

    async def receive(request: web.Request) -> web.Response:
        if token and not tokens.matches(
            request.headers.get("Authorization", ""), f"Bearer {token}"
        ):
            return web.Response(status=401, text=f"set the same {TOKEN_VARIABLE} at both ends\n")
        if "Origin" in request.headers:  # any page in a browser can reach loopback
            return web.Response(status=403, text="browsers may not post alerts\n")
        try:
            await asyncio.to_thread(queue.put, [exporter.task(await request.read())])
        except (UsageError, Unavailable) as error:
            log.warning("%s", error)
            status = 503 if isinstance(error, Unavailable) else 400
            return web.Response(status=status, text=f"{error}\n")
        return web.Response(status=202, text="queued\n")

    async def answer(listener: socket.socket) -> None:
        app = web.Application(client_max_size=MAX_TASK)
        app.router.add_post("/", receive)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            log.info("taking alerts at http://%s/", serving.bound_address(listener))
            await asyncio.Future()
        finally:
            await runner.cleanup()

    with serving.bind(address) as listener:
        if not token and not ip_address(serving.bound_address(listener).host).is_loopback:
            raise UsageError(f"to listen beyond this machine, set {TOKEN_VARIABLE} at both ends")
        serving.start_logging()
        serving.run(answer(listener))
