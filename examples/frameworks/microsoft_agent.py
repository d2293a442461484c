"""Microsoft Agent Framework, which speaks the GenAI conventions by itself."""

import asyncio
import sys

from agent_framework import Agent
from agent_framework.observability import enable_instrumentation
from agent_framework.openai import OpenAIChatClient
from telemetry import export_traces
from workspace import shell

export_traces()
enable_instrumentation(enable_sensitive_data=True)

agent = Agent(OpenAIChatClient(model="gpt-5-mini"), name="fix-tests", tools=[shell])
print(asyncio.run(agent.run(sys.argv[1])).text)
