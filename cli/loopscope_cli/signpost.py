"""The file beside a database that says which server holds it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Signpost:
    url: str
    key: str  # opens that server for as long as it runs, so only the file's owner may read it


def _path(db: Path) -> Path:
    return Path(f"{db.resolve()}.server")


def read_signpost(db: Path) -> Signpost | None:
    """A server that was killed leaves its signpost behind, so trust it only while the database is locked."""
    try:
        return Signpost(**json.loads(_path(db).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def remove_signpost(db: Path) -> None:
    with suppress(OSError):
        _path(db).unlink()


@contextmanager
def posted(db: Path, signpost: Signpost) -> Iterator[None]:
    remove_signpost(db)
    with open(_path(db), "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        json.dump(asdict(signpost), file)
    try:
        yield
    finally:
        remove_signpost(db)
