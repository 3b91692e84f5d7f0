import re
import signal
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress

import psutil
import pytest

from tests.support import CAMRIG, require, wait_until
from tests.system.locations.servers import Site

OK = ["SUCCESS"]


def code(reply):
    return re.fullmatch(r"FAILED (\w+) \S.*", "\n".join(reply))[1]


def register(netcat):
    user, token, _ = netcat("newuser")
    assert netcat(f"login {user} {token.split()[1]}") == OK
    return token.split()[1]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("shared")) as site:
        server = site.serve("--open")
        site.netcat(server)("newuser")
        yield server


def test_the_figures_of_the_thesis(site):
    server = site.serve("--open")
    say, poller = site.netcat(server), site.netcat(server)
    say.many(["newuser"] * 9)
    assert say("newuser") == ['"1-10"', "SUCCESS"]
    for user in ("1-3", "1-5"):
        assert say(f'update user "{user}" [13.1925 -15.4324]') == OK
    assert say('update user "1-5" [-10.1035 9.1249]') == ["#[13.1925 -15.4324]", "SUCCESS"]
    assert say('fetch "1-3"') == ["#[13.1925 -15.4324]", "SUCCESS"]
    assert say('subscribe "1-4" "1-5"') == OK
    assert say.many([f'subscribe "1-{n}" "1-4"' for n in (2, 6, 8)]) == [OK] * 3
    assert say('subscribers "1-4"') == ['"1-2"', '"1-6"', '"1-8"', "SUCCESS"]
    assert poller('poll "1-4"') == OK
    say('update user "1-5" [56.5116 -10.1503]')
    notice, _, at = poller.line().rpartition(" ")
    assert notice == 'newlocation "1-5" [56.5116 -10.1503]'
    assert float(at) == pytest.approx(time.time(), abs=60)
    server.process.terminate()
    assert server.process.wait() == 0


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("fecth", "syntax"),
        ("fetch 1-1", "syntax"),
        ('fetch "1-1" more', "syntax"),
        ('fetch "\u0661-\u0661"', "syntax"),
        ('update user "1-1" [1]', "syntax"),
        ('update user "1-1" [1_0 2]', "syntax"),
        ('update user "1-1" [nan 0]', "range"),
        ('update user "1-1" [0 -inf]', "range"),
        ('update user "1-1" [90.1 0]', "range"),
        ('update user "1-1" [0 1e999]', "range"),
        ('update user "1-1" [0 0] 1e15', "range"),
        ('update user "1-1" [0 0] 0', "range"),
        ('update user "1-99" [0 0]', "unknown"),
        ('update user "7-1" [0 0]', "unknown"),
        ('subscribe "1-99" "1-1"', "unknown"),
        ('poll "1-99"', "unknown"),
        ("nearby [0 0] -1", "range"),
        ("nearby [0 0] 1 0", "range"),
        ('history "1-1" 2 1', "range"),
        ("link 1 1 x", "link"),
        (b"\xff\x00\n", "syntax"),
        pytest.param("x" * 3_000_000, "syntax", id="long"),
    ],
)
def test_a_bad_line_gets_a_reason_and_the_connection_goes_on(site, shared, line, expected):
    say = site.netcat(shared)
    assert code(say(line)) == expected
    assert say(b'\r\n  UPDATE \t User  "1-1"  [ +1.5   -.5e1 ]  \r\n')[-1] == "SUCCESS"
    assert say('fetch "1-1"') == ["#[1.5 -5.0]", "SUCCESS"]


def test_a_client_that_has_finished_sending_gets_every_reply(site, shared):
    say = site.netcat(shared)
    say.send(b"zones\n" * 5000 + b"zones")
    say.socket.shutdown(socket.SHUT_WR)
    assert all(say.reply()[-1] == "SUCCESS" for _ in range(5001))
    with pytest.raises(ConnectionError):
        say.line()


