import asyncio

from aiohttp import test_utils, web

from camrig.system.swank.alerts import Alert, Alerts
from camrig.system.swank.webhook import Webhook


def alert(id):
    return Alert(id=id, camera="gate", start=1, end=2, decided=3, threat=0.5)


def test_a_slow_answer_holds_up_no_other_alert(tmp_path):
    async def main():
        together = asyncio.Barrier(4)

        async def answer(_):
            await together.wait()
            return web.Response()

        application = web.Application()
        application.router.add_post("/", answer)
        async with test_utils.TestServer(application) as server:
            webhook = Webhook(str(server.make_url("/")), Alerts(tmp_path))
            delivery = asyncio.create_task(webhook.deliver())
            for id in "abc":
                webhook.send(alert(id))
            await asyncio.wait_for(together.wait(), 9)  # less than a post's time-out
            delivery.cancel()
            return webhook.problem

    assert asyncio.run(main()) == ""


def test_a_new_alert_does_not_wait_behind_those_that_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("camrig.system.swank.webhook.SENDERS", 1)
    posts = asyncio.Queue()

    async def refuse(request):
        posts.put_nowait((await request.json())["id"])
        return web.Response(status=400)

    async def order():
        application = web.Application()
        application.router.add_post("/", refuse)
        async with test_utils.TestServer(application) as server:
            webhook = Webhook(str(server.make_url("/")), Alerts(tmp_path))
            delivery = asyncio.create_task(webhook.deliver())
            webhook.send(alert("a"))
            webhook.send(alert("b"))
            seen = [await posts.get(), await posts.get()]
            webhook.send(alert("c"))
            seen += [await posts.get(), await posts.get()]
            delivery.cancel()
            return seen

    assert asyncio.run(order()) == ["a", "b", "c", "a"]
