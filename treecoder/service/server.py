"""Starts the service, and stops it once its requests are answered."""

import gc
import logging
import signal
import socket
from contextlib import closing, suppress

import uvicorn
from fastapi import FastAPI

from treecoder.errors import SettingsError
from treecoder.runs.destination import announce
from treecoder.service.app import create_app
from treecoder.service.failures import log
from treecoder.service.options import Options
from treecoder.service.workers import Workers
from treecoder.settings import Settings

_SECONDS_KEPT_ALIVE = 75
"""Longer than a proxy or a client usually keeps an idle connection, so that none is closed as it is reused."""


def serve(settings: Settings, options: Options) -> None:
    if settings.requests or settings.given.get("cache"):
        raise SettingsError("The service stores nothing of a note, so it takes neither `cache` nor `requests`.")
    with _listen(options) as listener, suppress(KeyboardInterrupt):
        logging.basicConfig(format="%(asctime)s %(message)s")
        log.setLevel(logging.INFO)
        # uvicorn takes the signal while it runs, and raises it again once its requests are answered.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with closing(Workers(settings.given | {"cache": False}, options)) as workers:
            if (model := workers.coders.default.model) and model.host:
                announce(model.host)
            _run(create_app(workers, options), listener)


def _run(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # it holds each query
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_SECONDS_KEPT_ALIVE,
    )
    # A refused body may sit in a reference cycle, so collect often, and never walk the tree again.
    gc.freeze()
    gc.set_threshold(1_000)
    host, port = listener.getsockname()[:2]
    log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    uvicorn.Server(config).run([listener])


def _listen(options: Options) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        raise SettingsError(f"Cannot listen: {error.strerror}. Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms behind its headers
    return listener
