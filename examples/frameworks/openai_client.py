"""The hand-written loop, traced by OpenTelemetry's own OpenAI instrumentation, with messages on the spans."""

import os
import sys

from hand_written import solve
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
from telemetry import export_traces

export_traces()
os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
OpenAIInstrumentor().instrument()

print(solve(sys.argv[1]))
