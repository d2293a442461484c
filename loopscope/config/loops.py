"""Rates and waiting times: for all loops under [costs], and for one under [loops.NAME]."""

from typing import Literal, Self

from pydantic import Field, model_validator

from loopscope.config.values import Duration, Section, Usd
from loopscope.findings import Thresholds


class Rates(Section):
    human_usd_per_hour: Usd | None = None
    infrastructure_usd_per_hour: Usd | None = None
    tool_usd_per_call: dict[str, Usd] = Field(default_factory=dict)
    escaped_error_usd: Usd | None = None
    result_value_usd: Usd | None = None


class LoopConfig(Rates):
    verdict_within: Duration | None = None
    default_verdict: Literal["accepted", "rejected"] | None = None
    abandon_after: Duration | None = None
    subscription: bool = False
    waiting_tools: list[str] = Field(default_factory=list)
    stopping: Thresholds | None = None

    @model_validator(mode="after")
    def _default_needs_a_wait(self) -> Self:
        if self.default_verdict and self.verdict_within is None:
            raise ValueError('default_verdict needs verdict_within, such as "7d": it applies once that time has passed')
        return self
