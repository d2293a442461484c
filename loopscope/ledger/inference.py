"""Runs and iterations for spans that do not say which they belong to."""

from loopscope import conventions as names
from loopscope.config.mapping import AttributeMapping
from loopscope.ledger.tree import Node, by_start
from loopscope.ledger.values import text

_CALLS = ("model", "embedding", "tool")


def infer_runs(loose: list[Node], mapping: AttributeMapping) -> None:
    """Sets `run_id` on the nodes of one trace that are in no stated run. They come each after its parent.

    One node of each run is made its carrier: its role becomes run (or heartbeat, while the run's end has not arrived)
    and its attributes gain the run's.
    """
    heads: dict[Node, Node | None] = {}
    groups: dict[Node | None, list[Node]] = {}
    for node in loose:
        head = heads.get(node.parent) if node.parent else None
        heads[node] = head = head or (node if node.kind == "agent" else None)
        groups.setdefault(head, []).append(node)
    groups = {head: members for head, members in groups.items() if any(map(_makes_a_run, members))}
    for head, members in groups.items():
        carrier = head or min((node for node in members if heads.get(node.parent or node, True) is None), key=by_start)
        own_id = carrier.span.trace_id + (head.span.span_id if head and len(groups) > 1 else "")
        run_id = text(_mapped(mapping.conversation, members)) or own_id
        for node in members:
            node.run_id = run_id
        ended = head is not None or not carrier.adrift or names.REMOTE_PARENT in carrier.attributes
        _carry(carrier, members, mapping, ended)


def _makes_a_run(node: Node) -> bool:
    reading = node.reading
    return node.role == names.ITERATION_SPAN or (
        reading is not None and (reading.kind in _CALLS or bool(reading.usage))
    )


def _mapped(attribute: str | None, members: list[Node]) -> object:
    if attribute is None:
        return None
    for node in sorted(members, key=by_start):
        value = node.attributes.get(attribute, node.span.resource.get(attribute))
        if value is not None:
            return value
    return None


def _carry(carrier: Node, members: list[Node], mapping: AttributeMapping, ended: bool) -> None:
    span = carrier.span
    agent = (carrier.reading.name or span.name) if carrier.reading and carrier.kind == "agent" else None
    found = {
        names.LOOP: _mapped(mapping.loop, members) or agent or span.resource.get("service.name"),
        names.TASK: _mapped(mapping.task, members),
        names.VERSION: _mapped(mapping.version, members),
        names.ACCEPTED: _mapped(mapping.verdict, members),
    }
    carrier.attributes = {**{key: value for key, value in found.items() if value is not None}, **carrier.attributes}
    if carrier.role != names.ITERATION_SPAN:
        carrier.role = names.RUN_SPAN if ended else names.HEARTBEAT_SPAN


def openers(own_calls: list[Node]) -> list[Node]:
    """Of the agent's own model calls, in order, those that open an iteration of a run that states none."""
    return own_calls
