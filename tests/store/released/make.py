"""Writes the database of the current storage format, once, when that format is released.

python -m tests.store.released.make
"""

import gzip
import json
import tempfile
from pathlib import Path

from tests.otlp import Trace
from tests.serving import Server, eventually

CONFIG = """
[costs]
human_usd_per_hour = 90

[loops.support]
verdict_within = "7d"
default_verdict = "accepted"

[[prices]]
model = "our-finetune"
input = 3.0
output = 12.0
"""
VIEWS = ("runs", "iterations", "calls", "costs", "verdicts", "waiting", "findings", "alerts", "spans")


def spans():
    """Simulated runs: 20 that end on their second turn, a stuck one, an unpriced one and one with no verdict."""
    trace = Trace(1_780_000_000)
    for number in range(20):
        run = trace.run(f"r{number}", "fix-tests", task=f"t{number}", tag__team="payments", claimed=True)
        for iteration in (1, 2):
            turn = trace.iteration(run, iteration, score=iteration / 2)
            trace.model(turn, 1_000_000, 0, "our-finetune")
            trace.check(turn, iteration == 2 and number % 4 > 0)
    run = trace.run("stuck", "other", accepted=False)
    for iteration in range(1, 6):
        trace.tool(trace.iteration(run, iteration), "bash", "pytest -q", "1 failed", error=True)
    trace.model(trace.iteration(trace.run("unpriced", "other"), 1), model="no-such-model")
    trace.iteration(trace.run("ticket", "support"), 1)
    return trace.spans


def main():
    from loopscope.store import Store, settings

    with tempfile.TemporaryDirectory(prefix="loopscope-") as folder:
        server = Server(Path(folder), CONFIG).start()
        try:
            server.send(*spans())
            for route, body in [
                ("verdicts", {"run_id": "r1", "accepted": False, "source": "revert", "id": "v1"}),
                ("verdicts", {"run_id": "not-yet", "accepted": True}),
                ("costs", {"loop": "fix-tests", "task": "t2", "category": "human", "minutes": 10}),
                ("delete", {"run_id": "r19"}),
            ]:
                server.http.post(f"/api/v1/{route}", json=body).raise_for_status()
            eventually(lambda: server.sql("from alerts"))
            rows = {view: server.sql(f"from {view} order by all") for view in VIEWS}
        finally:
            server.stop()
        contents = server.db.read_bytes()
        store = Store(server.db)
        with store.reading() as session:
            stem = Path(__file__).with_name(f"format-{settings.get(session, 'format')}")
        store.close()
    for suffix, data in ((".duckdb.gz", contents), (".json.gz", json.dumps(rows).encode())):
        with Path(f"{stem}{suffix}").open("xb") as file:
            file.write(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
