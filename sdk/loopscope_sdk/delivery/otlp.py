"""The bodies of OTLP requests and answers. Two request bodies, joined, are one body with the spans of both."""

from collections.abc import Iterator, Sequence

from google.protobuf.message import DecodeError
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from loopscope_sdk.faults import warn_once
from loopscope_sdk.spans import EndedSpan, readable

CONTENT_TYPE = "application/x-protobuf"


def encode(spans: Sequence[EndedSpan]) -> bytes:
    """A span that cannot be encoded costs no other."""
    try:
        return encode_spans([readable(span) for span in spans]).SerializeToString()
    except Exception:
        if len(spans) > 1:
            return b"".join(encode([span]) for span in spans)
        warn_once("Loopscope left out a span that OTLP cannot carry.", fault=True)
        return b""


def is_whole(body: bytes) -> bool:
    try:
        return bool(ExportTraceServiceRequest.FromString(body).resource_spans)
    except DecodeError:
        return False


def halves(body: bytes) -> list[bytes]:
    """Nothing for a body of one span."""
    singles = list(_singles(body))
    if len(singles) < 2:
        return []
    return [b"".join(singles[: len(singles) // 2]), b"".join(singles[len(singles) // 2 :])]


def _singles(body: bytes) -> Iterator[bytes]:
    for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
        for scope in resource.scope_spans:
            for span in scope.spans:
                single = ExportTraceServiceRequest()
                single.resource_spans.add(resource=resource.resource).scope_spans.add(scope=scope.scope, spans=[span])
                yield single.SerializeToString()


def rejection(answer: bytes) -> str | None:
    """Why a collector that answered 200 left some spans out."""
    try:
        partial = ExportTraceServiceResponse.FromString(answer).partial_success
    except DecodeError:
        return None
    return (partial.error_message or "no reason given") if partial.rejected_spans else None
