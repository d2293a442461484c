"""What a page is made from, and what it gives back."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from functools import cached_property
from typing import TypeVar, cast

from loopscope.config import Config
from loopscope.report import Reports
from loopscope.selection import Selection
from loopscope.store import Store, alerts, browse
from loopscope_dashboard import words
from loopscope_dashboard.address import Address
from loopscope_dashboard.memo import Memo
from loopscope_dashboard.parts.cards import Node

T = TypeVar("T")

_REPLAY_PATIENCE = 10  # so each takes a tenth of a core at most
_QUICK_TO_REPLAY = 2_000  # runs in the database


@dataclass(frozen=True)
class Page:
    title: str
    body: Sequence[Node]
    filters: Node = None
    trail: Sequence[tuple[str, Address]] = ()
    marks: Sequence[Node] = ()  # beside the title
    live: bool = True  # whether it is made again when the data changes


@dataclass(frozen=True)
class View:
    """One viewer's request for one page."""

    store: Store
    config: Config
    reports: Reports
    memo: Memo
    stamp: str
    address: Address
    zone: tzinfo
    origin: str  # the server's address, as the viewer's browser knows it
    hurried: bool = False  # the viewer is waiting, and will ask again for what is left out
    left_out: list[Hashable] = field(default_factory=list)

    @cached_property
    def selection(self) -> Selection:
        get = self.address.get
        return Selection.parse(get("loop"), get("since"), get("until"), get("version"), self.address.all("tag"))

    def unfiltered(self) -> "View":
        """Of all the loop's runs."""
        return replace(self, address=Address(self.address.path).but(loop=self.selection.loop))

    def moment(self, when: datetime | None) -> str:
        return words.moment(when, self.zone)

    def loops(self) -> list[browse.LoopActivity]:
        return self.until_any_change("loops", lambda: browse.loops(self.store))

    @cached_property
    def open_alerts(self) -> list[alerts.Key]:
        with self.store.reading() as session:
            return list(alerts.open_ids(session))

    def until_any_change(self, question: Hashable, compute: Callable[[], T]) -> T:
        return self.memo.get(question, self.stamp, compute)

    def of_selected_runs(self, question: Hashable, compute: Callable[[Selection], T]) -> T:
        """For heavy work. Other loops' spans, and the turns of live runs, leave the answer standing."""
        return self.memo.get((question, self.filters), self._fingerprint, lambda: compute(self.selection))

    def replayed(self, question: Hashable, compute: Callable[[Selection], T]) -> T | None:
        """For the heaviest work, whose answer hardly moves with one more run.

        On a large database a hurried viewer gets the last answer, or None, and the rest of the page does not wait.
        """
        key = (question, self.filters)
        if sum(loop.runs for loop in self.loops()) <= _QUICK_TO_REPLAY:
            return self.of_selected_runs(question, compute)
        if self.hurried:
            self.left_out.append(question)
            return cast("T | None", self.memo.last(key))
        return self.memo.get(key, self._fingerprint, lambda: compute(self.selection), _REPLAY_PATIENCE)

    @cached_property
    def _fingerprint(self) -> int:
        return self.until_any_change(self.filters, lambda: browse.fingerprint(self.store, self.selection))

    @property
    def filters(self) -> str:
        """As written, since the last seven days are the same question a moment later."""
        return str(self.address.to(""))
