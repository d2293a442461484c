"""What a model call costs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from loopscope.usage import Usage


class Price(NamedTuple):
    picos: int
    source: str  # where the price came from
    # What the input cost, apart from the output: the what-ifs about context need it.
    input_picos: int


class PriceList:
    def __init__(self, user_prices: Sequence[Any] = ()) -> None:
        pass

    def price(
        self, provider: str | None, model: str | None, usage: Usage, at_ns: int, tier: str | None = None
    ) -> Price | None:
        """None where the model has no known price."""
        return None
