"""The JSON that a model must write. A class docstring here would enter the schema, and so change the cache's keys.

For GPT models a strategy keeps to one schema, because OpenAI caches the note only behind an identical schema. That
schema cannot say how many options a call has, so validators check it. An answer that fails them is never cached.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Annotated, ClassVar, Self, TypeVar, cast, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from treecoder.models.shapes import Json
from treecoder.result import Status

LONGEST_LIST = 40
"""The most conditions or codes that an exact schema allows."""
_LONGEST_TEXT = {"reason": 80, "quote": 100, "name": 120, "description": 240, "code": 8}
_NOTHING: Json = {"const": []}


def _percent(value: int) -> int:
    if not 0 <= value <= 100:
        raise ValueError("a confidence is not between 0 and 100")
    return value


def _each_once(numbers: Iterable[int], count: int) -> None:
    if sorted(numbers) != list(range(1, count + 1)):
        raise ValueError(f"the numbers 1 to {count} were not each answered once")


Percent = Annotated[int, AfterValidator(_percent)]


class Answer(BaseModel):
    sizes: ClassVar[tuple[int, ...]] = ()
    """How many options each question of the call has."""
    same_schema_as: ClassVar[type[BaseModel] | None] = None
    """A base class with the same JSON Schema, which `strict_schema` then need not make again."""


class Decision(BaseModel):
    n: int
    yes: bool
    reason: str


class Decisions(Answer):
    answers: list[Decision]

    @model_validator(mode="after")
    def _covers_the_options(self) -> Self:
        _each_once((decision.n for decision in self.answers), sum(self.sizes))
        return self


class DescribedCode(BaseModel):
    description: str
    code: str


class CodeList(Answer):
    codes: list[DescribedCode]


class Condition(BaseModel):
    quote: str
    name: str
    status: Status
    code: str
    confidence: Percent
    principal: bool = False


class Pick(BaseModel):
    option: int
    confidence: Percent


class Choice(BaseModel):
    n: int
    reason: str
    picks: list[Pick]
    status: Status


class Coding(Answer):
    conditions: list[Condition]
    choices: list[Choice]

    @model_validator(mode="after")
    def _covers_the_items(self) -> Self:
        if self.sizes:
            _each_once((choice.n for choice in self.choices), len(self.sizes))
            for choice in self.choices:
                if not all(1 <= pick.option <= self.sizes[choice.n - 1] for pick in choice.picks):
                    raise ValueError(f"item {choice.n} has no such option")
        return self


Shape = TypeVar("Shape", bound=Answer)


@lru_cache(maxsize=256)
def expecting(shape: type[Shape], sizes: tuple[int, ...] = (), *, exact: bool = False) -> type[Shape]:
    """The same shape, validated against questions with these numbers of options.

    `exact` also spells out the numbers and lengths in the schema, so that a small model cannot miscount or loop.
    """

    def spell_out(schema: Json) -> None:
        if shape is Decisions:
            lists = {"answers": _in_order([_entry(Decision, n) for n in range(1, sum(sizes) + 1)])}
        elif shape is CodeList:
            lists = {"codes": _up_to(LONGEST_LIST, _entry(DescribedCode))}
        elif sizes:
            choices = [_entry(Choice, n, size) for n, size in enumerate(sizes, 1)]
            lists = {"conditions": _NOTHING, "choices": _in_order(choices)}
        else:
            lists = {"conditions": _up_to(LONGEST_LIST, _entry(Condition)), "choices": _NOTHING}
        schema["properties"] = lists

    schema = {"model_config": ConfigDict(json_schema_extra=spell_out)} if exact else {"same_schema_as": shape}
    return cast(type[Shape], type(shape.__name__, (shape,), {"__module__": __name__, "sizes": sizes, **schema}))


def checked(shape: type[Shape], check: Callable[[Shape], None]) -> type[Shape]:
    """The same shape with one more validator. If `check` raises `AnswerError`, the model is asked again."""
    members = {"same_schema_as": shape.same_schema_as or shape, "model_post_init": lambda answer, _: check(answer)}
    return cast(type[Shape], type(shape.__name__, (shape,), {"__module__": __name__, **members}))


def _entry(model: type[BaseModel], n: int = 0, options: int = 0) -> Json:
    """The exact schema of one list entry, whose number is `n` and which may pick among so many `options`."""
    fields: Json = {name: {"type": "string", "maxLength": length} for name, length in _LONGEST_TEXT.items()}
    fields |= {
        "n": {"enum": [n]},
        "yes": {"type": "boolean"},
        "principal": {"type": "boolean"},
        "option": {"enum": list(range(1, options + 1))},
        "picks": _up_to(2, _entry(Pick, options=options)) if model is Choice else {},
        "status": {"enum": list(get_args(Status))},
        "confidence": {"enum": list(range(0, 101, 5))},
    }
    names = list(model.model_fields)
    properties = {name: fields[name] for name in names}
    return {"type": "object", "properties": properties, "required": names, "additionalProperties": False}


def _in_order(entries: list[Json]) -> Json:
    return {"type": "array", "prefixItems": entries, "minItems": len(entries), "maxItems": len(entries)}


def _up_to(count: int, entry: Json) -> Json:
    return {"type": "array", "items": entry, "maxItems": count}
