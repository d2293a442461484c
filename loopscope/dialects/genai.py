"""OpenTelemetry's GenAI semantic conventions, under their present names and their older ones."""

from loopscope.conventions import CACHE_WRITE_1H_TOKENS, SERVICE_TIER
from loopscope.dialects.fields import dollars, first, identifier, text
from loopscope.dialects.reading import Kind, Reading
from loopscope.dialects.tools import tool_reading
from loopscope.spans import Attributes, Span
from loopscope.usage import Usage, usage_of

_KINDS: dict[str, Kind] = {
    "chat": "model",
    "text_completion": "model",
    "generate_content": "model",
    "embeddings": "embedding",
    "execute_tool": "tool",
    "invoke_agent": "agent",
    "invoke_workflow": "agent",
}
_NOT_CALLS = frozenset({"create_agent", "retrieval"})

PROVIDER = ("gen_ai.provider.name", "gen_ai.system")
MODEL = ("gen_ai.response.model", "gen_ai.request.model")
INPUT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
OUTPUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
CACHE_READ = ("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens")
CACHE_WRITE = (
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
)
REASONING = ("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens")
TIER = (SERVICE_TIER, "openai.response.service_tier", "gen_ai.openai.response.service_tier")


def read(span: Span) -> Reading | None:
    attributes = span.attributes
    operation = attributes.get("gen_ai.operation.name")
    if type(operation) is not str:
        operation = ""
    kind = _KINDS.get(operation)
    if kind == "tool":
        return tool_reading(
            attributes,
            text(attributes, ("gen_ai.tool.name",)) or span.name.removeprefix("execute_tool "),
            identifier(attributes.get("gen_ai.tool.call.id")),
            attributes.get("gen_ai.tool.call.arguments"),
            attributes.get("gen_ai.tool.call.result"),
        )
    if kind is None and (operation in _NOT_CALLS or first(attributes, INPUT + OUTPUT) is None):
        return None
    return Reading(
        kind or "model",
        text(attributes, ("gen_ai.agent.name", "gen_ai.workflow.name")) if kind == "agent" else None,
        text(attributes, PROVIDER),
        text(attributes, MODEL),
        usage(attributes),
        tier=text(attributes, TIER),
        response_id=identifier(attributes.get("gen_ai.response.id")),
        conversation=identifier(attributes.get("gen_ai.conversation.id")),
        stated_usd=dollars(attributes.get("gen_ai.usage.cost")),
    )


def usage(attributes: Attributes) -> Usage | None:
    return usage_of(
        first(attributes, INPUT),
        first(attributes, OUTPUT),
        first(attributes, CACHE_READ),
        first(attributes, CACHE_WRITE),
        attributes.get(CACHE_WRITE_1H_TOKENS),
        first(attributes, REASONING),
    )
