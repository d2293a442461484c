"""OTLP's key-value lists as JSON values."""

import math
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from loopscope.limits import MAX_ATTRIBUTES, MAX_NESTING
from loopscope_collector.otlp.decoded import BadRecordError


def flatten(pairs: Sequence[KeyValue], depth: int = 0) -> dict[str, Any]:
    """Raises BadRecordError past a limit."""
    if len(pairs) > MAX_ATTRIBUTES:
        raise BadRecordError(f"it has over {MAX_ATTRIBUTES:,} attributes")
    # Asking a value for its kind costs more than trying the two commonest.
    return {pair.key: (value := pair.value).string_value or value.int_value or plain(value, depth) for pair in pairs}


def plain(value: AnyValue, depth: int = 0) -> Any:
    kind = value.WhichOneof("value")
    if kind == "double_value":
        # JSON has no NaN, and null would read as a count that was never sent.
        return value.double_value if math.isfinite(value.double_value) else str(value.double_value)
    if kind == "bytes_value":
        return b64encode(value.bytes_value).decode()
    if kind not in ("array_value", "kvlist_value"):
        return kind and getattr(value, kind)
    if depth >= MAX_NESTING:
        raise BadRecordError(f"an attribute is nested over {MAX_NESTING} deep")
    if kind == "array_value":
        return [plain(item, depth + 1) for item in value.array_value.values]
    return flatten(value.kvlist_value.values, depth + 1)
