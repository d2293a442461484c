"""Derivation in the background, beside ingest."""

from loopscope.derivation import Derivation
from loopscope.store import Store, spans
from loopscope_collector.ingest import Ingest

_FLOOD_BYTES = 4 * 2**20
_GIVING_WAY_SECONDS = 10


def derive_step(store: Store, derivation: Derivation, ingest: Ingest) -> bool:
    """When spans come faster than they can be derived, the views lag whatever is done. Then the senders go first."""
    _ = derivation.prices.table  # loaded at the start, so that the first run does not wait a second for it
    before = _backlog(store, derivation)
    worked = derivation.work()
    if worked and _backlog(store, derivation) > max(before, _FLOOD_BYTES):
        ingest.wait_for_a_lull(_GIVING_WAY_SECONDS)
    return worked


def _backlog(store: Store, derivation: Derivation) -> int:
    with store.reading() as session:
        return spans.bytes_after(session, derivation.watermark)
