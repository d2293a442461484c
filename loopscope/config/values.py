"""The kinds of value that the configuration file holds."""

from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from loopscope.durations import parse_duration


class Section(BaseModel):
    """A table in the file. An unknown key is a mistake, and a refused value is never echoed: it may be a secret."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


def _duration(value: object) -> timedelta:
    return value if isinstance(value, timedelta) else parse_duration(str(value))


Duration = Annotated[
    timedelta, BeforeValidator(_duration), PlainSerializer(lambda length: f"{length.total_seconds():.3f}s")
]
Usd = Annotated[float, Field(ge=0, le=1e9, strict=True)]
