import json
from datetime import timedelta

from loopscope.config.mapping import AttributeMapping
from loopscope.retention import strip_old_text
from loopscope_collector.importing import import_lines
from tests.otlp import Trace
from tests.serving import eventually

SECRET = "the customer's card is 4242"


def stuck_run():
    trace = Trace()
    run = trace.run("stuck", "loop", accepted=False)
    for number in range(1, 7):
        turn = trace.iteration(run, number)
        trace.model(turn, more={"gen_ai.input.messages": json.dumps([{"role": "user", "content": SECRET}])})
        trace.tool(turn, "bash", f"charge {SECRET}", f"declined: {SECRET}", error=True)
    return trace.spans


def strip(books, keep_for):
    while strip_old_text(books.store, keep_for, AttributeMapping(), books.derivation.watermark):
        pass


def without_excerpts(books):
    ledger = books.ledger()
    ledger["findings"] = [{**row, "excerpt": None} for row in ledger["findings"]]
    return ledger, books.sql("select run_id, stop_iteration from runs order by 1")


def test_old_text_goes_and_the_ledger_and_findings_stay_through_a_rebuild(books):
    books.send(*stuck_run())
    step = {
        "model": "gpt-4o",
        "input_tokens": 5,
        "action": "bash",
        "args": SECRET,
        "observation": SECRET,
        "error": True,
    }
    import_lines(books.collector, json.dumps({"loop": "logged", "steps": [step] * 5}).encode())
    before = without_excerpts(books)
    assert len({row["run_id"] for row in before[0]["findings"]}) == 2

    strip(books, timedelta(days=1))
    assert "4242" in str(books.sql("select attributes from spans"))
    strip(books, timedelta(0))
    for _ in ("as stripped", "as rebuilt"):
        assert "card" not in str(books.sql("from spans") + books.sql("from findings"))
        assert without_excerpts(books) == before
        books.derivation.rebuild()


def test_the_real_runs_keep_their_findings_without_their_text(books, shared):
    import gzip

    lines = gzip.decompress((shared / "data" / "runs" / "intercode.jsonl.gz").read_bytes()).splitlines()[:150]
    import_lines(books.collector, b"\n".join(lines))
    before = without_excerpts(books)
    strip(books, timedelta(0))
    books.derivation.rebuild()
    assert before[0]["findings"]
    assert without_excerpts(books) == before


def test_a_server_strips_text_by_itself(start_server):
    server = start_server(config='[server]\nkeep_text_for = "1s"')
    server.send(*stuck_run())
    eventually(lambda: server.sql("select count(*) as n from spans where attributes::text like '%card%'") == [{"n": 0}])
    assert server.sql("select input_tokens from runs") == [{"input_tokens": 6000}]
