"""Hot spares on a real JetStream cluster. This includes use case 4.14.6."""

import asyncio
import signal
from contextlib import suppress

import nats
import pytest

from camrig.system.locations.client import Client
from camrig.system.locations.jetstream import JetStreamJournal
from camrig.system.locations.journal import JournalLost
from tests.system.locations.servers import CENTRES
from tests.system.nats import running_nats


class Batches(list):
    """A reader that takes any bytes, and minds no gap."""

    read = list.append
    skip = check = lambda self: None


async def stream_leader(cluster):
    client = await nats.connect(cluster.urls)
    info = await client.jetstream().stream_info("locations-1")
    await client.close()
    return int(info.cluster.leader.removeprefix("nats-"))


def start_pair(site, cluster):
    ports = [site.port(), site.port()]
    options = ["--zones", site.zones_file({1: ports}), "--open", "--nats", ",".join(cluster.urls)]
    active = site.launch(*options, port=ports[0]).wait()
    return active, site.launch(*options, port=ports[1]).wait("standing by")


def test_a_spare_takes_over_with_everything_even_if_the_nats_leader_dies_too(site, nats_cluster):
    pair = start_pair(site, nats_cluster)

    async def story():
        async with Client([server.address for server in pair], patience=90) as guard:
            await guard.register((0, 0))
            await guard.subscribe(guard.user)
            await guard.update((1, 1))

            pair[0].process.send_signal(signal.SIGSTOP)
            await guard.update((2, 2))
            pair[0].process.send_signal(signal.SIGCONT)
            with suppress(ConnectionError):
                assert site.netcat(pair[0])(f'fetch "{guard.user}"')[0] != "#[1.0 1.0]"
            pair[0].wait("stepping down")

            nats_cluster.kill(await stream_leader(nats_cluster))
            pair[1].kill()
            assert await guard.fetch(guard.user) == (2, 2)
            assert await guard.subscribers() == [guard.user]
            assert [each.place for each in await guard.history(guard.user)] == [(1, 1), (2, 2)]
            assert guard.user != (await guard.register((0, 0))).user

    asyncio.run(story())


def test_another_zone_links_to_the_spare(site, tmp_path):
    ports = {1: [site.port(), site.port()], 2: [site.port()]}
    options = ["--zones", site.zones_file(ports), "--secret", site.secret]

    async def story(active, other):
        async with Client(other.address, patience=90) as guard:
            await guard.register(CENTRES[1])
            await guard.update(CENTRES[2])
            active.kill()
            assert await guard.fetch(guard.user) == CENTRES[2]

    with running_nats(tmp_path) as server:
        shared = [*options, "--nats", server.urls[0]]
        active = site.launch(*shared, port=ports[1][0]).wait()
        site.launch(*shared, port=ports[1][1])
        asyncio.run(story(active, site.launch(*options, zone=2, port=ports[2][0]).wait("linked")))


def test_a_server_that_found_the_stream_empty_cannot_take_over_without_reading_it(tmp_path):
    async def story(urls):
        first, late, replayed = JetStreamJournal(urls, 1), JetStreamJournal(urls, 1), Batches()
        catch_up = late._catch_up

        async def overtaken(reader):
            late._catch_up = catch_up
            news = await catch_up(reader)
            await first.acquire(replayed)
            await first.append(b"a user", True)
            return news

        late._catch_up = overtaken
        await late.acquire(replayed)
        await first.close()
        await late.close()
        assert replayed == [b"a user"]

    with running_nats(tmp_path) as server:
        asyncio.run(story(server.urls))


def test_taking_over_fences_the_old_writer_and_drops_its_torn_batch(tmp_path):
    async def story(urls):
        old, new, replayed = JetStreamJournal(urls, 1), JetStreamJournal(urls, 1), Batches()
        await old.acquire(replayed)
        half_trimmed = await old.append(b"t" * 1_200_000, True)
        await old.append(big := b"x" * 1_200_000, True)
        await old.trim(half_trimmed + 1)
        await old._trimming
        await old._publish(b"ptorn")
        await new.acquire(replayed)
        with pytest.raises(JournalLost):
            await old.append(b"", False)
        await new.append(b"after", True)
        await old.acquire(replayed)
        assert replayed == [big, big, b"after"]
        await old.close()
        await new.close()

    with running_nats(tmp_path) as server:
        asyncio.run(story(server.urls))


@pytest.mark.parametrize("rewritten", [1, 5])
def test_a_spare_notices_that_nats_has_forgotten_what_it_read(tmp_path, rewritten):
    async def write(urls, batches):
        journal = JetStreamJournal(urls, 1)
        await journal.acquire(Batches())
        for batch in batches:
            await journal.append(batch, True)
        await journal.close()

    async def story(urls):
        await write(urls, [b"forgotten"] * 3)
        spare, replayed = JetStreamJournal(urls, 1), Batches()
        await spare._connect()
        await spare._catch_up(Batches())
        await spare._streams.delete_stream("locations-1")
        await write(urls, [b"kept"] * rewritten)
        with pytest.raises(JournalLost):
            await spare._catch_up(Batches())
        await spare.acquire(replayed)
        await spare.close()
        assert replayed == [b"kept"] * rewritten

    with running_nats(tmp_path) as server:
        asyncio.run(story(server.urls))


@pytest.mark.parametrize("keep", [0, 1])
def test_a_server_refuses_a_stream_that_has_lost_its_snapshot(site, tmp_path, keep):
    async def purge(urls):
        client = await nats.connect(urls)
        await client.jetstream().purge_stream("locations-1", keep=keep)
        await client.close()

    with running_nats(tmp_path) as broker:
        options = "--open", "--nats", broker.urls[0]
        server = site.serve(*options)
        assert site.netcat(server)("newuser") == ['"1-1"', "SUCCESS"]
        server.kill()
        server.start().wait()
        assert site.netcat(server)("newuser") == ['"1-2"', "SUCCESS"]
        server.kill()
        asyncio.run(purge(broker.urls))
        server.start().wait("lost its snapshot")
        assert server.process.wait(30) == 2


def test_a_snapshot_survives_a_trim_and_a_kill_of_every_nats_server(nats_cluster):
    async def write():
        journal = JetStreamJournal(nats_cluster.urls, 1)
        await journal.acquire(Batches())
        await journal.append(b"outdated", True)
        await journal.trim(await journal.append(b"snapshot", True))
        await journal._trimming
        await journal.append(b"change", True)
        await journal.close()

    async def read():
        journal = JetStreamJournal(nats_cluster.urls, 1)
        await journal.acquire(found)
        await journal.close()

    asyncio.run(write())
    for act in (nats_cluster.kill, nats_cluster.start):
        for number in range(3):
            act(number)
    found = Batches()
    asyncio.run(read())
    assert found == [b"snapshot", b"change"]
