import base64
import json

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2_grpc import LogsServiceStub

from loopscope_collector.otlp.logs import decode_logs
from tests.cli_records import ClaudeCode, Codex, GeminiCli, Session
from tests.otlp import value_of

TRACE, SPAN = bytes(range(1, 17)), bytes(range(1, 9))


def decoded(attributes=None, **fields):
    session = Session()
    session.add(attributes or {}, **fields)
    [span] = decode_logs(session.request()).spans
    return span


@pytest.mark.parametrize(
    ("attributes", "fields", "name"),
    [
        ({}, {"event_name": "gen_ai.choice"}, "gen_ai.choice"),
        ({"event.name": "codex.user_prompt"}, {"event_name": "event src/lib.rs:4"}, "codex.user_prompt"),
        ({"event.name": "api_request"}, {"body": value_of("claude_code.api_request")}, "claude_code.api_request"),
        ({}, {"body": value_of("Connected to the database.")}, "log"),
    ],
)
def test_a_record_is_named_after_its_event(attributes, fields, name):
    assert decoded(attributes, **fields).name == name


def test_a_record_is_a_child_of_the_span_that_it_names_and_keeps_its_body():
    span = decoded(trace_id=TRACE, span_id=SPAN, body=value_of({"index": 0}))
    assert (span.trace_id, span.parent_span_id, span.attributes["body"]) == (TRACE.hex(), SPAN.hex(), {"index": 0})


def test_an_invalid_trace_id_counts_as_none():
    span = decoded(trace_id=b"\1\2", span_id=SPAN)
    assert (len(span.trace_id), span.parent_span_id) == (32, None)


@pytest.mark.parametrize("cli", [ClaudeCode, Codex, GeminiCli])
def test_a_session_is_one_trace_named_by_its_id_and_timed_by_its_events(cli):
    session = cli()
    session.prompt()
    session.reply()
    spans = decode_logs(session.request()).spans
    assert {span.trace_id for span in spans} == {session.run_id}
    assert len({span.span_id for span in spans}) == len(session.records)
    assert spans[-1].end_ns == session.clock


def test_a_record_nested_too_deep_is_rejected_alone():
    session = Session()
    session.add({"fine": 1})
    session.add({})
    request = session.request()
    value = request.resource_logs[0].scope_logs[0].log_records[1].body
    for _ in range(40):
        value = value.array_value.values.add()
    result = decode_logs(request)
    assert (len(result.spans), result.rejected, "nested" in result.reason) == (1, 1, True)


def test_a_retry_counts_once_even_in_another_encoding(server):
    session = GeminiCli()
    session.prompt()
    session.reply()
    session.send(server)
    with grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}") as channel:
        LogsServiceStub(channel).Export(session.request(session.records[1:]), timeout=60)
    body = MessageToDict(session.request())
    for record in body["resourceLogs"][0]["scopeLogs"][0]["logRecords"]:
        record |= {key: base64.b64decode(record[key]).hex() for key in ("traceId", "spanId")}
    server.http.post(
        "/v1/logs", content=json.dumps(body), headers={"Content-Type": "application/json"}
    ).raise_for_status()
    assert server.sql(f"select count(*) as n from spans where trace_id = '{session.run_id}'") == [{"n": 3}]
