"""The HTTP face of the desk: a JSON API, and the static pages that use it."""

from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from camrig.system.swank.desk import Desk
from camrig.system.swank.keys import Keys, Login
from camrig.system.swank.metrics import Metrics
from camrig.system.swank.sighting import Vote

_COOKIE = "swank"
_PAGES = Path(__file__).with_name("pages")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


@web.middleware
async def _refuse_malformed(request: web.Request, handler: Handler) -> web.StreamResponse:
    # SameSite lets through a page on another port of this host, but not this header's value.
    foreign = request.headers.get("Sec-Fetch-Site") in ("same-site", "cross-site")
    if request.method == "POST" and foreign:
        raise web.HTTPForbidden(text="Another site may not post here.")
    try:
        return await handler(request)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise web.HTTPBadRequest(text=str(error)) from error


def _json(answer: object) -> web.Response:
    return web.json_response(body=msgspec.json.encode(answer))


def application(desk: Desk, keys: Keys) -> web.Application:
    routes = web.RouteTableDef()

    def login_of(request: web.Request) -> Login | None:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return keys.check(bearer) or keys.check(request.cookies.get(_COOKIE, ""))

    def admit(request: web.Request, operator: bool = False) -> str:
        if not (login := login_of(request)):
            text = "Log in with a key from `camrig system swank key NAME`."
            raise web.HTTPUnauthorized(text=text, headers={"WWW-Authenticate": "Bearer"})
        if operator and not login.operator:
            raise web.HTTPForbidden(text="This needs a key made with --operator.")
        return login.name

    @routes.get("/")
    async def spotter_page(request: web.Request) -> web.FileResponse:
        return web.FileResponse(_PAGES / ("spotter.html" if login_of(request) else "login.html"))

    @routes.get("/operator")
    async def operator_page(request: web.Request) -> web.FileResponse:
        login = login_of(request)
        return web.FileResponse(
            _PAGES / f"{'operator' if login and login.operator else 'login'}.html"
        )

    @routes.post("/api/login")
    async def log_in(request: web.Request) -> web.Response:
        key = (await request.read()).decode().strip()
        if not (login := keys.check(key)):
            raise web.HTTPUnauthorized(text="That key is wrong, or has been revoked.")
        response = _json(login._asdict())
        secure = request.headers.get("Origin", "").startswith("https:")  # behind a TLS proxy
        response.set_cookie(_COOKIE, key, httponly=True, samesite="Strict", secure=secure)
        return response

    @routes.post("/api/logout")
    async def log_out(_: web.Request) -> web.Response:
        response = web.Response(status=204)
        response.del_cookie(_COOKIE)
        return response

    @routes.post("/api/next")
    async def next_sighting(request: web.Request) -> web.Response:
        sighting = desk.next(admit(request), resume="resume" in request.query)
        return _json(sighting) if sighting else web.Response(status=204)

    @routes.post("/api/vote")
    async def vote(request: web.Request) -> web.Response:
        spotter, cast = admit(request), msgspec.json.decode(await request.read(), type=Vote)
        try:
            return _json(await desk.vote(spotter, cast))
        except OSError as error:
            text = f"The alert cannot be stored ({error.strerror}): vote again."
            raise web.HTTPServiceUnavailable(text=text) from error

    @routes.get("/api/status")
    async def status(request: web.Request) -> web.Response:
        admit(request, operator=True)
        return _json(desk.overview())

    @routes.get("/api/alerts/{id:[0-9a-f]{1,32}}{picture:(?:\\.jpg)?}")
    async def alert(request: web.Request) -> web.StreamResponse:
        admit(request, operator=True)
        if not (found := desk.alerts.get(id := request.match_info["id"])):
            raise web.HTTPNotFound(text="No such alert.")
        wants_picture = request.match_info["picture"]
        return web.FileResponse(desk.alerts.picture(id)) if wants_picture else _json(found)

    @routes.get("/metrics")
    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(Metrics(desk))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    routes.static("/pages", _PAGES)
    app = web.Application(middlewares=[_refuse_malformed], client_max_size=4096)
    app.on_response_prepare.append(_add_headers)
    app.add_routes(routes)
    return app
