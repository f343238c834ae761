"""The keywords of `Coder`. The command line and settings files are made from the same fields."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from treecoder.errors import SettingsError
from treecoder.ontology import BUNDLED, icd9
from treecoder.profiles import ProfileName

if TYPE_CHECKING:
    from treecoder.questions import Judge
    from treecoder.search import Rounds, Search

ModelFunction = Callable[[list[dict[str, Any]], dict[str, Any]], str]
"""Takes chat messages and a JSON schema, and gives the reply's text."""
StrategyName = Literal["guided", "paper", "direct"]
System = Literal["icd10", "icd9"]
Family = Literal["gpt", "llama"]

PAID_QUESTIONS = 50
"""The default limit on a note's questions under `paper`, when they cost calls."""
FOR_AN_LLM = ("base_url", "requests", "family", "prompts", "examples")
"""The settings that are refused without an LLM."""


def _path_as_text(value: object) -> object:
    return str(value) if isinstance(value, Path) else value


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    model: Annotated[str | ModelFunction, BeforeValidator(_path_as_text)] = Field(
        default="builtin", description="builtin, openai:NAME, PATH.gguf or hf:REPO/FILE.gguf"
    )
    strategy: StrategyName | Callable[..., Any] = Field(default="guided", description="how the tree is searched")
    judge: Any = None
    """A `Judge` of the user's own, in place of the model. It has no flag, because it has no description."""
    profile: ProfileName = Field(default="inpatient", description="which conditions are reported")
    system: System = Field(default="icd10", description="the code system; icd9 needs files from `release add`")
    procedures: bool = Field(default=False, description="also code procedures, with tables from `release add`")
    effects: bool = Field(default=False, description="mark each code as CC or MCC, and with its HCCs (extra `drg`)")
    release: str = Field(default=BUNDLED, description="the ICD-10-CM release; see `treecoder release`")
    index: str | None = Field(default=None, description="the release whose alphabetic index adds terms (default: none)")
    threshold: float | None = Field(default=None, ge=0, le=1, description="the lowest score that is reported")
    runners_up: int = Field(default=0, ge=0, description="also list this many of the codes below the threshold")
    trace: bool = Field(default=False, description="keep every question and verdict in the result")
    fitted: Path | None = Field(default=None, description="weights from `treecoder fit`")

    max_questions: int | None = Field(
        default=None, ge=1, description=f"paper: the most questions for a note (default: {PAID_QUESTIONS} to an LLM)"
    )
    refine: bool = Field(default=False, description="let the model prune the result in a last pass")
    resolve: Literal["code", "description"] = Field(default="code", description="direct: which of the two is trusted")
    rounds: int = Field(default=3, ge=1, description="guided: the most rounds with an LLM; 1 is a single prompt")
    family: Family | None = Field(
        default=None, description="the prompts for hosted models (gpt) or open ones (llama) (default: by the server)"
    )
    model_weight: float | None = Field(
        default=None, ge=0, le=1, description="guided: the LLM's weight beside builtin (default: by known answers)"
    )
    prompts: Path | None = Field(default=None, description="a folder of templates that replace the shipped ones")
    examples: Path | None = Field(default=None, description="a file of worked examples to show the model")

    base_url: str | None = Field(default=None, description="an OpenAI-compatible server")
    concurrency: int = Field(default=8, ge=1, description="the most requests in flight")
    cache: bool = Field(default=True, description="keep the model's answers and reuse them")
    context: int | None = Field(default=None, ge=512, description="the model's context in tokens, to split notes by")
    temperature: float | None = Field(default=None, ge=0, description="sent only if set; give local servers 0")
    reasoning_effort: str | None = Field(default=None, description="sent to the server only if set")
    max_output_tokens: int | None = Field(default=None, ge=1, description="the longest answer, reasoning included")
    timeout: float = Field(default=300, gt=0, description="seconds to wait for a silent server before asking again")
    requests: Path | None = Field(default=None, description="write unanswered requests to this folder; call nothing")

    cap_calls: int | None = Field(default=None, ge=0, description="stop after this many new calls")
    cap_tokens: int | None = Field(default=None, ge=0, description="stop after this many new tokens, in and out")
    cap_dollars: float | None = Field(default=None, ge=0, description="stop after this cost; needs the prices")
    price_input: float | None = Field(default=None, ge=0, description="dollars for a million input tokens")
    price_cached: float | None = Field(default=None, ge=0, description="dollars for a million cached tokens")
    price_output: float | None = Field(default=None, ge=0, description="dollars for a million output tokens")

    @property
    def given(self) -> dict[str, Any]:
        """The keywords that these settings were made from."""
        return {name: getattr(self, name) for name in self.model_fields_set}


class Keywords(TypedDict, total=False):
    """The fields of `Settings`, typed as keyword arguments. Here a path may also be a string."""

    model: str | Path | ModelFunction
    strategy: "StrategyName | Callable[[Search], Rounds]"
    judge: "Judge | None"
    profile: ProfileName
    system: System
    procedures: bool
    effects: bool
    release: str
    index: str | None
    threshold: float | None
    runners_up: int
    trace: bool
    fitted: str | Path | None
    max_questions: int | None
    refine: bool
    resolve: Literal["code", "description"]
    rounds: int
    family: Family | None
    model_weight: float | None
    prompts: str | Path | None
    examples: str | Path | None
    base_url: str | None
    concurrency: int
    cache: bool
    context: int | None
    temperature: float | None
    reasoning_effort: str | None
    max_output_tokens: int | None
    timeout: float
    requests: str | Path | None
    cap_calls: int | None
    cap_tokens: int | None
    cap_dollars: float | None
    price_input: float | None
    price_cached: float | None
    price_output: float | None


def choices(name: str) -> tuple[str, ...]:
    """The strings that a setting accepts, or none if it is not limited to a list."""
    annotation = {"strategy": StrategyName, "family": Family}.get(name, Settings.model_fields[name].annotation)
    return tuple(choice for choice in get_args(annotation) if isinstance(choice, str))


def checked_settings(keywords: Mapping[str, Any]) -> Settings:
    """The settings, or a `SettingsError` that names the first one that is wrong."""
    try:
        settings = Settings(**keywords)
    except ValidationError as error:
        fault = error.errors()[0]
        name = fault["loc"][0]
        if fault["type"] == "extra_forbidden":
            raise SettingsError(f"There is no setting called {name}. `treecoder code --help` lists them.") from None
        raise SettingsError(f"Setting {name}: {fault['msg']}.") from None
    if settings.release.startswith(icd9.PREFIX):
        raise SettingsError("--release names a release of ICD-10-CM. For ICD-9-CM, use --system icd9.")
    if settings.effects and (settings.system == "icd9" or settings.profile == "mentions"):
        raise SettingsError("--effects is for billed ICD-10-CM codes. Leave out --system icd9 and --profile mentions.")
    if settings.judge is not None and settings.model != "builtin":
        raise SettingsError("A judge takes the model's place. Give one or the other.")
    if settings.model == "builtin":
        if settings.strategy == "direct" and settings.judge is None:
            raise SettingsError("The direct strategy needs an LLM. Name one with --model, or use --strategy guided.")
        for name in FOR_AN_LLM:
            if getattr(settings, name) is not None:
                raise SettingsError(f"--{name.replace('_', '-')} needs an LLM. Name one with --model.")
    return settings
