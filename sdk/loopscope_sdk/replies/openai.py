"""OpenAI's chat completions, responses and embeddings, and the servers that imitate them."""

from loopscope_sdk.replies.reply import Reply, field, given, total

_WHOLE = ("chat.completion", "text_completion", "response", "response.compaction")
_RESPONSE_ENDS = ("response.completed", "response.incomplete", "response.failed")


def read(value: object) -> Reply | None:
    kind = field(value, "object")
    if kind is None:
        return _read_event(value)
    usage = field(value, "usage")
    if kind not in _WHOLE and kind != "chat.completion.chunk" and not (kind == "list" and usage):
        return None
    reply = Reply(
        "openai",
        field(value, "model"),
        field(value, "id"),
        counts(usage),
        field(value, "service_tier"),
        field(usage, "cost"),  # OpenRouter and other gateways state what they charged
        field(value, "status") == "failed" or None,
        embedding=kind == "list",
    )
    if kind == "chat.completion.chunk":
        writing = any(not field(choice, "finish_reason") for choice in field(value, "choices") or ())
        reply.part = "last" if reply.counts and not writing else "piece"
    return reply


def _read_event(value: object) -> Reply | None:
    kind = field(value, "type")
    if kind == "chunk":  # from `chat.completions.stream`
        return read(field(value, "chunk"))
    if not isinstance(kind, str) or not kind.startswith("response."):
        return None
    response = field(value, "response")
    reply = (response and read(response)) or Reply("openai")
    reply.part = "last" if kind in _RESPONSE_ENDS else "piece"
    return reply


def counts(usage: object) -> dict[str, object]:
    inputs, outputs = "prompt_tokens", "completion_tokens"
    if field(usage, inputs) is None:
        inputs, outputs = "input_tokens", "output_tokens"
    details = field(usage, f"{inputs}_details")
    found = given(
        input_tokens=field(usage, inputs),
        output_tokens=field(usage, outputs),
        cache_read_tokens=field(details, "cached_tokens"),
        cache_write_tokens=field(details, "cache_write_tokens"),
        reasoning_tokens=field(field(usage, f"{outputs}_details"), "reasoning_tokens"),
    )
    # Some imitators leave reasoning out of the output, which shows in their total.
    if reasoning := found.get("reasoning_tokens"):
        with_reasoning = total(found.get("output_tokens"), reasoning)
        if total(found.get("input_tokens"), with_reasoning) == field(usage, "total_tokens"):
            found["output_tokens"] = with_reasoning
    return found
