"""Footage is private. Only a page from this server, opened at the address that was printed, gets any answer."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
"""Any port, since a tunnel may change it. Another name would let a site that points its own at us read the answers."""
HEADERS = {
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
}


class Guard:
    """The token is the first part of every path: a cookie would also go to other ports of this machine."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = PlainTextResponse(reason, 403) if (reason := self._refusal(scope)) else self._app
        await app({**scope, "root_path": f"/{self._token}"}, receive, with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        own = f"http://{headers.get('host')}"
        is_link = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
        if not HOST.fullmatch(headers.get("host", "")):
            return "vad-review answers only as 127.0.0.1 or localhost."
        if headers.get("origin", own) != own or not (
            is_link or headers.get("sec-fetch-site") in (None, "none", "same-origin")
        ):
            return "vad-review answers only its own page."
        if not secrets.compare_digest(scope["path"][1:].partition("/")[0].encode(), self._token.encode()):
            return "Open the whole address that vad-review printed. It changes with each start."
        return None
