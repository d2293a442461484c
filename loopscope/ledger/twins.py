"""Usage that is reported more than once, counted once. A node that only repeats another loses its reading."""

from dataclasses import replace

from loopscope import conventions as names
from loopscope.dialects import Reading
from loopscope.ledger.tree import Node, by_start
from loopscope.ledger.values import amount, flag
from loopscope.usage import Usage

_BILLED = ("model", "embedding")


def difference_running_totals(nodes: list[Node]) -> None:
    """Turns a conversation's running totals, in one trace, into what each report added."""
    totals = [node for node in nodes if node.reading and node.reading.running_total]
    before: dict[tuple[str | None, str | None], Reading] = {}
    for node in sorted(totals, key=by_start):
        total = node.reading
        if total is None or total.usage is None:
            continue
        last, before[total.conversation, total.model] = before.get((total.conversation, total.model)), total
        if last is None or last.usage is None:
            continue
        added = Usage(*(now - then for now, then in zip(total.usage, last.usage, strict=True)))
        if min(added) >= 0:  # otherwise the count began again
            stated = total.stated_usd and max(0.0, round(total.stated_usd - (last.stated_usd or 0.0), 12))
            node.reading = replace(total, usage=added, stated_usd=stated) if any(added) else None


def count_once(nodes: list[Node]) -> None:
    """Takes the nodes of one run, each after its parent. Afterwards each model reading is a call of its own."""
    billed = [node for node in nodes if (reading := node.reading) and (reading.kind in _BILLED or reading.usage)]
    for node in billed:
        stated = node.attributes.get(names.COST_USD)
        if stated is not None and node.reading and _is_call(node) and amount(stated) is not None:
            node.reading.stated_usd = amount(stated)
    _unwrap(billed)
    calls = sorted((node for node in billed if node.kind in _BILLED), key=by_start)
    if len(calls) > 1:
        _merge_by_response(calls)
        _merge_sdk_reports(calls)
        _drop_printed(calls)


def _is_call(node: Node) -> bool:
    return node.kind in _BILLED and node.role != names.ITERATION_SPAN and node.part is not node


def _unwrap(billed: list[Node]) -> None:
    """A span above others that carry usage repeats them: as an agent's sum, or as a second view of one call."""
    inner: dict[Node, list[Node]] = {node: [] for node in billed}
    for node in reversed(billed):
        calls = _settle(node, inner[node]) if inner[node] or not _is_call(node) else [node]
        above = node.parent
        while above and above not in inner:
            above = above.parent
        if above:
            inner[above] += calls


def _settle(outer: Node, below: list[Node]) -> list[Node]:
    """The calls that are left at and under `outer`."""
    reading = outer.reading
    if reading is None:
        return below
    # A call made by a tool that ran inside a model call is another call.
    views = [node for node in below if node.depth == outer.depth] if _is_call(outer) else below
    if _is_call(outer) and len(views) == 1:
        _merge(views[0], outer)
        return below
    if any(node.reading and node.reading.usage for node in views) or (views and reading.usage is None):
        outer.reading = replace(reading, kind="agent", usage=None, stated_usd=None)
        return below
    for node in views:
        if node.reading and not node.span.error:
            reading.model, reading.provider = (
                reading.model or node.reading.model,
                reading.provider or node.reading.provider,
            )
            node.reading = None
    if reading.kind not in _BILLED:
        reading.kind = "model"
    return [outer, *(node for node in below if node.reading)]


def _merge(kept: Node, other: Node) -> None:
    """`kept` stands, and `other` fills its gaps."""
    mine, theirs = kept.reading, other.reading
    if mine is None or theirs is None:
        return
    usage = mine.usage or theirs.usage
    if mine.usage and theirs.usage:
        usage = Usage(*(own or second for own, second in zip(mine.usage, theirs.usage, strict=True)))
        if usage.cache_read_tokens + usage.cache_write_tokens > usage.input_tokens:
            usage = usage._replace(input_tokens=theirs.usage.input_tokens)
    kept.reading = replace(
        mine,
        usage=usage,
        provider=mine.provider or theirs.provider,
        model=mine.model or theirs.model,
        tier=mine.tier or theirs.tier,
        response_id=mine.response_id or theirs.response_id,
        stated_usd=theirs.stated_usd if mine.stated_usd is None else mine.stated_usd,
    )
    other.reading = None


def _merge_by_response(calls: list[Node]) -> None:
    """Reports of one response in one iteration: the last stands."""
    reports: dict[tuple[str, Node | None], list[Node]] = {}
    for node in calls:
        if node.reading and node.reading.response_id:
            reports.setdefault((node.reading.response_id, node.turn), []).append(node)
    for same in reports.values():
        if len(same) > 1:
            same.sort(
                key=lambda node: (node.span.end_ns, (node.reading and node.reading.usage) or Usage(), node.span.span_id)
            )
            for earlier in reversed(same[:-1]):
                _merge(same[-1], earlier)


def _merge_sdk_reports(calls: list[Node]) -> None:
    """`turn.model(...)` with no response id, beside an instrumented call with the same counts."""
    ours = [node for node in calls if node.span.scope.startswith("loopscope")]
    if len(ours) in (0, len(calls)):
        return
    seen: dict[tuple[Node | None, int, int], list[Node]] = {}
    for node in calls:
        if node.reading and node.reading.usage and not node.span.scope.startswith("loopscope"):
            seen.setdefault((node.turn, *node.reading.usage[:2]), []).append(node)
    for node in ours:
        if node.reading and node.reading.usage and (twins := seen.get((node.turn, *node.reading.usage[:2]))):
            _merge(twins.pop(0), node)


def _drop_printed(calls: list[Node]) -> None:
    """What `wrap` read from a child's output yields to the calls that the child exported."""
    printed = {node for node in calls if names.PRINTED in node.attributes and flag(node.attributes[names.PRINTED])}
    if printed:
        exported = {node.turn for node in calls if node.reading and node not in printed and node.check is None}
        for node in printed:
            if node.turn in exported:
                node.reading = None
