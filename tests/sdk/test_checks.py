from concurrent.futures import ThreadPoolExecutor

import loopscope_sdk as ls
from loopscope_collector.otlp.signals import TRACES
from loopscope_sdk.delivery.otlp import encode
from loopscope_sdk.testing import capture
from tests.dialects.ledgers import ledger


def test_a_judge_in_a_pool_belongs_to_the_check_that_is_open():
    with capture() as captured, ls.run("judged") as run, run.turn() as turn, ThreadPoolExecutor(1) as pool:

        def ask(usd):
            pool.submit(turn.model, model="gpt-5-mini", input_tokens=10, output_tokens=1, usd=usd).result()

        ask(1)
        with turn.checking("judge") as check:
            ask(2)
            check.result(True)
        ask(4)
    [judge] = [span.context.span_id for span in captured.spans if span.name == "judge"]
    assert [
        span.attributes["loopscope.cost.usd"] for span in captured.spans if span.parent and span.parent.span_id == judge
    ] == [2]
    [rows] = ledger(TRACES.from_protobuf(encode(captured.spans)).spans).values()
    assert [found.kind for found in run.findings] == [row.kind for row in rows.findings] == ["weak_check"]
