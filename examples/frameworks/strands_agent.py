"""Strands Agents, which speaks the GenAI conventions by itself."""

import sys

from strands import Agent, tool
from strands.models.openai import OpenAIModel
from telemetry import export_traces
from workspace import shell

export_traces()

agent = Agent(name="fix-tests", model=OpenAIModel(model_id="gpt-5-mini"), tools=[tool(shell)])
agent(sys.argv[1])
