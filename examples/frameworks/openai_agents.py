"""The OpenAI Agents SDK, traced by OpenInference."""

import sys

from agents import Agent, RunConfig, Runner, function_tool
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from telemetry import export_traces
from workspace import shell

export_traces()
OpenAIAgentsInstrumentor().instrument()

agent = Agent(name="programmer", model="gpt-5-mini", tools=[function_tool(shell)])
settings = RunConfig(workflow_name="fix-tests")
print(Runner.run_sync(agent, sys.argv[1], max_turns=12, run_config=settings).final_output)
