"""[[prices]]: the user's own prices and aliases, in USD per million tokens."""

from datetime import date
from typing import Annotated, Self

from pydantic import StringConstraints, model_validator

from loopscope.config.values import Section, Usd

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class PriceConfig(Section):
    model: Name  # * stands for any text
    provider: Name | None = None
    tier: Name | None = None
    since: date | None = None
    same_as: Name | None = None
    input: Usd | None = None
    output: Usd | None = None
    cache_read: Usd | None = None
    cache_write: Usd | None = None
    cache_write_1h: Usd | None = None

    @model_validator(mode="after")
    def _rates_or_an_alias(self) -> Self:
        rates = (self.input, self.output, self.cache_read, self.cache_write, self.cache_write_1h)
        if self.same_as is not None and any(rate is not None for rate in rates):
            raise ValueError(f"the price of {self.model!r} has both same_as and rates of its own: keep one of the two")
        if self.same_as is None and (self.input is None or self.output is None):
            raise ValueError(f"the price of {self.model!r} needs input and output (USD per million tokens), or same_as")
        return self
