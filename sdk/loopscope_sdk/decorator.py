"""A run around each call of a function, a coroutine function or a generator function."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from opentelemetry import context as otel_context

from loopscope_sdk.blocks import Block
from loopscope_sdk.faults import guarded

F = TypeVar("F", bound=Callable[..., Any])
_PER_CALL = ("id", "task", "intent", "tags")


def decorate(function: F, make_run: Callable[..., Block], given: dict[str, Any]) -> F:
    def new_run(*args: object, **kwargs: object) -> Block:
        found = {name: guarded(given[name])(*args, **kwargs) for name in _PER_CALL if callable(given[name])}
        return make_run(**given | found)

    def plain(*args: object, **kwargs: object) -> Any:
        with new_run(*args, **kwargs):
            return function(*args, **kwargs)

    async def coroutine(*args: object, **kwargs: object) -> Any:
        async with new_run(*args, **kwargs):
            return await function(*args, **kwargs)

    def generator(*args: object, **kwargs: object) -> Generator[Any, Any, Any]:
        steps, caller = function(*args, **kwargs), _Caller()
        resume, sent = steps.send, None
        with caller, new_run(*args, **kwargs):
            while True:
                try:
                    item = resume(sent)
                except StopIteration as stop:
                    return stop.value
                try:
                    with caller.resumed():
                        resume, sent = steps.send, (yield item)
                except BaseException as error:
                    resume, sent = steps.throw, error

    async def async_generator(*args: object, **kwargs: object) -> AsyncGenerator[Any, Any]:
        steps, caller = function(*args, **kwargs), _Caller()
        resume, sent = steps.asend, None
        with caller:
            async with new_run(*args, **kwargs):
                while True:
                    try:
                        item = await resume(sent)
                    except StopAsyncIteration:
                        return
                    try:
                        with caller.resumed():
                            resume, sent = steps.asend, (yield item)
                    except BaseException as error:
                        resume, sent = steps.athrow, error

    kinds = (
        (inspect.isasyncgenfunction, async_generator),
        (inspect.isgeneratorfunction, generator),
        (inspect.iscoroutinefunction, coroutine),
    )
    wrapper = next((wrapper for is_kind, wrapper in kinds if is_kind(function)), plain)
    return cast("F", functools.wraps(function)(wrapper))


class _Caller:
    """Keeps a generator's run out of its caller's context, which may be another one at each step."""

    def __enter__(self) -> None:
        self._context = otel_context.get_current()

    def __exit__(self, *raised: object) -> None:
        otel_context.attach(self._context)

    @contextmanager
    def resumed(self) -> Iterator[None]:
        inside = otel_context.get_current()
        otel_context.attach(self._context)
        try:
            yield
        finally:
            self._context = otel_context.get_current()
            otel_context.attach(inside)
