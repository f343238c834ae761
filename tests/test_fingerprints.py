"""Two functions with one fingerprint would be given each other's cached answers."""

import json
import pickle
import re
import threading
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import pytest

from treecoder.fingerprints import fingerprint


def closure(value):
    return lambda messages, schema: value


def defined(source, **names):
    exec(source, names)
    return names["model"]


@dataclass
class Client:
    name: object

    def __call__(self, messages, schema):
        return self.name


@dataclass(slots=True)
class Slotted:
    name: str


CHAIN = "def d(): return {}\ndef c(): return d()\ndef b(): return c()\ndef model(): return b()"
MAKERS = {
    "body": lambda n: defined(f"def model(): return {n}"),
    "default": lambda n: defined(f"def model(n={n}): return n"),
    "keyword default": lambda n: defined(f"def model(*, n={n}): return n"),
    "global": lambda n: defined("def model(): return N", N=n),
    "global of an inner function": lambda n: defined("def model(): return next(N for _ in 'a')", N=n),
    "helper's helper": lambda n: defined(CHAIN.format(n)),
    "closure": closure,
    "list": lambda n: closure([n]),
    "dict": lambda n: closure({"model": {"name": n}}),
    "set": lambda n: closure({n}),
    "nesting": lambda n: closure(((1, 2, 3)[:n], (1, 2, 3)[n:])),
    "module": lambda n: closure([json, pickle][n - 1]),
    "pattern": lambda n: closure(re.compile(str(n))),
    "decimal": lambda n: closure(Decimal(n)),
    "slots": lambda n: closure(Slotted(str(n))),
    "partial": lambda n: partial(Client("a"), schema=n),
    "object": Client,
    "method": lambda n: Client(n).__call__,
    "class attribute": lambda n: defined(f"class A:\n n = {n}\n def __call__(self): return self.n\nmodel = A()"),
    "inherited method": lambda n: defined(f"class A:\n def __call__(self): return {n}\nclass B(A): ...\nmodel = B()"),
    "class": lambda n: defined(f"class A:\n def ask(self): return {n}\ndef model(): return A().ask()"),
    "global of a method": lambda n: defined("class A:\n def __call__(self): return N\nmodel = A()", N=n),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_it_follows_what_a_function_holds_and_not_its_identity(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_an_attribute_is_not_taken_for_the_global_of_its_name():
    source = "def model(reply): return reply.text"
    assert fingerprint(defined(source, text="One note.")) == fingerprint(defined(source, text="Another."))


def test_a_log_or_a_lock_makes_no_new_model():
    model = closure(log := [])
    before = fingerprint(model)
    log.append("a call")
    assert fingerprint(model) == before
    locks = threading.Lock(), threading.Lock()
    assert fingerprint(closure(locks[0])) == fingerprint(closure(locks[1]))


def test_a_function_may_name_itself_and_what_is_not_yet_assigned():
    def model():
        return model, later

    later = fingerprint(model)
    assert later.startswith("model-")


def test_an_own_fingerprint_is_taken_as_it_is():
    model = closure(1)
    model.fingerprint = "gateway-v2"
    assert fingerprint(model) == "gateway-v2"
