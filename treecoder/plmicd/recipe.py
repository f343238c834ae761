"""The choices that shape a training run. The flags of `treecoder plm-icd train` are made from these fields."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from treecoder.errors import SettingsError

Preprocessing = Literal["edin", "none"]


class Recipe(BaseModel):
    """The defaults suit a few hundred notes on a CPU."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    encoder: str = Field(
        default="sentence-transformers/all-MiniLM-L6-v2",
        description="a BERT-like encoder, by Hugging Face name or folder",
    )
    preprocessing: Preprocessing = Field(
        default="edin",
        description="edin keeps lower-case ASCII words and drops lone numbers; use none for other languages",
    )
    epochs: int | None = Field(
        default=None, ge=1, description="train for exactly this many, with a linear decay, as published"
    )
    patience: int = Field(
        default=2,
        ge=1,
        description="without --epochs, stop after this many epochs with no better score; each halves the rates",
    )
    batch_size: int = Field(default=8, ge=1, description="notes for each update; memory does not depend on it")
    learning_rate: float = Field(default=2e-4, gt=0, description="peak rate of the weights that all codes share")
    label_rate: float = Field(default=1e-2, gt=0, description="peak rate of each code's own weights")
    warm_up: float = Field(
        default=0.1, ge=0, lt=1, description="the rates rise for this share of --epochs, or else of 3 epochs"
    )
    from_titles: bool = Field(default=True, description="start each code's weights from its title, not at random")
    min_count: int = Field(default=1, ge=1, description="learn only the codes of at least this many notes")
    held_out: float = Field(
        default=0.1,
        gt=0,
        lt=1,
        description="the share of notes, 2,000 at most, that choose the epoch and the threshold",
    )
    max_tokens: int = Field(default=6144, ge=128, description="training cuts longer notes; predict reads them whole")
    bf16: bool = Field(default=False, description="train in mixed precision, on hardware that has bfloat16")
    seed: int = Field(default=0, ge=0, lt=2**32, description="fixes the held-out notes, their order and dropout")

    def __init__(self, **choices: Any) -> None:
        try:
            super().__init__(**choices)
        except ValidationError as error:
            fault = error.errors()[0]
            raise SettingsError(f"{fault['loc'][0]}: {fault['msg']}.") from None