def test_by_default_nobody_reads_or_writes_another_without_leave(site):
    server = site.serve()
    ann, bob, nobody = (site.netcat(server) for _ in range(3))
    _, bobs_token = register(ann), register(bob)
    ann('update user "1-1" [1 1]')
    reads = ['fetch "1-1"', 'history "1-1" 0 1e10', 'tell "1-2" "1-1" "hello"']
    acts = ['update user "1-1" [1 1]', 'poll "1-1"', 'subscribers "1-1"', 'requests "1-1"']
    acts += [f'{verb} "1-1" "1-2"' for verb in ("subscribe", "unsubscribe", "approve", "remove")]
    acts += [f'login "1-1" {bobs_token}', 'tell "1-1" "1-2" "hello"']
    assert {code(reply) for reply in nobody.many([*reads, *acts, "nearby [1 1] 9"])} == {"login"}
    assert {code(reply) for reply in bob.many(acts)} == {"login"}

    def shut_out():
        ann('update user "1-1" [1 1]')  # a notification would come before the replies
        assert {code(reply) for reply in bob.many(reads)} == {"forbidden"}
        assert bob("nearby [1 1] 9") == OK

    assert bob('poll "1-2"') == OK
    assert bob('subscribe "1-2" "1-1"') == ["pending", "SUCCESS"]
    shut_out()
    assert ann.many(['requests "1-1"', 'approve "1-1" "1-2"']) == [['"1-2"', "SUCCESS"], OK]
    assert bob('fetch "1-1"') == ["#[1.0 1.0]", "SUCCESS"]
    assert bob("nearby [1 1] 9")[0].startswith('"1-1" [1.0 1.0] ')
    assert ann('remove "1-1" "1-2"') == OK
    shut_out()


def test_a_jump_is_refused_but_a_wrong_first_fix_is_outvoted(site):
    say = site.netcat(site.serve())
    register(say)
    places = ["0 0", "50 8", "50 8", "50 8", "-30 90", "50 8", "-30 90", "20 20", "-30 90"]
    replies = [say(f'update user "1-1" [{place}]')[-1].split()[:2] for place in places]
    jump = ["FAILED", "jump"]
    assert replies == [OK, jump, jump, OK, jump, OK, jump, jump, jump]


def test_history_has_an_interval_a_retention_and_pages(site):
    say, now = site.netcat(site.serve("--open", "--history", "1h")), int(time.time())
    say("newuser")
    times = [now - 4000, *range(now - 1200, now)]
    say.many([f'update user "1-1" [1 2] {at}' for at in times])
    assert code(say(f'update user "1-1" [1 2] {now - 5}')) == "stale"
    assert say(f'history "1-1" {now - 3} {now - 2}') == [f"#[1.0 2.0] {now - 3}.0", "SUCCESS"]
    page = say(f'history "1-1" 0 {now}')
    assert (page[0], page[1000]) == (f"#[1.0 2.0] {now - 1200}.0", f"more {now - 200}.0")


def test_what_was_acknowledged_survives_a_kill_at_any_moment(site):
    server, ids = site.serve("--open"), []
    for delay in (0.05, 0.2):
        say, killer = site.netcat(server), threading.Timer(delay, server.kill)
        with suppress(OSError):
            while True:
                user = say("newuser")[0]
                say.many([f'subscribe "1-1" {user}', f"update user {user} [1 2]"])
                ids.append(user)
                if killer.ident is None:
                    killer.start()
        killer.join()
        server.start().wait()
    say = site.netcat(server)
    assert len(set(ids)) == len(ids)
    for user in ids:
        found = say.many([f"fetch {user}", f"subscribers {user}"])
        assert found == [["#[1.0 2.0]", "SUCCESS"], ['"1-1"', "SUCCESS"]]


def test_a_journal_that_cannot_grow_acknowledges_nothing_and_keeps_the_rest(site):
    server = site.launch("--open", prefix=[require("prlimit"), "--fsize=200000:unlimited"]).wait()
    say, ids = site.netcat(server), []
    with suppress(ConnectionError):
        while len(ids) < 1000:
            ids.append(say("newuser")[0])
    server.wait("cannot write the journal")
    psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_FSIZE, (-1, -1))

    def new_user():
        with suppress(ConnectionError):
            return (reply := site.netcat(server)("newuser"))[-1] == "SUCCESS" and reply[0]

    assert wait_until(new_user, 30) not in ids
    assert site.netcat(server)(f"subscribers {ids[-1]}") == OK


