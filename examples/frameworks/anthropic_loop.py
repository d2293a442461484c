"""A loop over the Anthropic client, with prompt caching and streaming. The examples that import it trace it."""

from anthropic import Anthropic
from opentelemetry import trace
from workspace import shell

SYSTEM = [{"type": "text", "text": "You fix failing tests.", "cache_control": {"type": "ephemeral", "ttl": "1h"}}]
TOOLS = [{"name": "shell", "input_schema": {"type": "object", "properties": {"command": {"type": "string"}}}}]


def solve(task: str) -> str:
    client, messages = Anthropic(), [{"role": "user", "content": task}]
    with trace.get_tracer("agent").start_as_current_span("fix-tests"):
        while True:
            with client.messages.stream(
                model="claude-sonnet-4-5", max_tokens=1024, system=SYSTEM, tools=TOOLS, messages=messages
            ) as stream:
                for _ in stream:
                    pass
                reply = stream.get_final_message()
            if reply.stop_reason != "tool_use":
                return reply.content[0].text
            results = [
                {"type": "tool_result", "tool_use_id": block.id, "content": shell(**block.input)}
                for block in reply.content
                if block.type == "tool_use"
            ]
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
