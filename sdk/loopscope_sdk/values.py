"""Whatever the agent hands over, as a value that a span can carry. None means absent or unreadable."""

import math
from collections.abc import Awaitable, Iterable
from enum import Enum
from typing import Any

from loopscope.money import MAX_SPAN_USD
from loopscope_sdk.faults import warn_once

NAME_CHARS = 1_000
MOST_NAMES = 2_000


def text(value: object, limit: int = NAME_CHARS) -> str | None:
    if value is None:
        return None
    if type(value) is str and value.isascii():
        return value[:limit] or None
    if type(value) is not str:
        try:
            value = str(value.value if isinstance(value, Enum) else value)
        except Exception:
            value = f"<{type(value).__name__}>"
    return encodable(str.__str__(value)[:limit]) or None


def encodable(value: str) -> str:
    """Protobuf refuses lone surrogates, which file names and cut-off JSON bring."""
    return value if value.isascii() else value.encode(errors="backslashreplace").decode()


def texts(values: object) -> tuple[str, ...]:
    """One name or path, or any number of them."""
    if not isinstance(values, Iterable) or isinstance(values, str | bytes):
        values = (values,)
    try:
        return tuple(filter(None, map(text, values)))
    except Exception:
        warn_once("Loopscope ignored a %s of names that it could not read.", type(values).__name__)
        return ()


def number(value: Any, what: str) -> float | None:
    if value is None:
        return None
    try:
        if math.isfinite(found := float(value)):
            return found
    except Exception:
        pass
    warn_once("Loopscope ignored %s: it is not a finite number.", what)
    return None


def amount(value: object, what: str) -> float | None:
    """Dollars or minutes."""
    found = None if value is None else number(value, what)
    if found is None or 0 <= found <= MAX_SPAN_USD:
        return found
    warn_once("Loopscope ignored %s: it must be from 0 to %s.", what, f"{MAX_SPAN_USD:,}")
    return None


def flag(value: object, what: str) -> bool | None:
    """Text, a function and a coroutine are true to Python whatever they stand for, so they are not taken as true."""
    if value is None or value is True or value is False:
        return value
    try:
        if isinstance(value, str):
            return {"true": True, "false": False}[value.strip().lower()]
        if not callable(value) and not isinstance(value, Awaitable) and value == value:  # NaN is true too
            return bool(value)
    except Exception:
        pass
    warn_once("Loopscope ignored %s: it is a %s, and must be True or False.", what, type(value).__name__)
    return None


def failed(error: object) -> bool:
    """An exception, a message, or anything true, such as an exit status."""
    if isinstance(error, BaseException | str):
        return not isinstance(error, str) or error != ""
    return bool(flag(error, "`error`"))


def present(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None and value != ()}
