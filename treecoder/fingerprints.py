"""Names a user's function or object, for cache keys and signatures. The name changes when its behaviour may have."""

import dis
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import cast

_DEPTH = 4
"""How many references deep a function's or object's contents are followed. Plain containers go twice as deep."""
_first_seen: dict[int, tuple[object, list[str]]] = {}
"""Each list met so far, by its id, with its parts at that time. Holding the list keeps its id from being reused."""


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
    """Strings that describe the object's contents, and are the same in every process."""
    if thing is None or isinstance(thing, str | bytes | int | float) or hasattr(type(thing), "__fspath__"):
        yield repr(thing)
    elif isinstance(thing, list):
        # A list counts as it was when first seen. It is often a log of calls, whose growth must not void the cache.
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
        for each in _contents(thing, is_top=depth == _DEPTH) if depth > 0 else ():
            yield from _parts(each, depth - 1)


def _contents(thing: object, is_top: bool) -> Iterator[object]:
    """What a function, method, class or instance refers to.

    A method's globals are followed only for the user's own object (`is_top`). Those of a library's object would bring
    in all the library's state.
    """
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
            yield from _contents(type(thing), is_top)
            state = object.__getstate__(thing)  # the attributes, or a pair of them and the slots
            for attributes in filter(None, state if isinstance(state, tuple) else [state]):
                yield from cast(dict[str, object], attributes).values()
            if not state and " at 0x" not in (shown := repr(thing)):  # a C type, such as a regex or a date
                yield shown


def _globals_named(code: CodeType) -> Iterator[str]:
    """The global names that the code reads, nested functions included."""
    yield from {step.argval: None for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_named(inner)
