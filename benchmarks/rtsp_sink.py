"""A workload that plays RTSP streams and throws them away: `rtsp_sink.py tcp|udp URL...`."""

import re
import resource
import select
import socket
import sys
import time
from urllib.parse import urlsplit

UDP_GRO = 104  # runs of packets arrive as one, which spares this program's share of the machine


def ask(sock, method, url, *headers):
    sock.sendall("\r\n".join([f"{method} {url} RTSP/1.0", "CSeq: 1", *headers, "", ""]).encode())
    reply = sock.recv(4096).decode("latin-1")
    if not reply.startswith("RTSP/1.0 200"):
        raise SystemExit(f"{method} {url}: {reply[:80]}")
    return reply


def play(url, udp, port):
    """The sockets to keep open. The first has the video."""
    parts = urlsplit(url)
    control = socket.create_connection((parts.hostname, parts.port or 554))
    sockets, transport = [control], "RTP/AVP/TCP;unicast;interleaved=0-1"
    if udp:
        sockets[:0] = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2)]
        sockets[0].bind(("", port))
        sockets[1].bind(("", port + 1))
        sockets[0].setsockopt(socket.IPPROTO_UDP, UDP_GRO, 1)
        transport = f"RTP/AVP;unicast;client_port={port}-{port + 1}"
    ask(control, "DESCRIBE", url)
    reply = ask(control, "SETUP", f"{url}/trackID=0", f"Transport: {transport}")
    ask(control, "PLAY", url, re.search(r"Session: [\w-]+", reply)[0])
    if not udp:
        control.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 32768)
    return sockets


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    udp, poller, streams, buffer = sys.argv[1] == "udp", select.epoll(), {}, bytearray(1 << 20)
    for place, url in enumerate(sys.argv[2:]):
        sockets = play(url, udp, 10_000 + 2 * place)
        streams[sockets[0].fileno()] = sockets
        poller.register(sockets[0], select.EPOLLIN)
    print("reading", flush=True)
    while True:
        if not (ready := poller.poll(0)):
            time.sleep(0.005)
        for descriptor, _ in ready:
            if not streams[descriptor][0].recv_into(buffer):
                raise SystemExit("a camera hung up")
