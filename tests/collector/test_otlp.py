"""The protocol, against the real server."""

import base64
import gzip
import json
import os

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2, metrics_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.otlp import PROTOBUF, Trace, request_of

JSON = {"Content-Type": "application/json; charset=utf-8"}


def small_run(run_id):
    trace = Trace(1_780_000_000)
    turn = trace.iteration(trace.run(run_id, "otlp", accepted=True, tag__team="a"), 1, score=0.0)
    trace.model(
        turn, more={"list": [1, "two", 3.5], "map": {"no": False, "none": 0, "empty": ""}, "bytes": b"\x00\xff"}
    )
    trace.tool(turn, args="ls", result="naïve\x00", error=True).events.add(name="note", time_unix_nano=5)
    return trace


def as_json(spans):
    document = MessageToDict(request_of(spans), use_integers_for_enums=True)
    for span in document["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
            span[key] = base64.b64decode(span[key]).hex().upper()
    return document


def spans_in(document):
    return document["resourceSpans"][0]["scopeSpans"][0]["spans"]


def test_grpc_protobuf_and_json_give_identical_rows(server):
    traces = {way: small_run(f"way-{way}") for way in ("grpc", "protobuf", "json", "numbers")}
    with grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}", compression=grpc.Compression.Gzip) as channel:
        trace_service_pb2_grpc.TraceServiceStub(channel).Export(request_of(traces["grpc"].spans), timeout=60)
    zipped = gzip.compress(request_of(traces["protobuf"].spans).SerializeToString())
    server.http.post("/v1/traces", content=zipped, headers=PROTOBUF | {"Content-Encoding": "gzip"}).raise_for_status()
    answer = server.http.post("/v1/traces", content=json.dumps(as_json(traces["json"].spans)), headers=JSON)
    assert (answer.json(), answer.headers["content-type"]) == ({}, "application/json")
    numbers = as_json(traces["numbers"].spans)
    for span in spans_in(numbers):
        span |= {key: int(span[key]) for key in ("startTimeUnixNano", "endTimeUnixNano")} | {"fromTheFuture": 1}
    server.http.post("/v1/traces", json=numbers).raise_for_status()

    def rows(way):
        found = [
            server.sql(f"select * exclude (run_id) from runs where run_id = 'way-{way}'"),
            server.sql(f"select * exclude (run_id, span_id) from calls where run_id = 'way-{way}' order by started_at"),
            server.sql(
                "select name, started_at, ended_at, attributes, events, error from spans "
                f"where trace_id = '{traces[way].id.hex()}' order by started_at"
            ),
        ]
        assert [len(each) for each in found] == [1, 2, 4]
        return json.dumps(found).replace(f"way-{way}", "")

    assert len({rows(way) for way in traces}) == 1


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_the_stock_exporters_are_understood(server, transport):
    if transport == "http":
        exporter = HttpExporter(f"{server.url}/v1/traces", compression=Compression.Gzip, timeout=60)
    else:
        exporter = GrpcExporter(f"127.0.0.1:{server.grpc_port}", insecure=True, timeout=60)
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    said = {"loopscope.span": "run", "loopscope.run.id": f"stock-{transport}", "loopscope.loop": "otlp"}
    provider.get_tracer("test").start_span("run", attributes=said).end()
    provider.shutdown()
    assert server.sql(f"select status from runs where run_id = 'stock-{transport}'") == [{"status": "unverified"}]


def nested(depth):
    return "core" if depth == 0 else [nested(depth - 1)]


def test_bad_spans_are_counted_and_the_others_stored(server):
    trace = small_run("partial")
    good = len(trace.spans)
    trace.span(None, "short id").span_id = b"abc"
    trace.span(None, "no trace").trace_id = bytes(16)
    trace.span(None, "deep", {"deep": nested(30)})
    trace.span(None, "wide", {f"key{number}": 1 for number in range(10_001)})
    response = server.http.post("/v1/traces", content=request_of(trace.spans).SerializeToString(), headers=PROTOBUF)
    partial = trace_service_pb2.ExportTraceServiceResponse.FromString(response.content).partial_success
    assert (response.status_code, partial.rejected_spans) == (200, 4)
    assert "span id" in partial.error_message
    assert server.sql(f"select count(*) as n from spans where trace_id = '{trace.id.hex()}'") == [{"n": good}]


