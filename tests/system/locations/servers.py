"""Real servers on loopback, and a client as plain as netcat."""

import socket
import subprocess
from contextlib import ExitStack

from tests.support import CAMRIG, wait_until

CENTRES = {1: (10.0, 0.0), 2: (10.0, 0.001)}  # close, so that crossing is no jump


class Netcat:
    def __init__(self, port, tls=None, buffer=None):
        self.socket = socket.socket()
        if buffer:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
        self.socket.settimeout(30)
        self.socket.connect(("127.0.0.1", port))
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self._file = self.socket.makefile("rb")

    def send(self, line):
        self.socket.sendall(line if isinstance(line, bytes) else f"{line}\n".encode())

    def line(self):
        if not (line := self._file.readline()):
            raise ConnectionError("closed")
        return line.decode().removesuffix("\n")

    def reply(self):
        lines = [self.line()]
        while not lines[-1].startswith(("SUCCESS", "FAILED")):
            lines.append(self.line())
        return lines

    def __call__(self, line):
        self.send(line)
        return self.reply()

    def many(self, lines):
        self.send("\n".join(lines))
        return [self.reply() for _ in lines]

    def close(self):
        self._file.close()
        self.socket.close()


class Server:
    def __init__(self, directory, zone, port, options, prefix=()):
        self.port, self.address = port, f"127.0.0.1:{port}"
        self.data, self._log = directory / f"data-{port}", directory / f"{port}.log"
        self.command = [CAMRIG, "system", "locations", "serve", "--zone", str(zone)]
        self.command += ["--listen", self.address, "--data", self.data, *map(str, options)]
        self._prefix = prefix

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen([*self._prefix, *self.command], stderr=log)
        return self

    @property
    def log(self):
        return self._log.read_text()

    def wait(self, text="serving zone"):
        wait_until(lambda: text in self.log or self.process.poll() is not None, 60, text)
        assert text in self.log
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


class Site(ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.secret = directory / "secret"
        self.secret.write_text("shared\n")

    def port(self):
        """Reserved until the test ends: a server may bind it, but nobody else is given it."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def launch(self, *options, zone=1, port=None, prefix=()):
        server = Server(self.directory, zone, port or self.port(), options, prefix).start()
        self.callback(lambda: server.kill())
        return server

    def serve(self, *options):
        return self.launch(*options).wait()

    def zones_file(self, ports):
        path = self.directory / "zones.toml"
        path.write_text(
            "".join(
                f"[[zone]]\nid = {zone}\nat = {list(CENTRES[zone])}\n"
                f"servers = {[f'127.0.0.1:{port}' for port in theirs]}\n"
                for zone, theirs in ports.items()
            )
        )
        return path

    def two_zones(self, *options):
        ports = {zone: [self.port()] for zone in CENTRES}
        options = ["--zones", self.zones_file(ports), "--secret", self.secret, *options]
        servers = [self.launch(*options, zone=zone, port=ports[zone][0]) for zone in ports]
        return [server.wait("linked to zone") for server in servers]

    def netcat(self, server, **options):
        netcat = Netcat(server.port, **options)
        self.callback(netcat.close)
        return netcat
