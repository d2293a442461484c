"""What the SDK costs an agent, against the bare OpenTelemetry SDK in the same run.

An iteration has a model call, a tool call with a 300-byte result and a check, with the detector on. The baseline makes
the same four spans, with the same attributes ready-made, through OpenTelemetry's batch processor and OTLP exporter.
Both send to a sink on loopback in another process. Times are CPU time: the least of several alternating rounds.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import loopscope_sdk as ls
from loopscope_sdk.testing import capture

TURNS = 12
ITERATION_TARGET, IMPORT_TARGET = 1.5, 1.3
SINK = """
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
class Sink(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()
    def log_message(self, *_): pass
server = ThreadingHTTPServer(("127.0.0.1", 0), Sink)
print(server.server_port, flush=True)
server.serve_forever()
"""


def tool_calls(count: int) -> list[tuple[str, str]]:
    """Each is new, and has a duration for the fingerprint to leave out."""
    chance = random.Random(1)
    calls = []
    for _ in range(count):
        path = f"tests/test_{chance.randrange(10**4)}.py"
        lines = "".join(f"FAILED {path}::test_case_{chance.randrange(999)} - assert total == 42\n" for _ in range(6))
        calls.append((f"pytest -q {path}", f"{lines[:272]}\n6 failed, 9 passed in {chance.random():.2f}s"))
    return calls


def observed(calls: list[tuple[str, str]]) -> None:
    for first in range(0, len(calls), TURNS):
        with ls.run("benchmark", task=first, budget=ls.Budget(iterations=TURNS, usd=100)) as run:
            for turn in run:
                command, output = calls[first + turn.number - 1]
                turn.model(model="gpt-5-mini", input_tokens=2_000 + 3_000 * turn.number, output_tokens=200)
                turn.tool("bash", args=command, result=output, error=True)
                turn.check(passed=False, score=turn.number / 20)


def bare(provider: TracerProvider) -> Callable[[list[tuple[str, str]]], None]:
    with capture() as captured:
        observed(tool_calls(TURNS))
    *leaves, iteration = [(span.name, dict(span.attributes or {})) for span in captured.spans[:4]]
    whole_run = dict(captured.spans[-1].attributes or {})
    tracer = provider.get_tracer("bare")

    def trace(calls: list[tuple[str, str]]) -> None:
        for _ in range(0, len(calls), TURNS):
            with tracer.start_as_current_span("run", attributes=whole_run):
                for _ in range(TURNS):
                    with tracer.start_as_current_span(iteration[0], attributes=iteration[1]):
                        for name, attributes in leaves:
                            tracer.start_span(name, attributes=attributes).end()

    return trace


def iteration_times(url: str, rounds: int) -> dict[str, tuple[float, float]]:
    """Microseconds for one iteration: in the agent's thread, and in the whole process until it is delivered."""
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))
    ways = {"bare": (bare(provider), provider.force_flush), "sdk": (observed, lambda: ls.flush(30))}
    ls.init(url)
    size = 30 * TURNS  # few enough that neither queue overflows
    calls = tool_calls(size * rounds)
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
    for first in range(0, len(calls), size):
        for name, (work, flush) in ways.items():
            thread, process = time.thread_time(), time.process_time()
            work(calls[first : first + size])
            thread = time.thread_time() - thread
            if not flush():
                sys.exit(f"{name}: the spans were not delivered")
            times[name].append((thread / size * 1e6, (time.process_time() - process) / size * 1e6))
    provider.shutdown()
    return {name: (min(t[0] for t in found), min(t[1] for t in found)) for name, found in times.items()}


def import_times(rounds: int) -> list[float]:
    """Milliseconds in a fresh interpreter, with compiled files cached as after an install."""
    modules = ("opentelemetry.sdk.trace", "loopscope_sdk", "loopscope_sdk.runs")
    code = "import time; start = time.process_time(); import {}; print(time.process_time() - start)"
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    times = [
        [float(subprocess.check_output([sys.executable, "-c", code.format(module)], env=env)) for module in modules]
        for _ in range(rounds)
    ]
    return [min(column) * 1e3 for column in zip(*times, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    with (
        tempfile.TemporaryDirectory() as spool,
        subprocess.Popen([sys.executable, "-c", SINK], stdout=subprocess.PIPE, text=True) as sink,
    ):
        os.environ["LOOPSCOPE_SPOOL"] = spool
        try:
            times = iteration_times(f"http://127.0.0.1:{int(sink.stdout.readline())}", rounds)
        finally:
            sink.terminate()
    otel, imported, loaded = import_times(rounds)
    rows = [
        ("an iteration, in the agent's thread", "µs", times["bare"][0], times["sdk"][0], ITERATION_TARGET),
        ("an iteration, with its delivery", "µs", times["bare"][1], times["sdk"][1], ITERATION_TARGET),
        ("import", "ms", otel, imported, IMPORT_TARGET),
    ]
    print(f"{'':36}{'bare':>10}{'SDK':>10}{'ratio':>8}{'target':>8}")
    for what, unit, baseline, ours, target in rows:
        print(f"{what:36}{baseline:7.0f} {unit}{ours:7.0f} {unit}{ours / baseline:7.2f}×{target:7.1f}×")
    print(f"{'import, and the first use of ls.run':36}{otel:7.0f} ms{loaded:7.0f} ms{loaded / otel:7.2f}×")
    return int(any(ours / baseline > target for _, _, baseline, ours, target in rows))


if __name__ == "__main__":
    sys.exit(main())
