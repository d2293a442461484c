"""The only code that knows DuckDB."""

from loopscope.store.database import DatabaseInUseError, Store
from loopscope.store.session import Session

__all__ = ["DatabaseInUseError", "Session", "Store"]
