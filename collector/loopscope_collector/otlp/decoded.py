"""What came of one request: the records that can be stored, and why the others cannot."""

from dataclasses import dataclass, field

from loopscope.spans import Span

LATEST_NS = 2**63 - 1  # OTLP's times are unsigned; ours are not


class BadRecordError(Exception):
    """One span or log record cannot be stored. The others in its request can."""


@dataclass(slots=True)
class Decoded:
    spans: list[Span] = field(default_factory=list)
    rejected: int = 0
    reason: str = ""  # of the first one rejected

    def reject(self, reason: str) -> None:
        self.rejected += 1
        self.reason = self.reason or reason[:300]
