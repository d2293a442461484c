"""Ctrl-C, SIGTERM and a closed terminal as a flag, so that a run ends in order wherever the signal finds it."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Interruption:
    def __init__(self) -> None:
        self.signals = 0

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Under `nohup` a hang-up stays ignored."""
        numbers = [signal.SIGINT, signal.SIGTERM]
        numbers += [number for number in (signal.SIGHUP, signal.SIGQUIT) if signal.getsignal(number) != signal.SIG_IGN]
        before = {number: signal.signal(number, self._count) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.signals and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.1))

    def _count(self, *_: object) -> None:
        self.signals += 1
