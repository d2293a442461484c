"""The models that were seen, and a price table that the user downloaded."""

from importlib.metadata import version
from typing import Any

from loopscope.store import settings
from loopscope.store.database import Store


def models_seen(store: Store) -> list[dict[str, Any]]:
    return list(store.read("prices.models").to_pylist())


def keep_table(store: Store, table: str) -> None:
    """In the database, so that a rebuild and a backup have it too."""
    with store.writing() as session:
        settings.put(session, "price_table", table)
        settings.put(session, "price_table_over", version("genai-prices"))


def stored_table(store: Store) -> str | None:
    """None too once genai-prices has been upgraded, since its own table may then be the newer one."""
    with store.reading() as session:
        current = settings.get(session, "price_table_over") == version("genai-prices")
        return settings.get(session, "price_table") if current else None
