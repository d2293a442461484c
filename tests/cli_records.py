"""Simulated log records of the coding CLIs, in the shapes that their docs and source give."""

import time
import uuid
from datetime import UTC, datetime

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

from tests.otlp import PROTOBUF, SECOND, pairs_of, value_of


class Session:
    """Each record is written a second after the one before."""

    service = scope = ""

    def __init__(self, resource=None):
        self.id, self.records = str(uuid.uuid4()), []
        self.run_id = self.id.replace("-", "")
        self.resource = {"service.name": self.service, **(resource or {})}
        self.clock = (int(time.time()) - 600) * SECOND

    def add(self, attributes, **fields):
        self.clock += SECOND
        stamp = datetime.fromtimestamp(self.clock // SECOND, UTC).isoformat().replace("+00:00", ".000Z")
        fields = {"time_unix_nano": self.clock, **fields}
        self.records.append(LogRecord(attributes=pairs_of({**attributes, "event.timestamp": stamp}), **fields))

    def request(self, records=None):
        scoped = {"scope": {"name": self.scope}, "log_records": self.records if records is None else records}
        resource = {"attributes": pairs_of(self.resource)}
        return ExportLogsServiceRequest(resource_logs=[{"resource": resource, "scope_logs": [scoped]}])

    def send(self, server, records=None):
        response = server.http.post("/v1/logs", content=self.request(records).SerializeToString(), headers=PROTOBUF)
        assert (response.status_code, response.content) == (200, b"")


class ClaudeCode(Session):
    service, scope = "claude-code", "com.anthropic.claude_code.events"
    prompt_id = None
    trace_id = span_id = b""

    def event(self, name, **attributes):
        attributes = {"event.name": name, "session.id": self.id, "prompt.id": self.prompt_id, **attributes}
        self.add(attributes, body=value_of(f"claude_code.{name}"), trace_id=self.trace_id, span_id=self.span_id)

    def prompt(self):
        self.prompt_id = str(uuid.uuid4())
        self.event("user_prompt", prompt_length="12")

    def reply(self, **said):
        usual = {"model": "claude-sonnet-4-5", "input_tokens": "1000", "output_tokens": "100", "duration_ms": "800"}
        self.event("api_request", **{**usual, "query_source": "repl_main_thread", **said})

    def tool(self, **said):
        self.event("tool_result", **{"tool_name": "Bash", "success": "true", "duration_ms": "300", **said})


class Codex(Session):
    service, scope = "codex_exec", "codex_otel.log_only"

    def event(self, name, attributes=None, **more):
        common = {"event.name": f"codex.{name}", "conversation.id": self.id, "model": "gpt-5-mini"}
        self.add(common | (attributes or {}) | more, time_unix_nano=0, event_name="event otel/src/events.rs:412")

    def prompt(self):
        self.event("user_prompt", prompt="[REDACTED]")

    def requested(self):
        self.event("api_request", {"http.response.status_code": 200}, duration_ms="300")

    def completed(self, inputs=2000, outputs=500, **said):
        kind = {"event.kind": "response.completed"}
        self.event("sse_event", kind, duration_ms="4")
        counts = {"input_token_count": inputs, "output_token_count": outputs, "tool_token_count": inputs + outputs}
        self.event("sse_event", kind, **{name: str(count) for name, count in counts.items()}, **said)

    def reply(self, **said):
        self.requested()
        self.completed(**said)

    def tool(self, **said):
        self.event("tool_result", **{"tool_name": "exec_command", "success": "true", "duration_ms": "30", **said})


class GeminiCli(Session):
    service = scope = "gemini-cli"
    prompts = 0

    def event(self, name, **attributes):
        common = {"event.name": name, "session.id": self.id, "prompt_id": f"{self.id}########{self.prompts}"}
        own_span = {"trace_id": uuid.uuid4().bytes, "span_id": uuid.uuid4().bytes[:8]}
        self.add(common | attributes, body=value_of("A sentence about the event."), **own_span)

    def prompt(self):
        self.prompts += 1
        self.event("gemini_cli.user_prompt", prompt_length=12)

    def reply(self, **said):
        usual = {"model": "gemini-2.5-flash", "input_token_count": 9, "output_token_count": 1, "duration_ms": 800}
        self.event("gemini_cli.api_response", **{**usual, "thoughts_token_count": 21, "role": "main", **said})
        twin = {"gen_ai.operation.name": "generate_content", "gen_ai.request.model": "gemini-2.5-flash"}
        twin |= {"gen_ai.usage.input_tokens": 9, "gen_ai.usage.output_tokens": 1}
        self.event("gen_ai.client.inference.operation.details", **twin)

    def tool(self, **said):
        self.event("gemini_cli.tool_call", **{"function_name": "read_file", "success": True, "duration_ms": 30, **said})
