import asyncio
import socket

from camrig.system.swank.pump import Pump
from camrig.system.swank.splitters import MotionJpeg


def pictures(size):
    return [b"\xff\xd8\xff\xda" + bytes([number]) * size + b"\xff\xd9" for number in range(9)]


def test_dropping_bytes_unread_leaves_whole_and_recent_pictures(monkeypatch):
    monkeypatch.setattr("camrig.system.swank.pump.READ_EVERY", 0.1)
    small, large = pictures(100), pictures(1000)

    async def main(camera, sock):
        splitter, reads = MotionJpeg(), asyncio.Queue()

        def take(data):
            reads.put_nowait((len(data), [one.data for one in splitter.feed(data, sparse=True)]))

        async def read(burst):
            camera.sendall(b"".join(burst))
            return await reads.get()

        pumping = asyncio.create_task(Pump(sock, take, splitter.skip).run())
        await read(small[:1])
        assert await read(small) == (4 * len(small[0]), [small[6]])
        assert (await read(large))[1] == []  # nothing whole is left, so the next read drops nothing
        assert await read(large) == (9 * len(large[0]), [large[0]])
        assert await read(large) == (4 * len(large[0]), [large[6]])
        pumping.cancel()

    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as sock,
        server.accept()[0] as camera,
    ):
        sock.setblocking(False)
        camera.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        asyncio.run(main(camera, sock))
