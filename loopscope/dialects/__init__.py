"""One module for each way of describing a call."""

from loopscope.dialects import evaluation, genai
from loopscope.dialects.evaluation import evaluations
from loopscope.dialects.reading import Reading
from loopscope.spans import Span

__all__ = ["Reading", "evaluations", "read"]


def read(span: Span) -> Reading | None:
    """None for a span that no dialect knows."""
    if span.name == evaluation.EVENT:
        return evaluation.result(span.attributes)
    if span.signal == "log":
        return None
    return genai.read(span)
