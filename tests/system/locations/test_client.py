import asyncio
import signal
import time
from contextlib import aclosing
from pathlib import Path
from types import SimpleNamespace

import pytest

from camrig.system.locations.client import Account, Client, Message, Refused, Unavailable
from tests.system.locations.servers import CENTRES

WEST, EAST = CENTRES.values()


async def until(attempt):
    async with asyncio.timeout(60):
        while not await attempt():
            await asyncio.sleep(0.02)


def test_a_dispatcher_finds_and_tells_the_nearest_guard_across_zones(site):
    one, _ = site.two_zones()

    async def story():
        async with (
            Client(f"127.0.0.1:{site.port()},{one.address}") as dispatcher,
            Client(one.address) as near,
            Client(one.address) as far,
        ):
            assert (await dispatcher.register(EAST)).user == "2-1"
            for guard in (near, far):
                await guard.register(WEST)
                assert not await dispatcher.subscribe(guard.user)
                assert await guard.requests() == ["2-1"]
                await guard.approve("2-1")
                await guard.update(WEST)
            await near.update(EAST)
            assert (near.stored_in, await dispatcher.fetch(near.user)) == (2, EAST)
            with pytest.raises(Refused, match="absent"):
                await dispatcher.tell(near.user, "gate 3")

            async def both_are_found():
                return [each.user for each in await dispatcher.nearby(EAST)] == ["1-1", "1-2"]

            await until(both_are_found)
            async with aclosing(near.events()) as events:
                message = asyncio.ensure_future(anext(events))
                await near.polling.wait()
                await dispatcher.tell(near.user, "port 3, nær døra")
                assert await message == Message("2-1", "port 3, nær døra")
            for text in ('a" "b', "a\nnewuser"):
                with pytest.raises(Refused, match="syntax"):
                    await dispatcher.tell(near.user, text)
            await near.remove("2-1")
            await dispatcher.unsubscribe(far.user)
            assert await near.subscribers() == await far.subscribers() == []

    asyncio.run(story())


def test_nearby_keeps_a_guard_whose_zone_is_down_and_names_that_zone(site):
    one, two = site.two_zones("--open")

    async def story():
        async with Client(one.address) as guard, Client(one.address, patience=1) as dispatcher:
            await guard.register(WEST)
            await guard.update(EAST)

            async def reported():
                return await guard.history(guard.user) and not (await guard.nearby(WEST)).unheard

            await until(reported)
            two.kill()
            found = await dispatcher.nearby(WEST)
            assert ([each.user for each in found], found.unheard) == (["1-1"], {2})
            with pytest.raises(Unavailable):
                await dispatcher.nearby(EAST)

    asyncio.run(story())


def test_a_walker_on_the_border_is_redirected_and_still_hears(site):
    one, _ = site.two_zones("--open")

    async def story():
        async with Client(one.address) as walker, aclosing(walker.events()) as events:
            await walker.register(WEST)
            await walker.subscribe(walker.user)
            news = asyncio.ensure_future(anext(events))
            detours = 0
            for place, nearest in [(EAST, 2), (WEST, 1)] * 10:
                await walker.update(place)
                detours += walker.stored_in != nearest
            assert detours

            async def heard():
                await walker.update(WEST)
                return news.done()

            await until(heard)
            assert (await news).user == walker.user

    asyncio.run(story())


def test_after_an_outage_only_the_newest_position_is_sent(site):
    server = site.serve()

    async def story():
        async with Client(server.address) as guard:
            account = await guard.register(WEST)
            await guard.update(WEST)
            server.kill()
            for step in range(1, 6):
                guard.report((10, step / 10_000))
                await asyncio.sleep(0.02)
            with pytest.raises(Unavailable):
                await Client(server.address, account, patience=0.2).__aenter__()
            server.start()

            async def arrived():
                return await guard.fetch(guard.user) != WEST

            await until(arrived)
            assert [each.place for each in await guard.history(guard.user)] == [WEST, (10, 0.0005)]
        with pytest.raises(Refused, match="login"):
            await Client(server.address, Account(account.user, "wrong")).__aenter__()

    asyncio.run(story())


def test_a_visitor_leaves_a_zone_that_hangs(site):
    one, two = site.two_zones("--open")

    async def story():
        async with Client(one.address) as guard:
            await guard.register(WEST)
            await guard.update(EAST)
            two.process.send_signal(signal.SIGSTOP)
            await guard.update((10, 0.0011))
            assert (guard.stored_in, await guard.fetch(guard.user)) == (1, (10, 0.0011))

    asyncio.run(story())


def test_a_later_client_is_not_acknowledged_by_a_zone_that_the_user_left(site):
    one, two = site.two_zones("--open")

    async def story():
        async with Client(one.address) as guard:
            await guard.register(WEST)
            await guard.update(EAST)
            two.kill()
            await guard.update(WEST)
        one.kill()
        two.start().wait()
        async with Client(two.address, guard.account, patience=3) as later:
            with pytest.raises(Unavailable):
                await later.update(EAST)

    asyncio.run(story())


def test_a_clock_that_was_ahead_locks_nobody_out(site, monkeypatch):
    async def story(server):
        async with Client(server.address) as guard:
            await guard.register(WEST)
            with monkeypatch.context() as patch:
                tomorrow = SimpleNamespace(time=lambda: time.time() + 86_400)
                patch.setattr("camrig.system.locations.updater.time", tomorrow)
                with pytest.raises(Refused, match="range"):
                    await guard.update(WEST)
            await guard.update(EAST)
            assert await guard.fetch(guard.user) == EAST

    asyncio.run(story(site.serve()))


def test_the_example_in_the_manual(site, capsys):
    page = (Path(__file__).parents[3] / "docs/locations.md").read_text()
    exec(page.partition("```python")[2].partition("```")[0], names := {})
    asyncio.run(names["main"](site.serve().address))
    assert f"# {capsys.readouterr().out}" in page


def test_the_client_backs_off_from_an_overloaded_server():
    visits = []

    async def overloaded(reader, writer):
        visits.append(await reader.readline())
        writer.write(b"FAILED overloaded go away\n")
        writer.close()

    async def story():
        async with await asyncio.start_server(overloaded, "127.0.0.1") as server:
            with pytest.raises(Unavailable):
                await Client(str(server.sockets[0].getsockname()[1]), patience=1.5).__aenter__()

    asyncio.run(story())
    assert 1 <= len(visits) <= 5
