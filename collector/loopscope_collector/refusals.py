"""The HTTP answer to each kind of error."""

from dataclasses import dataclass, field

from loopscope.errors import LoopscopeError, NotFoundError, TooLargeError, UnavailableError
from loopscope_collector.bodies import UnsupportedMediaError

RETRY_SECONDS = 1


@dataclass(frozen=True)
class Refusal:
    status: int
    reason: str  # its label in /metrics
    headers: dict[str, str] = field(default_factory=dict)


_REFUSALS = {
    UnavailableError: Refusal(503, "unavailable", {"Retry-After": str(RETRY_SECONDS)}),
    TooLargeError: Refusal(413, "too_large"),
    UnsupportedMediaError: Refusal(415, "unsupported"),
    NotFoundError: Refusal(404, "not_found"),
}


def refusal_for(error: LoopscopeError) -> Refusal:
    return next((refusal for kind, refusal in _REFUSALS.items() if isinstance(error, kind)), Refusal(400, "invalid"))
