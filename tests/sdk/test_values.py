"""Whatever the agent passes, the SDK neither raises nor loses the span."""

from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loopscope_sdk as ls
from loopscope_sdk import session
from loopscope_sdk.delivery.otlp import encode
from loopscope_sdk.testing import capture
from tests.sdk.collector import spans_in


class Hostile:
    def _refuse(self, *_):
        raise RuntimeError("no")

    __str__ = __repr__ = __bool__ = __float__ = __eq__ = __getattr__ = _refuse
    __hash__ = None


def circular():
    items = []
    items.append(items)
    return items


ODD = [
    *(None, True, -1, 10**400, float("nan"), float("inf"), Decimal("NaN"), Fraction(1, 3), 1j),
    *("", "caf\udce9", "\0", b"\xff", Path("a.py"), (), [None], {1: 2, "a": 3}, circular(), len),
    *(np.float32(0.5), np.bool_(True), np.array([1, 2]), np.array(3), ValueError("\udc80"), Hostile()),
]
odd = st.sampled_from(range(len(ODD))).map(lambda index: lambda: ODD[index])


def essence(span):
    times, ids = (
        (span.start_time_unix_nano, span.end_time_unix_nano),
        (span.trace_id, span.span_id, span.parent_span_id),
    )
    return span.name, span.kind, times, ids, list(span.attributes), span.status


@settings(max_examples=60)
@given(st.lists(odd, min_size=8, max_size=8))
def test_no_value_raises_or_costs_a_span(drawn):
    a, b, c, d, e, f, g, h = (value() for value in drawn)
    own = []
    with capture() as captured:
        keep = session.current.copy
        session.current.copy = lambda span: (own.append(span), keep(span))
        budget = ls.Budget(a, b, c, d, e)
        run = ls.run(a, id=b, task=c, version=d, intent=e, tags={"k": f}, minimize=g, redoes=h, scope=a, budget=budget)
        with run, run.turn() as turn:
            turn.model(model=a, provider=b, input_tokens=c, output_tokens=d, tier=e, response_id=f, usd=g, error=h)
            turn.model(a)
            turn.tool(a, args=b, result=c, error=d, usd=e, files=f, waiting=g)
            turn.check(a, b, c, results={"t": d}, judge=e, usd=f)
            with turn.checking(g) as check:
                check.result(h, a)
            turn.score(b, kept=c)
            turn.state(d, files=e, protected_changed=f)
            turn.intent(g)
            run.cost(h, usd=1, minutes=a)
            run.verdict(b)
            run.escalate(c)
    assert len(own) == 8
    # OpenTelemetry's encoder is the reference for ours.
    assert list(map(essence, spans_in(encode(own)))) == list(map(essence, spans_in(encode(captured.spans))))


def test_numbers_of_other_libraries_count(captured):
    with ls.run("fix") as run, run.turn() as turn:
        turn.model(model="gpt-5-mini", input_tokens=np.int64(1000), output_tokens=Decimal(500), cache_read_tokens="0")
        turn.check(np.bool_(True), score=np.float32(0.5))
    assert (run.cost_usd, run.accepted) == (0.00125, True)
    assert captured.run.calls[1].attributes["loopscope.score"] == 0.5


@pytest.mark.parametrize("passed", ["failed", len, float("nan")])
def test_what_python_takes_for_true_does_not_pass_a_check(warned, passed):
    with ls.run("fix") as run, run.turn() as turn:
        turn.check(passed)
    assert run.accepted is None
    assert "must be True or False" in warned()[0]


@pytest.mark.parametrize("count", [-1, 10**9 + 1, 1.5, float("nan"), "many"])
def test_an_impossible_count_makes_the_call_unknown(warned, count):
    with ls.run("fix") as run, run.turn() as turn:
        turn.model(model="gpt-5-mini", input_tokens=count, output_tokens=5)
    assert (run.tokens, run.cost_usd, run.unpriced_calls) == (0, None, 1)
    assert "no usage" in warned()[0]


def test_a_huge_result_leaves_as_its_size(captured):
    with ls.run("fix") as run, run.turn() as turn:
        turn.tool("cat", result="line of a log\n" * 1_000_000)
    assert captured.run.calls[0].attributes["loopscope.result.chars"] == 14_000_000
    assert len(encode(captured.spans)) < 2_000


def test_a_mistyped_category_keeps_its_money(captured, warned):
    with ls.run("fix") as run:
        run.cost("people", minutes=5)
        run.cost(" Risk ", usd=3)
        run.cost("risk", usd=-3)
    assert [span.attributes.get("loopscope.cost.category") for span in captured.spans] == ["human", "risk", None]
    assert run.cost_usd == 3
    assert "'people'" in warned()[0]
