"""An evaluation result is a check on the iteration that it judges."""

from bisect import bisect_right
from dataclasses import replace

from loopscope import conventions as names
from loopscope.dialects import Reading, evaluations
from loopscope.ledger.made_up import made_up
from loopscope.ledger.tree import Node, by_start


def add_checks(nodes: list[Node]) -> None:
    judging = []
    for node in nodes:  # grows while it is walked
        if node.reading and node.reading.kind == "evaluation":
            judging.append((node, node.reading))
        if found := evaluations(node.span):
            for index, reading in enumerate(found):
                at_ns = reading.at_ns or node.span.end_ns
                nodes.append(made_up(node, index, reading, at_ns, at_ns))
    if not judging:
        return
    replies = {
        node.reading.response_id: node
        for node in sorted(nodes, key=by_start)
        if node.reading and node.reading.kind == "model" and node.reading.response_id
    }
    turns = sorted((node for node in nodes if node.role == names.ITERATION_SPAN), key=by_start)
    starts = [turn.span.start_ns for turn in turns]
    for order, (node, reading) in enumerate(sorted(judging, key=lambda pair: by_start(pair[0]))):
        _anchor(node, replies.get(reading.response_id or "") or node.parent, order)
        if node.turn is None and (begun := bisect_right(starts, node.span.start_ns)):
            node.turn = turns[begun - 1]
        _make_check(node, reading)
    for node in nodes:
        if node.check is None and node.parent and node.parent.check and node.role != names.ITERATION_SPAN:
            node.check, node.turn = node.parent.check, node.parent.turn


def _anchor(node: Node, judged: Node | None, order: int) -> None:
    """A result may be sent long after what it judges, and is moved back to that. `order` keeps the last one last."""
    span = node.span
    if judged is None or span.end_ns > span.start_ns:
        return
    if judged.kind in ("model", "tool"):
        node.span = replace(span, start_ns=judged.span.start_ns, end_ns=judged.span.end_ns + order)
        node.turn = judged.turn
    elif span.start_ns > judged.span.end_ns:
        node.span = replace(span, start_ns=judged.span.end_ns, end_ns=judged.span.end_ns + order)


def _make_check(node: Node, reading: Reading) -> None:
    """One with no result is no check, but a model call under it is still verification."""
    node.check = node
    if node.role is None and (reading.passed is not None or reading.score is not None):
        node.role = names.CHECK_SPAN
        facts = {names.CHECK_NAME: reading.name, names.PASSED: reading.passed, names.SCORE: reading.score}
        node.attributes = {**{name: fact for name, fact in facts.items() if fact is not None}, **node.attributes}
