"""Google's Agent Development Kit, which speaks the GenAI conventions by itself."""

import asyncio
import os
import sys

from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from telemetry import export_traces
from workspace import shell

export_traces()
os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"

agent = Agent(name="fix_tests", model="gemini-2.5-flash", tools=[shell])
asyncio.run(InMemoryRunner(agent).run_debug(sys.argv[1]))
