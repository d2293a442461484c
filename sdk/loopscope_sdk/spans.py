"""The SDK's own spans. They pass through no tracer provider, so no sampler or span limit can cut them."""

import os
import random
from functools import cache
from time import time_ns
from typing import Any

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, Span
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from loopscope import __version__

SCOPE = InstrumentationScope("loopscope", __version__)
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)
_UNSET = Status(StatusCode.UNSET)

_random = random.Random()
_last_ns = 0
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


class Ids(IdGenerator):
    """OpenTelemetry's own ids come from `random`, so an agent that seeds it would repeat them, and lose spans."""

    def generate_span_id(self) -> int:
        return _random.getrandbits(64) or 1

    def generate_trace_id(self) -> int:
        return _random.getrandbits(128) or 1


IDS = Ids()


class OpenSpan(Span):
    """A run, an iteration or a timed check: the current span while it lasts."""


@cache
def resource() -> Resource:
    return Resource.create()


def now() -> int:
    """Later than the last answer by a microsecond at least, since the order of spans is read from their times."""
    global _last_ns
    time = time_ns()
    # A clock that was set back by more than a minute is believed.
    _last_ns = time = _last_ns + 1_000 if -1_000 < _last_ns - time < 60 * 10**9 else time
    return time


def open_span(name: str, parent: SpanContext | None) -> OpenSpan:
    span = OpenSpan(name, _child_of(parent), parent, resource=resource(), instrumentation_scope=SCOPE)
    span.start(now())
    return span


def ended(span: OpenSpan, attributes: dict[str, Any], failure: Status | None, end_ns: int) -> ReadableSpan:
    """Ends it, and gives it with these attributes. Of those that other code set on it, only Loopscope's stay."""
    if span.attributes:
        attributes = {
            name: value for name, value in span.attributes.items() if name.startswith("loopscope.")
        } | attributes
    if span.is_recording():
        span.end(end_ns)
    return ReadableSpan(
        span.name,
        span.context,
        span.parent,
        span.resource,
        attributes,
        status=failure or _UNSET,
        start_time=span.start_time,
        end_time=end_ns,
        instrumentation_scope=SCOPE,
    )


def whole_span(
    name: str, parent: SpanContext, attributes: dict[str, Any], failure: Status | None, start_ns: int | None
) -> ReadableSpan:
    """Something that is over when the SDK hears of it. With no known start it has no length."""
    end_ns = now()
    return ReadableSpan(
        name,
        _child_of(parent),
        parent,
        resource(),
        attributes,
        status=failure or _UNSET,
        start_time=start_ns or end_ns,
        end_time=end_ns,
        instrumentation_scope=SCOPE,
    )


def _child_of(parent: SpanContext | None) -> SpanContext:
    trace_id = parent.trace_id if parent else IDS.generate_trace_id()
    return SpanContext(trace_id, IDS.generate_span_id(), False, _SAMPLED)
