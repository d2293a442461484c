"""smolagents, traced by OpenInference."""

import sys

from openinference.instrumentation.smolagents import SmolagentsInstrumentor
from smolagents import OpenAIModel, ToolCallingAgent, tool
from telemetry import export_traces
from workspace import shell

export_traces()
SmolagentsInstrumentor().instrument()

agent = ToolCallingAgent(tools=[tool(shell)], model=OpenAIModel("gpt-5-mini"), name="fix_tests")
print(agent.run(sys.argv[1]))
