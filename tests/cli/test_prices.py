import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

from tests.otlp import Trace


def test_an_update_prices_history_and_a_bad_one_changes_nothing(start_server, tmp_path):
    model = {"id": "gpt-99", "match": {"equals": "gpt-99"}, "prices": {"input_mtok": 1, "output_mtok": 2}}
    (tmp_path / "table.json").write_text(
        json.dumps([{"id": "openai", "name": "O", "api_pattern": "", "models": [model]}])
    )
    server, trace = start_server(), Trace()
    trace.model(trace.run("r", "l"), 1_000, 100, "gpt-99")
    server.send(*trace.spans)
    assert server.sql("select cost_usd from runs") == [{"cost_usd": None}]

    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as publisher:
        threading.Thread(target=publisher.serve_forever, args=(0.05,), daemon=True).start()
        updated = server.cli("prices", "--from", f"http://127.0.0.1:{publisher.server_port}/table.json")
        refused = server.cli("prices", "--from", f"http://127.0.0.1:{publisher.server_port}/")
        publisher.shutdown()
    assert "Every call has a price." in updated.stdout
    assert refused.returncode == 1 and "not a price table" in refused.stderr
    server.http.post("/api/v1/rebuild").raise_for_status()
    expected = {"cost_usd": 0.0012, "price_source": "genai-prices update: openai/gpt-99"}
    assert server.sql("select cost_usd, price_source from calls") == [expected]
