"""One simulated run: the spans that its agent would have sent, and what people would have posted about it later."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from random import Random
from typing import Any

from loopscope import conventions as names
from loopscope.digest import digest, digest_attributes

DAY = 86_400
DAYS = 28
Json = dict[str, Any]


def start_times(dice: Random, now: float, count: int) -> list[float]:
    """Spread over the history, up to an hour ago."""
    return sorted(now - dice.uniform(3_600, DAYS * DAY) for _ in range(count))


class SimulatedRun:
    """Each call moves the run's clock on by its length. Times are seconds since the epoch."""

    def __init__(self, dice: Random, loop: str, run_id: str, start: float, attributes: Json) -> None:
        self.dice, self.id, self.clock = dice, run_id, start
        self.spans: list[Json] = []
        self.verdicts: list[Json] = []
        self.costs: list[Json] = []
        self._start, self._trace_id, self._iterations = start, dice.randbytes(16).hex(), 0
        self._attributes = {names.LOOP: loop, names.RUN_ID: run_id, **attributes}
        self._open = [dice.randbytes(8).hex()]

    @contextmanager
    def iteration(self) -> Iterator[Json]:
        """Yields the span's attributes, to be added to."""
        self._iterations += 1
        attributes = {**self._attributes, names.SPAN: names.ITERATION_SPAN, names.ITERATION: self._iterations}
        with self._span(f"iteration {self._iterations}", attributes):
            yield attributes

    @contextmanager
    def check(
        self, name: str, passed: bool, seconds: float, score: float | None = None, results: Mapping[str, bool] = {}
    ) -> Iterator[None]:
        attributes = {names.SPAN: names.CHECK_SPAN, names.PASSED: passed, names.SCORE: score}
        listed = {
            names.CHECK_PASSING: [test for test, ok in results.items() if ok] or None,
            names.CHECK_FAILING: [test for test, ok in results.items() if not ok] or None,
        }
        with self._span(name, attributes | listed, seconds):
            yield

    def model(self, model: str, context: int, output: int, cached: int = 0, written: int = 0) -> None:
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "anthropic" if model.startswith("claude") else "openai",
            "gen_ai.request.model": model,
            "gen_ai.usage.input_tokens": context,
            "gen_ai.usage.output_tokens": output,
            "gen_ai.usage.cache_read.input_tokens": cached or None,
            "gen_ai.usage.cache_creation.input_tokens": written or None,
        }
        with self._span(f"chat {model}", attributes, 1 + output / 60):
            pass

    def tool(self, name: str, args: Json, result: str, tokens: int, seconds: float = 0.3, error: bool = False) -> int:
        """`result` is the start of an answer that is `tokens` long. Returns what the call adds to the context."""
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            names.FILES: [args["path"]] if name == "edit_file" else None,
            **digest_attributes(digest(args, "args"), "args"),
            **digest_attributes(digest(result, "result", tokens * 4), "result"),
        }
        with self._span(f"execute_tool {name}", attributes, seconds, error):
            return tokens

    def end(self, exit_reason: str, attributes: Mapping[str, object] = {}) -> None:
        own = {**self._attributes, names.SPAN: names.RUN_SPAN, names.EXIT_REASON: exit_reason, **attributes}
        self._record(f"run {self._attributes[names.LOOP]}", self._open.pop(), self._start, own, False)

    def later_verdict(self, days: float, accepted: bool, source: str, reason: str) -> None:
        verdict = {"accepted": accepted, "source": source, "reason": reason, "decided_at": self._in(days)}
        self.verdicts.append({"run_id": self.id, "id": source, **verdict})

    def later_cost(self, days: float, category: str, reason: str, **amount: float) -> None:
        cost = {"category": category, "source": "simulated", "reason": reason, "incurred_at": self._in(days)}
        self.costs.append({"run_id": self.id, "id": category, **cost, **amount})

    def _in(self, days: float) -> str:
        return datetime.fromtimestamp(self.clock + days * DAY, UTC).isoformat()

    @contextmanager
    def _span(self, name: str, attributes: Json, seconds: float = 0, error: bool = False) -> Iterator[None]:
        start = self.clock
        self._open.append(self.dice.randbytes(8).hex())
        yield
        self.clock += seconds * self.dice.uniform(0.7, 1.4)
        self._record(name, self._open.pop(), start, attributes, error)

    def _record(self, name: str, span_id: str, start: float, attributes: Json, error: bool) -> None:
        self.spans.append(
            {
                "traceId": self._trace_id,
                "spanId": span_id,
                "parentSpanId": self._open[-1] if self._open else "",
                "name": name,
                "startTimeUnixNano": round(start * 1e6) * 1_000,
                "endTimeUnixNano": round(self.clock * 1e6) * 1_000,
                "attributes": _key_values(attributes),
                "status": {"code": 2 if error else 0},
            }
        )


def otlp_request(spans: list[Json]) -> bytes:
    resource = {"attributes": _key_values({"service.name": "loopscope-demo"})}
    request = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "demo"}, "spans": spans}]}]}
    return json.dumps(request, separators=(",", ":")).encode()


_VALUE_KEYS = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}


def _key_values(attributes: Json) -> list[Json]:
    return [{"key": key, "value": _any_value(value)} for key, value in attributes.items() if value is not None]


def _any_value(value: object) -> Json:
    if isinstance(value, list):
        return {"arrayValue": {"values": [_any_value(each) for each in value]}}
    return {_VALUE_KEYS[type(value)]: value}
