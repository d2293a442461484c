"""Heavy answers, kept for as long as the data that they came from is unchanged."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

T = TypeVar("T")


@dataclass
class _Entry:
    working: threading.Lock = field(default_factory=threading.Lock)
    answer: tuple[Hashable, Any] | None = None
    made_at: float = 0
    took: float = 0


class Memo:
    """One answer for each question. Viewers who ask at once share one computation."""

    def __init__(self, size: int = 256) -> None:
        self._size = size
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, question: Hashable, data: Hashable, compute: Callable[[], T], patience: float = 0) -> T:
        """`data` stands for all that the answer depends on.

        With `patience`, an answer outlives its data by that many times as long as it took to make.
        """
        with self._lock:
            entry = self._entries.setdefault(question, _Entry())
            self._entries.move_to_end(question)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        with entry.working:
            now = time.monotonic()
            if entry.answer is None or (entry.answer[0] != data and now >= entry.made_at + patience * entry.took):
                entry.answer = (data, compute())
                entry.made_at, entry.took = now, time.monotonic() - now
            return cast(T, entry.answer[1])

    def last(self, question: Hashable) -> object:
        """Whatever the data is now; None if there is no answer yet."""
        entry = self._entries.get(question)
        return entry.answer[1] if entry and entry.answer else None
