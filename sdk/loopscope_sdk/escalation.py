"""Calling the user's `on_escalate`, whose failure is logged like the SDK's own."""

from collections.abc import Awaitable, Callable
from typing import Any

from loopscope_sdk.faults import log

Callback = Callable[[Any, str], object]
_FAILED = "The on_escalate callback raised."


def call_back(callback: Callback | None, run: object, reason: str | None) -> None:
    if isinstance(_start(callback, run, reason), Awaitable):
        log.warning("An async on_escalate callback needs `async with` on its run. It was not run.")


async def call_back_async(callback: Callback | None, run: object, reason: str | None) -> None:
    if isinstance(pending := _start(callback, run, reason), Awaitable):
        try:
            await pending
        except Exception:
            log.exception(_FAILED)


def _start(callback: Callback | None, run: object, reason: str | None) -> object:
    try:
        return callback(run, reason) if callback and reason is not None else None
    except Exception:
        log.exception(_FAILED)
        return None
