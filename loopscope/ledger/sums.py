"""A span above others that carry usage repeats them: as an agent's sum, or as a second view of one call."""

from dataclasses import replace

from loopscope.ledger.inference import refused
from loopscope.ledger.merging import is_call, merge
from loopscope.ledger.tree import Node


def unwrap(billed: list[Node]) -> None:
    """Takes the nodes that are model calls or carry usage, each after its parent."""
    inner: dict[Node, list[Node]] = {node: [] for node in billed}
    nearest: dict[Node, Node | None] = {}
    orphans = [node for node in billed if node.adrift and is_call(node)]
    for node in reversed(billed):
        calls = _settle(node, inner[node], orphans) if inner[node] or not is_call(node) else [node]
        if above := _billed_above(node, inner, nearest):
            inner[above] += calls


def _billed_above(node: Node, billed: dict[Node, list[Node]], known: dict[Node, Node | None]) -> Node | None:
    """`known` keeps the answer for the spans on the way, so that a deep tree is walked once."""
    passed = []
    above = node.parent
    while above and above not in billed and above not in known:
        passed.append(above)
        above = above.parent
    found = known.get(above, above) if above else None
    known.update(dict.fromkeys(passed, found))
    return found


def _settle(outer: Node, below: list[Node], orphans: list[Node]) -> list[Node]:
    """The calls that are left at and under `outer`."""
    reading = outer.reading
    if reading is None:
        return below
    if is_call(outer):
        # A call made by a tool that ran inside a model call is another call.
        views = [node for node in below if node.depth == outer.depth and node.kind == reading.kind]
        if not views:
            return [outer, *below]
        served = [node for node in views if not refused(node)] or views[-1:]
        if len(served) == 1:
            merge(served[0], outer)
            return below
    else:
        views = [node for node in below if node.kind == "model"] or _during(outer, orphans)
    if reading.usage is None or any(node.reading and node.reading.usage for node in views):
        outer.reading = replace(reading, kind="agent", usage=None, stated_usd=None)
        return below
    return [_as_one_call(outer, views), *below]


def _during(outer: Node, orphans: list[Node]) -> list[Node]:
    """Calls whose link to the sum was lost with a span in between."""
    span = outer.span
    return [
        node
        for node in orphans
        if node.kind == "model"
        and node.span.trace_id == span.trace_id
        and node.depth > outer.depth
        and span.start_ns <= node.span.start_ns <= span.end_ns
    ]


def _as_one_call(outer: Node, views: list[Node]) -> Node:
    """Only the sum is known. The calls under it still open iterations, and their cost is in it."""
    if reading := outer.reading:
        served = [node.reading for node in views if node.reading and not refused(node)]
        for call in served:
            reading.model, reading.provider = reading.model or call.model, reading.provider or call.provider
            call.stated_usd = 0.0
        outer.depth = max([outer.depth + (reading.kind == "agent"), *(node.depth + 1 for node in views)])
        reading.kind, reading.summed = "model", len(served) != 1
    return outer
