"""`treecoder serve` in a process of its own, on a free port of loopback."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx2
import jsonschema


class Service(NamedTuple):
    process: subprocess.Popen
    url: str
    client: httpx2.Client
    log: Path

    def code(self, **body):
        return self.client.post("/v1/code", json=body)

    def check_schema(self, reply):
        """Raise unless the reply is what the OpenAPI document promises."""
        document, request = self.client.get("/openapi.json").json(), reply.request
        status = "200" if reply.status_code == 200 else f"{reply.status_code // 100}XX"
        promised = document["paths"][request.url.path][request.method.lower()]["responses"][status]["content"]
        schema = promised[reply.headers["content-type"]]["schema"]
        jsonschema.validate(reply.json(), schema | {"components": document["components"]})

    def begin(self, rest):
        """A socket on which a request to code has been started. `rest` follows its usual headers."""
        address = httpx2.URL(self.url)
        connection = socket.create_connection((address.host, address.port), timeout=120)
        connection.sendall(b"POST /v1/code HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n" + rest)
        return connection

    def terminate(self):
        """Send SIGTERM to every process, as systemd does, and wait until new callers are turned away."""
        for pid in (*self.workers(), self.process.pid):
            os.kill(pid, signal.SIGTERM)
        wait_until(self._has_stopped_listening)

    def _has_stopped_listening(self):
        try:
            httpx2.get(f"{self.url}/health", trust_env=False)
        except httpx2.TransportError:
            return True

    def workers(self):
        listed = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True, text=True)
        return list(map(int, listed.stdout.split()))


def wait_until(condition):
    deadline = time.monotonic() + 300  # a first start compiles the release
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


@contextmanager
def serving(*flags, token=None):
    command = [sys.executable, "-m", "treecoder", "serve", "--port", "0", *map(str, flags)]
    environment = {name: value for name, value in os.environ.items() if name != "TREECODER_TOKEN"}
    environment |= {"TREECODER_TOKEN": token} if token else {}
    with tempfile.NamedTemporaryFile() as file:
        log, process = Path(file.name), subprocess.Popen(command, stdout=file, stderr=file, env=environment)
        try:
            wait_until(lambda: "Serving on" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            url = re.search(r"Serving on (\S+)", log.read_text())[1]
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            with httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
                yield Service(process, url, client, log)
        finally:
            process.kill()
            process.wait()
