"""A tool's own arguments and result, out of what frameworks wrap them in.

The wrappers hold ids that are new on each call, which would hide a repeat. A mark left in place of hidden text is the
same on each call, which would fake one, so it counts as unknown.
"""

import re
from typing import Any

from loopscope.dialects.fields import structure

_HIDDEN = re.compile(r"[_\[<]*(redacted|scrubbed due to .{0,80}|not specified|not serializable|masked)[_\]>]*", re.I)
_LONGEST_MARK = 100
_CALL_IDS = ("tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "call_id")
_PRINTED_MESSAGE = re.compile(r"content=(.*) name='[^']*'(?: id='[^']*')? tool_call_id='[^']*'.{0,40}", re.S)


def arguments(sent: object) -> object:
    value = _opened(sent, ('"input_str"', '"kwargs"', '"tool_call"'))
    if not isinstance(value, dict):
        return value
    if "input_str" in value:  # all that LangChain gives its callbacks
        return value.get("inputs") or value["input_str"]
    if value.get("type") == "tool_call" and "args" in value:
        return value["args"]
    if isinstance(value.get("kwargs"), dict) and (len(value) == 1 or "args" in value):  # a decorated function's
        return [value["args"], value["kwargs"]] if value.get("args") else value["kwargs"]
    return value


def result(sent: object) -> tuple[object, bool]:
    """The result, and whether its wrapper says that the call failed."""
    value = _opened(sent, ('_id"', 'Id"', '"kwargs"', '"response"', '"raw_output"', '"isError"'))
    if isinstance(value, str) and (printed := _PRINTED_MESSAGE.fullmatch(value)):
        return printed[1], value.endswith("status='error'")
    if isinstance(value, dict) and value.keys() == {"output", "kwargs"}:
        value = value["output"]
    if not isinstance(value, dict):
        return value, False
    for message in (value, value.get("kwargs"), value.get("data")):
        if isinstance(message, dict) and "content" in message and any(name in message for name in _CALL_IDS):
            return message["content"], says_failed(message)
    if {"id", "name", "response"} <= value.keys():  # Gemini's FunctionResponse
        return value["response"], False
    if "raw_output" in value and "tool_name" in value:
        return value["raw_output"], says_failed(value)
    return value, value.get("isError") is True  # a result of the Model Context Protocol


def says_failed(message: dict[str, Any]) -> bool:
    return message.get("status") == "error" or message.get("is_error") is True


def _opened(sent: object, signs: tuple[str, ...]) -> Any:
    """Text is parsed only where it shows a sign of a wrapper, since most has none."""
    if not isinstance(sent, str):
        return sent
    if len(sent) <= _LONGEST_MARK and _HIDDEN.fullmatch(sent):
        return None
    if sent.startswith('"'):  # text that was encoded as JSON
        quoted = structure(f"[{sent}]")
        return quoted[0] if isinstance(quoted, list) and len(quoted) == 1 else sent
    return structure(sent) if sent.startswith("{") and any(sign in sent for sign in signs) else sent
