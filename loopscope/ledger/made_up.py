"""A node for something that a span tells of, and that has no span itself."""

from dataclasses import replace
from hashlib import blake2b

from loopscope.dialects import Reading
from loopscope.ledger.tree import Node

MADE_UP = "loopscope.made_up"


def made_up(source: Node, index: int, reading: Reading, start_ns: int, end_ns: int) -> Node:
    """It stands where its source does. Its id follows from the source's, so it is the same at each derivation."""
    seed = f"{source.span.span_id} {reading.kind} {index}"
    span = replace(
        source.span,
        span_id=blake2b(seed.encode(), digest_size=8).hexdigest(),
        parent_span_id=source.span.span_id,
        name=reading.name or reading.kind,
        start_ns=start_ns,
        end_ns=end_ns,
        error=False,
        attributes={},
        events=(),
        scope=MADE_UP,
    )
    return replace(source, span=span, attributes={}, role=None, reading=reading, parent=source)
