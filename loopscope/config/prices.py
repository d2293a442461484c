"""[[prices]]: the user's own prices and aliases, in USD per million tokens."""

from loopscope.config.values import Section, Usd


class PriceConfig(Section):
    model: str
    same_as: str | None = None
    input: Usd | None = None
    output: Usd | None = None
