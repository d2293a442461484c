"""A loop over the OpenAI client, with no framework. The examples that import it differ in how they trace it."""

import json
from collections.abc import Callable

from openai import OpenAI
from opentelemetry import trace
from workspace import shell

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
TOOLS = [{"type": "function", "function": {"name": "shell", "parameters": SCHEMA}}]


def solve(task: str, complete: Callable | None = None) -> str:
    complete = complete or OpenAI().chat.completions.create
    messages = [{"role": "user", "content": task}]
    with trace.get_tracer("agent").start_as_current_span("fix-tests"):
        while True:
            reply = complete(model="gpt-5-mini", messages=messages, tools=TOOLS)
            message = reply.choices[0].message
            if not message.tool_calls:
                return message.content
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls:
                output = shell(**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": output})
