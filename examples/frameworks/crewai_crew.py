"""CrewAI, traced by OpenInference: one instrumentation for the crew and one for its model client."""

import sys

from crewai import Agent, Crew, Task
from crewai.tools import tool
from openinference.instrumentation.crewai import CrewAIInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor
from telemetry import export_traces
from workspace import shell

export_traces()
CrewAIInstrumentor().instrument()
OpenAIInstrumentor().instrument()

agent = Agent(role="fix-tests", goal="Green tests", backstory="A programmer", llm="gpt-5-mini", tools=[tool(shell)])
task = Task(description=sys.argv[1], expected_output="One sentence", agent=agent)
print(Crew(agents=[agent], tasks=[task]).kickoff())