def test_in_json_too_one_bad_span_costs_no_other_and_half_a_surrogate_costs_nothing(server):
    document = as_json(small_run("partial-json").spans)
    spans = spans_in(document)
    spans[2]["attributes"] += [{"key": "cut", "value": {"stringValue": "emoji \ud83d"}}]
    spans[2]["attributes"] += [{"key": "nan", "value": {"doubleValue": float("nan")}}]
    spans += [{**spans[0], "spanId": "not hex"}, {**spans[0], "startTimeUnixNano": "soon"}, 7]
    answer = server.http.post("/v1/traces", content=json.dumps(document), headers=JSON).json()
    assert answer["partialSuccess"]["rejectedSpans"] == "3"
    assert server.sql("select input_tokens from runs where run_id = 'partial-json'") == [{"input_tokens": 1000}]


def test_clocks_far_off_lose_no_cost(server):
    trace = small_run("clocks")
    trace.spans[2].start_time_unix_nano, trace.spans[2].end_time_unix_nano = 2**64 - 1, 0
    server.send(*trace.spans)
    assert server.sql("select input_tokens, status from runs where run_id = 'clocks'") == [
        {"input_tokens": 1000, "status": "accepted"}
    ]


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"\x0a\xff\xff", PROTOBUF, 400, "protobuf"),
        (b"plain", PROTOBUF | {"Content-Encoding": "gzip"}, 400, "gzip"),
        (gzip.compress(os.urandom(999))[:500], PROTOBUF | {"Content-Encoding": "gzip"}, 400, "gzip"),
        (gzip.compress(bytes(65 * 2**20), 1), PROTOBUF | {"Content-Encoding": "gzip"}, 413, "64 MiB"),
        (b"", PROTOBUF | {"Content-Encoding": "br"}, 415, "gzip"),
        (b"{}", {"Content-Type": "text/plain"}, 415, "Content-Type"),
        (b'{"resourceSpans": [', JSON, 400, "not JSON"),
        (b"[]", JSON, 400, "resourceSpans"),
        (b"[" * 200_000, JSON, 400, "nested"),
    ],
    ids=range(9),
)
def test_a_bad_request_gets_its_status_and_its_cause(server, body, headers, status, cause):
    response = server.http.post("/v1/traces", content=body, headers=headers)
    in_protobuf = headers["Content-Type"] == PROTOBUF["Content-Type"]
    assert response.status_code == status
    assert cause in (Status.FromString(response.content).message if in_protobuf else response.json()["message"])


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_is_refused(server, chunked):
    chunks = [bytes(2**20)] * 33
    assert (
        server.http.post(
            "/v1/traces", content=iter(chunks) if chunked else b"".join(chunks), headers=PROTOBUF
        ).status_code
        == 413
    )


def test_empty_requests_and_metrics_are_acknowledged(server):
    for path in ("/v1/traces", "/v1/logs", "/v1/metrics"):
        assert server.http.post(path, content=b"", headers=PROTOBUF).status_code == 200
        assert server.http.post(path, json={}).status_code == 200
    request = metrics_service_pb2.ExportMetricsServiceRequest(
        resource_metrics=[{"scope_metrics": [{"metrics": [{"name": "m"}]}]}]
    )
    with grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}") as channel:
        assert (
            not metrics_service_pb2_grpc.MetricsServiceStub(channel)
            .Export(request, timeout=60)
            .HasField("partial_success")
        )


def test_unknown_api_paths_are_404_and_mistakes_name_their_cause(server):
    for path in ("/api", "/api/v1/nothing", "/api/v2/report", "/v1/profiles"):
        assert (server.http.get(path).status_code, server.http.post(path).json()) == (404, {"detail": "Not Found"})
    response = server.http.get("/api/v1/calibration")
    assert (response.status_code, response.json()) == (400, {"detail": "loop: Field required"})


def test_metrics_count_ingest_refusals_and_lag(server):
    def read():
        lines = [
            line.rpartition(" ")
            for line in server.http.get("/metrics").text.splitlines()
            if line.startswith("loopscope_")
        ]
        return {name: float(value) for name, _, value in lines}

    refused = 'loopscope_requests_refused_total{reason="invalid"}'
    before = read()
    server.send(*small_run("counted").spans)
    server.http.post("/v1/traces", content=b"\x0a\xff", headers=PROTOBUF)
    after = read()
    assert after["loopscope_spans_received_total"] - before["loopscope_spans_received_total"] == 4
    assert after[refused] - before.get(refused, 0) == 1
    assert after["loopscope_derivation_lag_seconds"] == 0
