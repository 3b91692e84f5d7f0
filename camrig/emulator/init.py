"""A rig's first process: `python -m camrig.emulator.init OWNER LISTENER STEWARD`, all descriptors.

It is started afresh because a process with threads cannot enter a user namespace. It makes the
namespaces, forks their PID 1, which is the init proper, and waits for it.
"""

import os
import resource
import signal
import socket
import sys
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path

from setproctitle import setproctitle

from camrig.emulator import requirements
from camrig.emulator.channel import Channel
from camrig.emulator.confine import NODE_NAMESPACES
from camrig.emulator.protocol import Boot, Reply
from camrig.errors import CamrigError, RigError
from camrig.netns import libc


def _unshare(owner: Channel) -> None:
    libc.unshare(libc.CLONE_NEWUSER | NODE_NAMESPACES)
    owner.send(Reply())
    owner.receive(None)  # the caller has written our id maps
    libc.mount("", "/", flags=libc.MS_REC | libc.MS_PRIVATE)
    if init := os.fork():
        setproctitle("camrig rig")
        os.closerange(3, resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: os.kill(init, number))
        os.waitpid(init, 0)
        os._exit(0)
    libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
    libc.mount("proc", "/proc", "proc", libc.MS_NOSUID | libc.MS_NODEV | libc.MS_NOEXEC)
    setproctitle("camrig init")
    # Programs would inherit what `nohup` or `&` has us ignore, but a handler ends at exec.
    for number in (signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def _live(owner: Channel, listener: socket.socket, steward: socket.socket) -> None:
    import asyncio

    from camrig.emulator import namespaces
    from camrig.emulator.events import RigBroke
    from camrig.emulator.record import Recorder
    from camrig.emulator.workers import Peer, Worker

    def farm(cameras: list, hosts: dict[str, int], channel: Channel) -> None:  # type: ignore[type-arg]
        from camrig.emulator.farm.serve import serve

        serve(cameras, hosts, channel)

    def wire(channel: Channel) -> None:
        from camrig.emulator.wire import Wire

        Wire(channel, boot.seed).run()

    def dhcp_and_dns(channel: Channel) -> None:
        from camrig.emulator.hardware.services import serve

        serve(plan, spaces, channel)

    boot: Boot = owner.receive(Boot)
    plan = boot.plan
    open_files = requirements.raise_open_files(plan)
    spaces = namespaces.create(plan)
    # The workers are forked first: they start while the network is built, and stay small.
    hosts = {host.address: spaces[host.name] for host in plan.hosts}
    count = requirements.farms_needed(plan)
    farms: dict[str, Worker] = {}
    for number in range(count):
        cameras = [(camera, spaces[camera.name]) for camera in plan.cameras[number::count]]
        keep = [*hosts.values(), *(space for _, space in cameras)]
        worker = Worker(f"farm-{number + 1}", partial(farm, cameras, hosts), keep)
        farms |= {camera.name: worker for camera, _ in cameras}
    wire_worker = Worker("wire", wire)
    routers = [spaces[device.zone] for device in plan.devices]
    services = [Worker("dhcp-dns", dhcp_and_dns, routers)] if routers else []
    record = Recorder(Path(boot.directory))

    from camrig.emulator.server import Server
    from camrig.emulator.world import World

    async def run() -> None:
        async with asyncio.TaskGroup() as tasks:
            world = World(
                boot, spaces, farms, wire_worker, services, steward, open_files, record, tasks
            )
            await world.wake()
            owner.send(Reply())
            await Server(world, boot.control, tasks).run(Peer(owner.socket), listener)

    try:
        asyncio.run(run())
    except ExceptionGroup as group:
        traceback.print_exc()
        with suppress(OSError):
            record(RigBroke(str(group.exceptions[0])))
        raise group.exceptions[0] from None


def main() -> None:
    owner, listener, steward = (socket.socket(fileno=int(number)) for number in sys.argv[1:4])
    for sock in (owner, listener, steward):
        sock.set_inheritable(False)
    channel = Channel(owner)
    try:
        _unshare(channel)
        _live(channel, listener, steward)
    except EOFError:
        pass  # the caller gave up
    except Exception as error:
        reason = str(error) if isinstance(error, CamrigError) else requirements.explain(error)
        with suppress(OSError):
            channel.send(Reply(error=reason, status=RigError.status))
    finally:
        sys.stderr.flush()
        os._exit(1)


if __name__ == "__main__":
    main()
