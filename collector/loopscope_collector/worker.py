"""A job that is done over and over in the background."""

import logging
import threading
from collections.abc import Callable

from loopscope.errors import UnavailableError

_log = logging.getLogger("loopscope")
_AFTER_FAILURE_SECONDS = 2.0


class Worker:
    """Calls `step` for as long as it returns True, and again on `wake` or after `every` seconds. No error ends it."""

    def __init__(self, name: str, step: Callable[[], bool], every: float, rest: float = 0.0) -> None:
        """`rest` is the least time between one round of steps and the next, in which work can gather."""
        self._step, self._every, self._rest = step, every, rest
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Waits for the step under way."""
        self._stopping.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        complaint = None
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                more, complaint = self._step(), None
            except Exception as error:
                if str(error) != complaint:
                    _log.error("%s: %s", self._thread.name, error, exc_info=not isinstance(error, UnavailableError))
                more, complaint = True, str(error)
                self._stopping.wait(_AFTER_FAILURE_SECONDS)
            if not more and not self._stopping.wait(self._rest):
                self._woken.wait(self._every)
