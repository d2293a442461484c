"""The Anthropic loop, traced by OpenTelemetry's own instrumentation."""

import os
import sys

from anthropic_loop import solve
from opentelemetry.instrumentation.genai.anthropic import AnthropicInstrumentor
from telemetry import export_traces

export_traces()
os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
AnthropicInstrumentor().instrument()

print(solve(sys.argv[1]))
