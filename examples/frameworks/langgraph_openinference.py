"""LangGraph's older prebuilt agent, whose model step is a node named "agent", traced by OpenInference."""

import sys

from langgraph.prebuilt import create_react_agent
from openinference.instrumentation.langchain import LangChainInstrumentor
from telemetry import export_traces
from workspace import shell

export_traces()
LangChainInstrumentor().instrument()

agent = create_react_agent("openai:gpt-5-mini", tools=[shell])
print(agent.invoke({"messages": [("user", sys.argv[1])]})["messages"][-1].content)
