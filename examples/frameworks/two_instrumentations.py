"""The hand-written loop with two instrumentations on one client, so that every call is reported twice."""

import sys

from hand_written import solve
from openinference.instrumentation.openai import OpenAIInstrumentor as OpenInference
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor as OpenTelemetry
from telemetry import export_traces

export_traces()
OpenTelemetry().instrument()
OpenInference().instrument()

print(solve(sys.argv[1]))
