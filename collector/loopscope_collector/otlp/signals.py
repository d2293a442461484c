"""The three OTLP services, as one table for HTTP, gRPC and files."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from loopscope.errors import InvalidInputError, TooLargeError
from loopscope.limits import MAX_SPANS_PER_REQUEST
from loopscope_collector.otlp.decoded import Decoded
from loopscope_collector.otlp.json_encoding import JsonLayout, fill_from_json, prepare
from loopscope_collector.otlp.logs import decode_logs
from loopscope_collector.otlp.traces import decode_traces


@dataclass(frozen=True)
class Signal:
    name: str
    service: str
    request: type[Message]
    response: Callable[..., Message]
    rejected_field: str
    layout: JsonLayout
    decode: Callable[[Any], Decoded] | None  # None: acknowledged and dropped

    def __post_init__(self) -> None:
        prepare(self.request.DESCRIPTOR)

    def from_protobuf(self, body: bytes) -> Decoded:
        try:
            return self._decoded(self.request.FromString(body))
        except DecodeError as error:
            raise InvalidInputError(f"not an OTLP {self.name} request in protobuf: {error}") from error

    def from_json(self, value: object) -> Decoded:
        request = self.request()
        faults = fill_from_json(request, value, self.layout) if self.decode else []
        decoded = self._decoded(request)
        for fault in faults:
            decoded.reject(fault)
        return decoded

    def answer(self, decoded: Decoded) -> Message:
        partial = {self.rejected_field: decoded.rejected, "error_message": decoded.reason}
        return self.response(partial_success=partial) if decoded.rejected else self.response()

    def _decoded(self, request: Message) -> Decoded:
        if self.decode is None:
            return Decoded()
        groups, scopes, records = self.layout
        count = sum(
            len(getattr(scope, records)) for group in getattr(request, groups) for scope in getattr(group, scopes)
        )
        if count > MAX_SPANS_PER_REQUEST:
            raise TooLargeError(f"{count:,} records in one request: send at most {MAX_SPANS_PER_REQUEST:,}")
        return self.decode(request)


TRACES = Signal(
    "traces",
    "opentelemetry.proto.collector.trace.v1.TraceService",
    traces.ExportTraceServiceRequest,
    traces.ExportTraceServiceResponse,
    "rejected_spans",
    JsonLayout("resource_spans", "scope_spans", "spans"),
    decode_traces,
)
LOGS = Signal(
    "logs",
    "opentelemetry.proto.collector.logs.v1.LogsService",
    logs.ExportLogsServiceRequest,
    logs.ExportLogsServiceResponse,
    "rejected_log_records",
    JsonLayout("resource_logs", "scope_logs", "log_records"),
    decode_logs,
)
METRICS = Signal(
    "metrics",
    "opentelemetry.proto.collector.metrics.v1.MetricsService",
    metrics.ExportMetricsServiceRequest,
    metrics.ExportMetricsServiceResponse,
    "rejected_data_points",
    JsonLayout("resource_metrics", "scope_metrics", "metrics"),
    None,
)
SIGNALS = (TRACES, LOGS, METRICS)
