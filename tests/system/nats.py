"""Real NATS servers with JetStream, on loopback. Import a fixture into your conftest to use it."""

import asyncio
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import nats
import pytest

from tests.support import require, wait_until


class Nats:
    """One server, or a cluster. Servers are numbered from 0, and keep their data when killed."""

    def __init__(self, directory, size):
        with ExitStack() as held:
            sockets = [
                held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2 * size)
            ]
            ports = [each.getsockname()[1] for each in sockets]
        self.directory = directory
        self.ports, self.route_ports = ports[:size], ports[size:]
        self.urls = [f"nats://127.0.0.1:{port}" for port in self.ports]
        self.processes = {}

    def start(self, number):
        command = [require("nats-server"), "-js", "-a", "127.0.0.1", "-n", f"nats-{number}"]
        command += ["-p", str(self.ports[number]), "-sd", f"{self.directory}/nats-{number}"]
        command += ["-l", f"{self.directory}/nats-{number}.log"]
        if len(self.ports) > 1:
            routes = [f"nats://127.0.0.1:{port}" for port in self.route_ports]
            command += ["--cluster_name", "test", "--cluster", routes[number]]
            command += ["--routes", ",".join(routes)]
        self.processes[number] = subprocess.Popen(command)

    def kill(self, number):
        process = self.processes.pop(number)
        process.kill()
        process.wait()

    def wait_ready(self):
        """Returns once a stream can be placed on every running server."""
        wait_until(lambda: asyncio.run(self._ready()), 60, "JetStream")

    async def _ready(self):
        try:
            for number in self.processes:
                socket.create_connection(("127.0.0.1", self.ports[number])).close()
        except OSError:
            return False
        client = await nats.connect(self.urls[min(self.processes)])
        try:
            streams = client.jetstream(timeout=0.5)
            await streams.add_stream(name="probe", num_replicas=len(self.processes))
            return await streams.delete_stream("probe")
        except nats.errors.Error:
            return False
        finally:
            await client.close()


@contextmanager
def running_nats(directory, size=1):
    servers = Nats(directory, size)
    try:
        for number in range(size):
            servers.start(number)
        servers.wait_ready()
        yield servers
    finally:
        for number in list(servers.processes):
            servers.kill(number)


@pytest.fixture(scope="session")
def nats_server(tmp_path_factory):
    """One server that tests share: use names of your own, and do not kill it."""
    with running_nats(tmp_path_factory.mktemp("nats")) as servers:
        yield servers


@pytest.fixture
def nats_cluster(tmp_path):
    """Three servers for this test alone."""
    with running_nats(tmp_path, 3) as servers:
        yield servers
