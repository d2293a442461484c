"""The parts that work on one open database."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated

from fastapi import Depends, Request

from loopscope.config import Config
from loopscope.derivation import Derivation
from loopscope.store import Store, settings
from loopscope_collector.alerting import alerting
from loopscope_collector.ingest import Ingest
from loopscope_collector.metrics import Metrics
from loopscope_collector.worker import Worker


class Collector:
    def __init__(self, store: Store, config: Config) -> None:
        self.store, self.config = store, config
        with store.writing() as session:
            settings.remember_config(session, config)
        self.metrics = Metrics()
        self.derivation = Derivation(store, config)
        self._deriving = Worker("derivation", self.derivation.work, every=5, rest=0.1)
        self.ingest = Ingest(store, self.metrics, on_commit=self._deriving.wake)
        self.importing = threading.Lock()  # one import at a time, so that two cannot both take an id

    @contextmanager
    def running(self, url: str) -> Iterator[None]:
        """The background work of a server. A command that opens the file itself does without it."""
        with ExitStack() as stack:
            self._deriving.start()
            stack.callback(self._deriving.stop)
            stack.enter_context(alerting(self.store, self.config, self.derivation, self.metrics, url))
            yield


async def _collector(request: Request) -> Collector:
    collector: Collector = request.app.state.collector
    return collector


CollectorDep = Annotated[Collector, Depends(_collector)]
