"""A LlamaIndex agent, traced by OpenInference."""

import asyncio
import sys

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor
from telemetry import export_traces
from workspace import shell

export_traces()
LlamaIndexInstrumentor().instrument()


async def main() -> None:
    llm = OpenAI("gpt-5-mini", additional_kwargs={"stream_options": {"include_usage": True}})
    print(await FunctionAgent(name="fix-tests", llm=llm, tools=[shell]).run(sys.argv[1]))


asyncio.run(main())
