"""The one gate that every request passes: peer, Host, Origin, then a key."""

import time
from typing import TYPE_CHECKING

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from dad.web.keys import Share, digest
from dad.web.render import notice

if TYPE_CHECKING:
    from dad.web.site import Site

COOKIE_SECONDS = 90 * 86_400
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def share_of(request: web.Request) -> Share | None:
    """None is the owner. A request that was never admitted raises KeyError."""
    share: Share | None = request["share"]
    return share


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers["Cache-Control"] = "no-cache" if request.path.startswith("/static/") else "no-store"


def gate(site: "Site") -> Middleware:
    # Browsers share cookies between ports, and two decks may be tunnelled to one machine.
    cookie = f"dad-{digest(site.keys.secret)[:8]}"

    def exchange(request: web.Request, secure: bool) -> web.Response:
        """Swap the key in a link for a cookie, and take it out of the address bar."""
        key = request.query["key"].strip()
        share = site.keys.share_of(key)
        if not (share or site.keys.is_secret(key)):
            return notice(401, "This link does not work", "It has expired or been revoked.")
        response = web.Response(
            status=303, headers={"Location": "/" + request.rel_url.raw_path.lstrip("/\\")}
        )
        if not site.keys.is_secret(request.cookies.get(cookie, "")):  # Trying a share signs no owner out.
            seconds = int(share.expires_at - time.time()) + 1 if share else COOKIE_SECONDS
            response.set_cookie(cookie, key, max_age=seconds, httponly=True, secure=secure, samesite="Lax")
        return response

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not (request.remote and site.address.accepts_peer(request.remote)):
            raise web.HTTPForbidden(text="Only the trusted proxy may connect here.")
        if not (origin := site.address.origin_for(request.headers.get("Host", ""))):
            raise web.HTTPMisdirectedRequest(text="Unknown host name. To use it, start dad web with --url.")
        sender = request.headers.get("Origin")
        if (sender or "Upgrade" in request.headers) and sender not in (str(origin), str(site.address.origin)):
            raise web.HTTPForbidden(text="Other sites may not use the dashboard.")
        if request.match_info.route.resource and request.match_info.route.resource.name == "public":
            return await handler(request)
        if "key" in request.query:
            forwarded = request.headers.get("X-Forwarded-Proto")
            return exchange(request, secure="https" in (origin.scheme, forwarded))
        key = request.cookies.get(cookie, "")
        request["share"] = site.keys.share_of(key)
        if not (request["share"] or site.keys.is_secret(key)):
            return notice(401, "Sign in", "Open the link that dad web printed, or paste its key.")
        return await handler(request)

    return admit
