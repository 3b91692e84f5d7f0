"""`camrig exec` and `camrig forward`."""

import os
import pty
import select
import shlex
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.rigs import camrig, scenario, site
from tests.support import CAMRIG, require

pytestmark = pytest.mark.camrig(scenario(site(count=1)), scope="module")


def entering(rig, *command, node="box"):
    return ["exec", "--rig", rig.name, node, "--", *command]


@pytest.mark.parametrize("node", ["box", "cam-1"])
def test_a_command_has_the_callers_directory_environment_input_and_status(rig, tmp_path, node):
    command = entering(rig, "sh", "-c", "uname -n; echo $WORD; cat > made; exit 42", node=node)
    done = camrig(*command, cwd=tmp_path, env=os.environ | {"WORD": "hi"}, input="typed")
    assert (done.returncode, done.stdout) == (42, f"{node}\nhi\n")
    assert (tmp_path / "made").read_text() == "typed"


def test_a_missing_program_or_node_is_named(rig):
    done = camrig(*entering(rig, "no-such-program"))
    assert (done.returncode, "no-such-program" in done.stderr) == (127, True)
    done = camrig(*entering(rig, "true", node="bux"))
    assert (done.returncode, '"box"' in done.stderr) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_reaches_the_command(rig, number):
    command = [CAMRIG, *entering(rig, "sh", "-c", "echo up; exec sleep 1000")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        process.send_signal(number)
        assert process.communicate(timeout=10)[0] == b""  # the command let go of the pipe
    assert process.returncode == -number


@contextmanager
def terminal(*command):
    """The command on a terminal of its own, and a function that types and awaits some output."""
    ours, theirs = pty.openpty()
    command = [require("setsid"), "--ctty", *command]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)

    def type_(keys, expected):
        os.write(ours, keys.encode())
        seen = b""
        while expected.encode() not in seen:
            assert select.select([ours], [], [], 20)[0], f"no {expected} in {seen}"
            seen += os.read(ours, 4096)

    try:
        yield process, type_
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("shell", ["bash --norc", "sh"])
def test_an_interactive_shell_survives_ctrl_c(rig, shell):
    with terminal(CAMRIG, *entering(rig, *shell.split())) as (process, type_):
        type_("sh -c 'echo $((6 * 7))-asleep; exec sleep 1000'\n", "42-asleep")
        type_("\x03", "^C")
        type_("echo $(uname -n)-awake; exit 5\n", "box-awake")
        assert process.wait(10) == 5


def test_ctrl_z_and_fg_work_from_the_users_shell(rig):
    command = shlex.join([CAMRIG, *entering(rig, "sed", "s/in/out/")])
    with terminal("env", "PS1=prompt", "bash", "--norc", "--noediting") as (_, type_):
        type_(f"{command}\nin-1\n", "out-1")
        type_("\x1a", "Stopped")
        type_("fg\nin-2\n", "out-2")
        type_("\x03", "prompt")
        type_("echo status $?\n", "status 130")


@contextmanager
def forwarded(rig, destination):
    command = [CAMRIG, "forward", "--rig", rig.name, destination]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            host, port = process.stdout.readline().split()[0].split(":")
            assert host == "127.0.0.1"
            with socket.create_connection((host, int(port)), 10) as sock:
                yield sock
        finally:
            process.kill()


def test_forward_reaches_a_camera_from_the_machines_loopback(rig):
    with forwarded(rig, "cam-1:80") as sock:
        sock.sendall(b"GET /snapshot.jpg HTTP/1.0\r\n\r\n")
        assert sock.makefile("rb").read().endswith(b"\xff\xd9")


@pytest.mark.parametrize("loopback", [True, False])
def test_forward_reaches_a_server_that_listens_on_one_address(rig, loopback):
    box = rig.host("box")
    with box.socket() as listener:
        listener.bind(("127.0.0.1" if loopback else box.address, 0))
        listener.listen()
        listener.settimeout(10)
        with forwarded(rig, f"box:{listener.getsockname()[1]}") as sock:
            with listener.accept()[0] as served:
                served.sendall(b"hello")
            assert sock.makefile("rb").read() == b"hello"
