"""One module for each way of describing a call."""

from loopscope.dialects.reading import Reading
from loopscope.spans import Span

__all__ = ["Reading", "read"]


def read(span: Span) -> Reading | None:
    """None for a span that no dialect knows."""
    return None
