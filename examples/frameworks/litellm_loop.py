"""The hand-written loop over LiteLLM, traced by LiteLLM's own OpenTelemetry callback."""

import os
import sys

import litellm
from hand_written import solve
from telemetry import export_traces

export_traces()
os.environ["USE_OTEL_LITELLM_REQUEST_SPAN"] = "true"
litellm.callbacks = ["otel"]

print(solve(sys.argv[1], litellm.completion))
