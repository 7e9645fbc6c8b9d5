"""Serving the page on loopback."""

import errno
import secrets
import signal
import socket
import threading
from collections.abc import Callable

import uvicorn

from ..core.errors import VadError
from ..findings import Findings
from .app import Review, create_app
from .guard import Guard

PREPARE_AFTER_SECONDS = 3.0
"""The page opens first."""


def serve(findings: Findings, port: int, announce: Callable[[str], object]) -> None:
    """Until Ctrl-C or SIGTERM. Port 0 is any free one. `announce` gets the address once it can be opened."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise VadError(f"Port {port} is in use. Choose another, or leave --port out.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or small answers wait for 40 ms.
    review, token = Review(findings), secrets.token_hex(16)
    how = {"lifespan": "off", "ws": "none", "log_level": "warning", "access_log": False, "proxy_headers": False}
    server = uvicorn.Server(uvicorn.Config(Guard(create_app(review), token), timeout_graceful_shutdown=1, **how))  # type: ignore[arg-type]
    for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn passes them on once it has stopped.
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    preparing = threading.Timer(PREPARE_AFTER_SECONDS, review.search.prepare)
    preparing.daemon = True
    preparing.start()
    with listener:
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/")
        server.run([listener])
    preparing.cancel()
