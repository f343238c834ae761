"""A name for a user's function or object that changes when its answers may, for cache keys and signatures."""

import hashlib
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

_DEPTH = 4
_first_seen: dict[int, tuple[object, list[str]]] = {}


def fingerprint(thing: object) -> str:
    """Its own `fingerprint`, if that is a string. Otherwise its name, with a digest of its code and values."""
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
        for each in (thing.items() if isinstance(thing, dict) else thing) if depth > -_DEPTH else ():
            yield from _parts(each, depth - 1)
    else:
        yield getattr(thing, "__qualname__", type(thing).__qualname__)
        for each in _held(thing) if depth > 0 else ():
            yield from _parts(each, depth - 1)


def _held(thing: object) -> tuple[object, ...]:
    match thing:
        case FunctionType(__code__=code):
            named = (thing.__globals__.get(name) for name in code.co_names)
            cells = (cell.cell_contents for cell in thing.__closure__ or ())
            return code, thing.__defaults__, thing.__kwdefaults__, *cells, *named
        case CodeType():
            return thing.co_code, thing.co_names, *thing.co_consts
        case MethodType():
            return thing.__func__, thing.__self__
        case partial():
            return thing.func, thing.args, thing.keywords
        case ModuleType() | type():
            return ()
    methods = (each for each in vars(type(thing)).values() if isinstance(each, FunctionType))
    return *(method.__code__ for method in methods), *getattr(thing, "__dict__", {}).values()
