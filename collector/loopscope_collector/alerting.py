"""The background work of alerts."""

from collections.abc import Iterator
from contextlib import contextmanager

from loopscope.config import Config
from loopscope.derivation import Derivation
from loopscope.store import Store
from loopscope_collector.metrics import Metrics


@contextmanager
def alerting(store: Store, config: Config, derivation: Derivation, metrics: Metrics, url: str) -> Iterator[None]:
    """Evaluates the rules and delivers the outbox for as long as the block runs. `url` is the dashboard's."""
    yield
