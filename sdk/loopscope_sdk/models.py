"""From the replies that the agent reports to model spans."""

from typing import Any

from loopscope import conventions as names
from loopscope_sdk import session
from loopscope_sdk.faults import guarded
from loopscope_sdk.replies import Reply, read_reply
from loopscope_sdk.replies.reply import field
from loopscope_sdk.scope import Scope
from loopscope_sdk.spans import now
from loopscope_sdk.values import amount, text
from loopscope_sdk.work import Call

_PARTS = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    names.CACHE_WRITE_1H_TOKENS,
    "gen_ai.usage.reasoning.output_tokens",
)


def report(scope: Scope, reply: Reply, start_ns: int | None = None, printed: bool = False) -> None:
    call = Call(
        text(reply.provider),
        text(reply.model),
        reply.usage(),
        start_ns or now(),
        text(reply.tier),
        text(reply.id),
        amount(reply.usd, "a model call's cost"),
        bool(reply.error),
        printed,
        reply.embedding,
        check=scope.check,
    )
    operation = "embeddings" if call.embedding else "chat"
    attributes: dict[str, Any] = {"gen_ai.operation.name": operation}
    for name, value in (
        ("gen_ai.provider.name", call.provider),
        ("gen_ai.response.model", call.model),
        ("gen_ai.response.id", call.response_id),
        (names.SERVICE_TIER, call.tier),
        (names.COST_USD, call.stated_usd),
        (names.PRINTED, printed or None),
    ):
        if value is not None:
            attributes[name] = value
    if call.usage:
        attributes["gen_ai.usage.input_tokens"], attributes["gen_ai.usage.output_tokens"], *parts = call.usage
        attributes.update((name, count) for name, count in zip(_PARTS, parts, strict=True) if count)
    failure = session.current.privacy.failure(reply.error) if call.error else None
    scope.send(f"{operation} {call.model}" if call.model else operation, attributes, failure, start_ns)
    with scope.journal.lock:
        scope.journal.progress.model(call, scope.work)


class StreamedCall:
    """A reply that comes in pieces. It is reported once its counts are complete, or else when its turn ends."""

    def __init__(self, scope: Scope, stated: Reply) -> None:
        self.reply = Reply()
        self.reported = False
        self.source: object = None  # a stream that may have been read without us
        self._scope = scope
        self._stated = stated
        self._start_ns = now()
        self._unreported = True

    def add(self, piece: Reply) -> None:
        self.reply.update(piece)
        self._unreported = self._unreported or bool(piece.counts)
        # It may be reported again with later counts, which only an id keeps from being a second call.
        if piece.part != "piece" and piece.counts and self.reply.id:
            self.close()

    @guarded
    def see(self, piece: object) -> None:
        if found := read_reply(piece):
            self.add(found)

    @guarded
    def close(self, error: BaseException | None = None) -> None:
        if not self._unreported:
            return
        self._unreported, self.reported = False, True
        if self.reply.usage() is None and (snapshot := _snapshot(self.source)):
            self.reply.update(snapshot)
        self.reply.update(self._stated)
        # An error with no usage means a refusal, which is free. A stream that had begun was billed.
        if error and not (self.reply.id or self.reply.model):
            self.reply.error = error
        report(self._scope, self.reply, self._start_ns)


def _snapshot(stream: object) -> Reply | None:
    """What the stream helpers of OpenAI's and Anthropic's clients have gathered, without reading on."""
    if message := field(stream, "current_message_snapshot"):
        reply = read_reply(message)
        if reply and not field(message, "stop_reason"):
            reply.counts.clear()
        return reply
    completion = field(stream, "current_completion_snapshot")
    return completion and read_reply(completion)
