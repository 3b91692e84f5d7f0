"""The HTTP face of the board: a page for people and a JSON API for programs."""

import secrets

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from camrig.system.swank import page
from camrig.system.swank.board import Board
from camrig.system.swank.sighting import Ask, Vote

_COOKIE = "spotter"


@web.middleware
async def _refuse_malformed(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise web.HTTPBadRequest(text=str(error)) from error


def application(board: Board) -> web.Application:
    routes = web.RouteTableDef()

    @routes.get("/")
    async def show(request: web.Request) -> web.Response:
        spotter = request.cookies.get(_COOKIE) or secrets.token_hex(8)
        response = web.Response(
            text=page.render(board.worst(spotter)),
            content_type="text/html",
            headers={"Cache-Control": "no-store"},
        )
        response.set_cookie(_COOKIE, spotter, httponly=True, samesite="Strict")
        return response

    @routes.post("/")
    async def vote_by_form(request: web.Request) -> web.Response:
        if _COOKIE not in request.cookies:
            raise web.HTTPBadRequest(text="Voting needs cookies: allow them, and reload the page.")
        fields = {**await request.post(), "spotter": request.cookies[_COOKIE]}
        board.vote(msgspec.convert(fields, Vote, strict=False))
        raise web.HTTPSeeOther("/")

    @routes.post("/api/next")
    async def next_sighting(request: web.Request) -> web.Response:
        sighting = board.next(msgspec.json.decode(await request.read(), type=Ask).spotter)
        if sighting is None:
            return web.Response(status=204)
        return web.json_response(body=msgspec.json.encode(sighting))

    @routes.post("/api/vote")
    async def vote(request: web.Request) -> web.Response:
        counted = board.vote(msgspec.json.decode(await request.read(), type=Vote))
        return web.json_response({"counted": counted})

    app = web.Application(middlewares=[_refuse_malformed], client_max_size=4096)
    app.add_routes(routes)
    return app