def test_a_subscriber_that_stops_reading_later_gets_the_newest(site):
    server = site.serve("--open")
    say, slow = site.netcat(server), site.netcat(server, buffer=4096)
    say.many(["newuser", "newuser", 'subscribe "1-2" "1-1"'])
    slow('poll "1-2"')
    for _ in range(60):  # 12 MB of notifications, more than the kernel's buffers hold
        say.many(['update user "1-1" [1.123456789012345 2.123456789012345]'] * 2500)
    say('update user "1-1" [3 4]')
    lines = sum(1 for _ in iter(lambda: "[3.0 4.0]" in slow.line(), True))
    assert lines < 100_000


def test_a_full_server_sheds_others_and_keeps_notifying(site):
    server = site.serve("--open", "--max-connections", "5")
    poller, idle = site.netcat(server), site.netcat(server)
    poller.many(["newuser", "newuser", 'subscribe "1-2" "1-1"', 'poll "1-2"'])
    others = [site.netcat(server) for _ in range(4)]
    assert code(idle.reply()) == "overloaded"
    assert [other('poll "1-1"') for other in others[:3]] == [OK] * 3
    assert code(others[3]('poll "1-1"')) == "overloaded"
    assert others[3]('update user "1-1" [1 2]') == OK
    assert poller.line().startswith('newlocation "1-1"')


def test_a_server_that_falls_behind_sheds_its_busiest_client(site):
    server = site.serve("--open")
    quiet, busy = site.netcat(server), site.netcat(server)
    quiet("zones")

    def shed():
        server.process.send_signal(signal.SIGSTOP)
        time.sleep(0.4)  # the overload: no CPU for longer than a tick
        server.process.send_signal(signal.SIGCONT)
        try:
            return any("overloaded" in reply[0] for reply in busy.many(["zones"] * 200))
        except ConnectionError:
            return True

    wait_until(shed, 60)
    assert "overloaded" in server.wait("busy clients").log
    assert quiet("zones")[-1] == "SUCCESS"


def test_clients_and_links_speak_tls(site, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "req -x509 -newkey ed25519 -nodes -subj /CN=zone -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([require("openssl"), *make.split(), "-out", cert, "-keyout", key], check=True)
    one, two = site.two_zones("--tls-cert", cert, "--tls-key", key, "--tls-ca", cert)
    tls = ssl.create_default_context(cafile=cert)
    token, abroad = register(site.netcat(one, tls=tls)), site.netcat(two, tls=tls)
    assert abroad(f'login "1-1" {token}') == OK
    wait_until(lambda: abroad('update user "1-1" [1 2]')[-1] == "SUCCESS", 30)
    with pytest.raises(ConnectionError):
        site.netcat(one)("zones")


@pytest.mark.parametrize("options", [["--secret", "other"], ["--secret", "secret", "--open"]])
def test_zones_with_different_secrets_or_policies_do_not_link(site, monkeypatch, options):
    monkeypatch.chdir(site.directory)
    (site.directory / "other").write_text("other")
    ports = {1: [site.port()], 2: [site.port()]}
    zones = site.zones_file(ports)
    one = site.launch("--zones", zones, "--secret", site.secret, port=ports[1][0])
    site.launch("--zones", zones, *options, zone=2, port=ports[2][0]).wait("another secret")
    say = site.netcat(one.wait("another secret"))
    say.send("link 2 1 nonce")
    assert code(say(say.line().split()[1])) == "link"


ZONE = '[[zone]]\nid = 1\nat = [1, 2]\nservers = ["a:1"]\n'


@pytest.mark.parametrize(
    ("zones", "options", "message"),
    [
        (ZONE.replace("id = 1", "id = 2"), [], "has no zone 1"),
        (ZONE + ZONE.replace("id = 1", "id = 2"), [], "same --secret"),
        (ZONE.replace('"a:1"', '"a:1", "b:1"'), ["--open"], "--nats"),
        (ZONE, ["--tls-cert", "zones.toml"], "PEM"),
    ],
)
def test_a_wrong_start_shows_the_way_out(tmp_path, zones, options, message):
    (tmp_path / "zones.toml").write_text(zones)
    serve = "system locations serve --zone 1 --listen 127.0.0.1:0 --zones zones.toml"
    command = [CAMRIG, *serve.split(), *options]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_data_directory_serves_one_server_of_one_zone(site):
    server = site.serve("--open")
    site.netcat(server)("newuser")
    site.launch("--data", server.data).wait("another server is using")
    server.kill()
    site.launch("--data", server.data, zone=2).wait("the journal is zone 1's")
