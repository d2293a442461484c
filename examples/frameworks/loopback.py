"""One loopback server that plays the model and keeps the OTLP that an example sends."""

import base64
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from scripted_model import FORMATS, Turn, next_turn

SIGNALS = {"/v1/traces": ExportTraceServiceRequest, "/v1/logs": ExportLogsServiceRequest}


class Loopback(ThreadingHTTPServer):
    def __init__(self, stuck: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.stuck = stuck
        self.bill: list[Turn] = []
        self.exports: list[dict] = []


class _Handler(BaseHTTPRequestHandler):
    server: Loopback

    def do_POST(self) -> None:
        path, body = self.path.partition("?")[0], self._body()
        if path in SIGNALS:
            export = MessageToDict(SIGNALS[path].FromString(body), use_integers_for_enums=True)
            self.server.exports.append(json.loads(json.dumps(export), object_hook=_with_hex_ids))
            self._answer("application/x-protobuf", "")
        elif path in FORMATS:
            request = {"model": path.rpartition("/")[2].partition(":")[0]} | json.loads(body)  # Gemini's is in the path
            turn = next_turn(request, len(self.server.bill), self.server.stuck)
            self.server.bill.append(turn)
            reply = FORMATS[path](turn, bool(request.get("stream")))
            if isinstance(reply, dict):
                self._answer("application/json", json.dumps(reply))
            else:
                self._answer("text/event-stream", "".join(map(_event, reply)))
        else:
            self.send_error(404)

    def _body(self) -> bytes:
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        chunks = []  # Node's exporter sends its body in chunks
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _answer(self, content_type: str, text: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args: object) -> None:
        pass


def _event(data: dict) -> str:
    return (f"event: {data['type']}\n" if "type" in data else "") + f"data: {json.dumps(data)}\n\n"


def _with_hex_ids(fields: dict) -> dict:
    """OTLP's JSON writes ids in hex, where protobuf's own JSON has base64."""
    ids = fields.keys() & {"traceId", "spanId", "parentSpanId"}
    return fields | {name: base64.b64decode(fields[name]).hex() for name in ids}
