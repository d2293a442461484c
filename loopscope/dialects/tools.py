"""The reading of a tool call, from wherever a dialect keeps its arguments and result."""

from loopscope.dialects.reading import Reading
from loopscope.digest import Digest, Part, digest, read_digest
from loopscope.spans import Attributes


def tool_reading(attributes: Attributes, name: str, call_id: str | None, args: object, result: object) -> Reading:
    return Reading(
        "tool",
        name=name,
        response_id=call_id,
        args=_digest(attributes, "args", args),
        result=_digest(attributes, "result", result),
    )


def _digest(attributes: Attributes, part: Part, value: object) -> Digest | None:
    return read_digest(attributes, part) or (None if value is None else digest(value, part))
