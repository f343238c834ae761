"""A scripted server that answers every strategy's questions, always alike for the same prompt. It reads no medicine."""

import json
import re
import zlib
from types import SimpleNamespace

from support.fakes import condition, items
from support.scripted_server import ScriptedServer, prompt_of

_CODES = ["I10", "M10.9", "J45.909", "E03.9", "K21.9"]


def answer(body):
    prompt = prompt_of(body)
    note, _, task = prompt.rpartition("</note>")
    fields = body["response_format"]["json_schema"]["schema"]["properties"]
    seed = zlib.crc32(prompt.encode())
    code = _CODES[seed % len(_CODES)]
    if "codes" in fields:
        return {"codes": [{"description": "", "code": code}]}
    if "answers" in fields:
        numbers = range(1, len(re.findall(r"^\d+\. ", task, re.MULTILINE)) + 1)
        accepted = {seed % len(numbers) + 1, seed // 100 % (2 * len(numbers)) + 1}
        return {"answers": [{"n": n, "yes": n in accepted, "reason": "scripted"} for n in numbers]}
    choices = [
        {"n": n, "reason": "scripted", "picks": [{"option": 1, "confidence": 90}], "status": "present"}
        for n, _ in enumerate(items(SimpleNamespace(task=task)), 1)
    ]
    quote = re.findall(r"[A-Za-z]{4,}", note)[-1]
    return {"conditions": [] if choices else [condition(quote, code)], "choices": choices}


def coding_server(**script):
    return ScriptedServer(answer, **script)


def flags(server, strategy="direct"):
    return ["--model", "openai:gpt-test", "--base-url", server.url, "--strategy", strategy, "--model-weight", "1"]


def write_notes(path, notes):
    path.write_text("".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in notes.items()))
    return path
