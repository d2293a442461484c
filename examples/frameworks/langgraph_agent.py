"""A LangGraph agent, traced by OpenLLMetry."""

import sys

from langchain.agents import create_agent
from opentelemetry.instrumentation.langchain import LangchainInstrumentor
from telemetry import export_traces
from workspace import shell

export_traces()
LangchainInstrumentor().instrument()

agent = create_agent("openai:gpt-5-mini", tools=[shell], name="fix-tests")
print(agent.invoke({"messages": [("user", sys.argv[1])]})["messages"][-1].content)
