"""An OpenAI-compatible server on loopback, with the Batch API, whose answers, latency and faults are scripted.

with ScriptedServer(answer=lambda body: {"ok": True}, latency=0.2, fault=random_faults(0.2)) as server:
    Coder(model="openai:test", base_url=server.url)
"""

import email
import json
import random
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Http(NamedTuple):
    """A fault that is a whole reply."""

    status: int
    body: object
    headers: tuple = ()


def error(status, message="scripted", headers=(), **fields):
    return Http(status, {"error": {"message": message, **fields}}, tuple(dict(headers).items()))


def completion(content, finish_reason="stop", refusal=None, **usage):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage or None}


FAULTS = {
    "429": error(429, headers={"retry-after-ms": "20"}, code="rate_limit_exceeded"),
    "500": error(500),
    "stall": "stall",
    "drop": "drop",
    "cut-off": Http(200, completion('{"a', "length")),
    "invalid": Http(200, completion("Certainly!")),
}


def random_faults(share, seed=0):
    chance = random.Random(seed)
    return lambda body: chance.choice(list(FAULTS.values())) if chance.random() < share else None


def first(*faults):
    """These faults in turn, then none."""
    remaining = iter(faults)
    return lambda body: next(remaining, None)


def prompt_of(body):
    contents = [message["content"] for message in body["messages"]]
    return "\n".join(text if isinstance(text, str) else "".join(part["text"] for part in text) for text in contents)


class ScriptedServer(ThreadingHTTPServer):
    """`answer(body)` gives the JSON to answer with. `fault(body)` gives None, "stall", "drop" or an `Http`.

    `owner` is whom /v1/models names, as vLLM and llama-server name themselves. With `tags` it has Ollama's own routes.
    """

    request_queue_size = 1024

    def __init__(self, answer, latency=0.0, fault=lambda body: None, owner=None, tags=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.latency, self.fault = answer, latency, fault
        self.owner, self.tags = owner, tags
        self.queue_tokens = None
        """A batch that would take the queue past this fails."""
        self.requests = []
        self.answered = []
        """The requests that met no fault."""
        self.keys = set()
        self.busy = self.most_busy = 0
        self.files, self.batches = {}, {}
        self.lock = threading.Lock()
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def reply(self, body):
        with self.lock:
            self.requests.append(body)
            fault = self.fault(body)
            self.busy += 1
            self.most_busy = max(self.most_busy, self.busy)
        time.sleep(self.latency)
        with self.lock:
            self.busy -= 1
        if fault:
            return fault
        self.answered.append(body)
        text = json.dumps(self.answer(body))
        return Http(200, completion(text, prompt_tokens=len(prompt_of(body)) // 3, completion_tokens=len(text) // 3))

    def ollama_reply(self, body):
        reply = self.reply(body)
        if reply.status != 200:
            return reply
        [choice], usage = reply.body["choices"], reply.body["usage"]
        counts = {"prompt_eval_count": usage["prompt_tokens"], "eval_count": usage["completion_tokens"]}
        return Http(200, {"message": choice["message"], "done_reason": choice["finish_reason"], **counts})

    def start_batch(self, request):
        name = f"batch-{len(self.batches)}"
        batch = self.batches[name] = {"id": name, "status": "in_progress", **request}
        files = [self.files[each["input_file_id"]] for each in self.batches.values() if each["status"] == "in_progress"]
        queued = sum(len(prompt_of(json.loads(line)["body"])) // 4 for file in files for line in file.splitlines())
        if self.queue_tokens is not None and queued > self.queue_tokens:
            batch.update(status="failed", errors={"data": [{"code": "token_limit_exceeded"}]})
        return batch

    def answer_file(self, requests):
        """The Batch output for the bytes of a request file."""
        lines = []
        for request in map(json.loads, requests.splitlines()):
            reply = self.reply(request["body"])
            response = {"status_code": reply.status, "body": reply.body}
            lines.append(json.dumps({"custom_id": request["custom_id"], "response": response, "error": None}) + "\n")
        return "".join(lines).encode()

    def finish_batches(self):
        for batch in self.batches.values():
            if batch["status"] == "in_progress":
                output = self.add_file(self.answer_file(self.files[batch["input_file_id"]]))
                batch.update(status="completed", output_file_id=output)

    def add_file(self, data):
        name = f"file-{time.monotonic_ns()}"
        self.files[name] = data
        return name


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # clients get killed on purpose
            super().handle()

    def respond(self):
        length = int(self.headers.get("content-length", 0))
        data = self.rfile.read(length)
        self.server.keys.add(self.headers.get("authorization"))
        reply = self.route(data) if len(data) == length else "drop"
        if reply == "stall":
            self.server.closing.wait(60)
        if isinstance(reply, str):
            self.close_connection = True
            return
        payload = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in (("content-type", "application/json"), ("content-length", len(payload)), *reply.headers):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_DELETE = respond

    def route(self, data):
        server = self.server
        match self.command, *self.path.split("?")[0].split("/")[1:]:
            case "POST", "v1", "chat", "completions":
                return server.reply(json.loads(data))
            case "GET", "v1", "models" if server.owner:
                return Http(200, {"data": [{"id": "test", "owned_by": server.owner}]})
            case "GET", "api", "tags" if server.tags is not None:
                return Http(200, {"models": server.tags})
            case "POST", "api", "chat" if server.tags is not None:
                return server.ollama_reply(json.loads(data))
            case "POST", "v1", "files":
                form = email.message_from_bytes(f"content-type: {self.headers['content-type']}\n\n".encode() + data)
                [file] = (part for part in form.walk() if part.get_filename())
                return Http(200, {"id": server.add_file(file.get_payload(decode=True))})
            case "GET", "v1", "files", name, "content" if name in server.files:
                return Http(200, server.files[name])
            case "DELETE", "v1", "files", name if name in server.files:
                del server.files[name]
                return Http(200, {"id": name, "deleted": True})
            case "POST", "v1", "batches":
                return Http(200, server.start_batch(json.loads(data)))
            case "GET", "v1", "batches":
                return Http(200, {"data": list(server.batches.values()), "has_more": False})
            case "GET", "v1", "batches", name if name in server.batches:
                return Http(200, server.batches[name])
        return error(404)

    def log_message(self, *args):
        pass
