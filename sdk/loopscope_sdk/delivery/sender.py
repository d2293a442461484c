"""Two threads: one packs spans into the backlog, and one posts it, so a collector that hangs holds up only that one."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable

from opentelemetry.sdk.trace import ReadableSpan

from loopscope_sdk.delivery import otlp
from loopscope_sdk.delivery.backlog import Backlog
from loopscope_sdk.delivery.destination import Destination
from loopscope_sdk.delivery.posting import post
from loopscope_sdk.delivery.spool import Spool
from loopscope_sdk.faults import guarded, log

PACK_SECONDS = 0.25
_PACK_SPANS = 512
_MOST_UNPACKED = 2_048  # what is left at exit must be packed within a fraction of its two seconds
_SPOOL_POLL_SECONDS = 30.0  # other processes leave files there too
_LONGEST_PAUSE = 10.0
_HANGING_SECONDS = 1.0
_QUIET_SECONDS = 600.0  # between warnings, for a collector that comes and goes


class Sender:
    def __init__(self, destination: Destination, spool: Spool | None, tick: Callable[[], object]) -> None:
        self.destination = destination
        self._tick = tick
        self._spans: deque[ReadableSpan] = deque()
        self._backlog = Backlog(spool)
        self._packing = threading.RLock()
        self._closed = threading.Event()
        self._changed = threading.Condition()  # guards all that follows
        self._asked = 1  # calls for the backlog to be emptied; the first is for what earlier processes left
        self._answered = 0  # the last of them after which it was seen empty
        self._failures = 0  # in a row
        self._retry_at = 0.0
        self._not_before = 0.0  # the collector's Retry-After, which even a flush respects
        self._posting_since: float | None = None
        self._warned_at: float | None = None
        self._reported_losses = 0
        for work in (self._keep_packing, self._keep_posting):
            threading.Thread(target=work, name="loopscope", daemon=True).start()

    def add(self, span: ReadableSpan) -> None:
        self._spans.append(span)
        if len(self._spans) > _MOST_UNPACKED:
            self._pack()

    def flush(self, timeout: float, patient: bool = True) -> bool:
        """Whether all was delivered; what was not is in the spool. If not `patient`, known trouble ends the wait."""
        deadline = time.monotonic() + timeout
        self._pack()
        with self._changed:
            ticket, failures = self._ask(), self._failures
            hanging = time.monotonic() - (self._posting_since or deadline) > _HANGING_SECONDS
            while self._answered < ticket and (left := deadline - time.monotonic()) > 0:
                if not patient and not self._not_before and (hanging or self._failures > failures):
                    break
                if not patient and self._not_before > deadline:
                    break
                self._retry_at = min(
                    self._retry_at, time.monotonic() + (PACK_SECONDS if self._failures > failures else 0)
                )
                self._changed.notify_all()
                self._changed.wait(left)
            delivered = self._answered >= ticket
            losses, self._reported_losses = self._backlog.losses - self._reported_losses, self._backlog.losses
        if not delivered:
            self._backlog.save()
        return delivered and not losses

    def close(self, timeout: float) -> None:
        self.flush(timeout, patient=False)
        with self._changed:
            self._closed.set()
            self._changed.notify_all()
            if self._answered < self._asked and self._posting_since is not None:
                self._warn("no answer in time")

    def _ask(self) -> int:
        self._asked += 1
        self._changed.notify_all()
        return self._asked

    def _pack(self) -> None:
        with self._packing:
            left = len(self._spans)
            if not left:
                return
            while left > 0 and self._spans:
                spans = [self._spans.popleft() for _ in range(min(len(self._spans), _PACK_SPANS))]
                left -= len(spans)
                if body := otlp.encode(spans):
                    self._backlog.add(body)
        with self._changed:
            self._ask()

    def _keep_packing(self) -> None:
        if self._backlog.spool:
            self._backlog.spool.expire()
        while not self._closed.wait(PACK_SECONDS):
            guarded(self._tick)()
            guarded(self._pack)()

    def _keep_posting(self) -> None:
        while ticket := self._next_ticket():
            if not guarded(self._post_next)(ticket):
                self._closed.wait(PACK_SECONDS)

    def _next_ticket(self) -> int:
        """Waits until there may be something to send and it is time to try. 0 once closed."""
        with self._changed:
            while not self._closed.is_set():
                pause = max(self._retry_at, self._not_before) - time.monotonic()
                if pause > 0:
                    self._changed.wait(pause)
                elif self._answered < self._asked or not self._changed.wait(_SPOOL_POLL_SECONDS):
                    return self._asked
            return 0

    def _post_next(self, ticket: int) -> bool:
        batch = self._backlog.take()
        if batch is None:
            with self._changed:
                self._answered = ticket
                self._changed.notify_all()
            return True
        self._posting_since = time.monotonic()
        outcome = post(self.destination, batch.body)
        if outcome.trouble:
            self._backlog.give_back(batch)
        else:
            self._backlog.settle(batch)
        with self._changed:
            self._posting_since = None
            self._backlog.losses += outcome.lost
            self._failures = self._failures + 1 if outcome.trouble else 0
            self._not_before = outcome.retry_after and time.monotonic() + outcome.retry_after
            if outcome.trouble:
                pause = min(PACK_SECONDS * 2 ** min(self._failures, 10), _LONGEST_PAUSE)
                self._retry_at = time.monotonic() + pause * random.SystemRandom().uniform(0.5, 1)
                if not outcome.retry_after or self._failures > 3:
                    self._warn(outcome.trouble)
            self._ask()
        return True

    def _warn(self, trouble: str) -> None:
        if self._warned_at is not None and time.monotonic() - self._warned_at < _QUIET_SECONDS:
            return
        self._warned_at = time.monotonic()
        spool = self._backlog.spool
        kept = f"in {spool.folder}" if spool and self._backlog.is_saved() else "in memory while this process lives"
        log.warning(
            "Loopscope cannot deliver to %s (%s). The agent goes on, and its spans wait %s.",
            self.destination.url,
            trouble,
            kept,
        )
