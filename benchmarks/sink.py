"""A workload that reads every camera's HTTP video and throws it away."""

import csv
import os
import resource
import select
import socket

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    poller, sockets, buffer = select.epoll(), {}, bytearray(1 << 20)
    with open(os.environ["CAMRIG_CAMERAS"]) as inventory:
        for camera in csv.DictReader(inventory):
            sock = socket.socket()
            sock.setblocking(False)
            sock.connect_ex((camera["address"], 80))
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 32768)
            sockets[sock.fileno()] = sock
            poller.register(sock, select.EPOLLOUT)
    print("reading", flush=True)
    while True:
        for descriptor, event in poller.poll():
            if event & select.EPOLLOUT:
                sockets[descriptor].send(b"GET /video HTTP/1.0\r\n\r\n")
                poller.modify(descriptor, select.EPOLLIN)
            elif not sockets[descriptor].recv_into(buffer):
                raise SystemExit("a camera hung up")
