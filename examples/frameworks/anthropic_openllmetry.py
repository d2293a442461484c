"""The Anthropic loop, traced by OpenLLMetry."""

import sys

from anthropic_loop import solve
from opentelemetry.instrumentation.anthropic import AnthropicInstrumentor
from telemetry import export_traces

export_traces()
AnthropicInstrumentor().instrument()

print(solve(sys.argv[1]))
