"""Pydantic AI, which speaks the GenAI conventions by itself."""

import sys

from pydantic_ai import Agent
from telemetry import export_traces
from workspace import shell

export_traces()
Agent.instrument_all()

agent = Agent("openai:gpt-5-mini", name="fix-tests", tools=[shell])
print(agent.run_sync(sys.argv[1]).output)
