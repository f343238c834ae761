"""A name for a user's function or object that changes when its answers may, for cache keys and signatures."""

import dis
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import cast

_DEPTH = 4
_first_seen: dict[int, tuple[object, list[str]]] = {}


def fingerprint(thing: object) -> str:
    """Its own `fingerprint`, if that is a string. Otherwise its name, with a digest of its code and values.

    The values are its defaults, closure, attributes and the globals that it names, to a depth of four. A list counts
    as it was when first seen, and a module only by its name.
    """
    if isinstance(own := getattr(thing, "fingerprint", None), str):
        return own
    name = getattr(thing, "__name__", type(thing).__name__)
    return f"{name}-{hashlib.sha256(repr(list(_parts(thing, _DEPTH))).encode()).hexdigest()[:12]}"


def _parts(thing: object, depth: int) -> Iterator[str]:
    if thing is None or isinstance(thing, str | bytes | int | float) or hasattr(type(thing), "__fspath__"):
        yield repr(thing)
    elif isinstance(thing, list):  # often a log of the calls so far, which must not make a new model of the old one
        if id(thing) not in _first_seen:
            _first_seen[id(thing)] = thing, list(_parts(tuple(thing), depth))
        yield from _first_seen[id(thing)][1]
    elif isinstance(thing, set | frozenset):
        yield from sorted(part for each in thing for part in _parts(each, depth - 1))
    elif isinstance(thing, tuple | dict):
        yield f"({len(thing)})"
        for each in (thing.items() if isinstance(thing, dict) else thing) if depth > -_DEPTH else ():
            yield from _parts(each, depth - 1)
    elif isinstance(thing, CodeType):
        yield from _parts((thing.co_code, thing.co_names, *thing.co_consts), _DEPTH)
    elif isinstance(thing, ModuleType):
        yield thing.__name__
    else:
        yield getattr(thing, "__qualname__", type(thing).__qualname__)
        for each in _held(thing, is_top=depth == _DEPTH) if depth > 0 else ():
            yield from _parts(each, depth - 1)


def _held(thing: object, is_top: bool) -> Iterator[object]:
    """Only the user's own object has its methods' globals read: a library's would bring in all its state."""
    match thing:
        case FunctionType(__code__=code):
            yield from (code, thing.__defaults__, thing.__kwdefaults__)
            yield from map(thing.__globals__.get, _globals_named(code))
            for cell in thing.__closure__ or ():
                with suppress(ValueError):  # the variable is not yet assigned
                    yield cell.cell_contents
        case MethodType():
            yield from (thing.__func__, thing.__self__)
        case partial():
            yield from (thing.func, thing.args, thing.keywords)
        case type():
            for name, member in (pair for base in thing.__mro__ for pair in vars(base).items()):
                if isinstance(member, FunctionType):
                    yield member if is_top else member.__code__
                elif isinstance(member, str | int | float | tuple) and not name.startswith("__"):
                    yield member
        case _:
            yield from _held(type(thing), is_top)
            state = object.__getstate__(thing)  # the attributes, or a pair of them and the slots
            for attributes in filter(None, state if isinstance(state, tuple) else [state]):
                yield from cast(dict[str, object], attributes).values()
            if not state and " at 0x" not in (shown := repr(thing)):  # written in C, as a pattern or a date is
                yield shown


def _globals_named(code: CodeType) -> Iterator[str]:
    yield from {step.argval: None for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_named(inner)
