"""Request bodies that wait on disk for their collector, shared by all of the user's processes.

A file appears whole, by a rename, and is removed only once it is delivered. Two processes may both send it, and the
collector counts it once.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

MOST_BYTES = 128 * 2**20
KEPT_SECONDS = 14 * 86_400
_BLOCK_BYTES = 4_096  # the least that a file takes
_SUFFIX = ".otlp"


class Spool:
    def __init__(self, folder: Path, most_bytes: int = MOST_BYTES) -> None:
        self.folder = folder
        self._most_bytes = most_bytes

    def write(self, body: bytes) -> Path | None:
        """None when the spool is full, or the disk cannot be written."""
        path = self.folder / f"{time.time_ns():020}-{os.urandom(6).hex()}-{len(body)}{_SUFFIX}"
        draft = path.with_suffix(".draft")
        try:
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
            if not self._is_private() or sum(map(_size, self._names())) + len(body) > self._most_bytes:
                return None
            draft.touch(mode=0o600, exist_ok=False)
            draft.write_bytes(body)
            return draft.rename(path)
        except OSError:
            remove(draft)
            return None

    def waiting(self) -> list[Path]:
        """Oldest first."""
        try:
            return [self.folder / name for name in sorted(self._names())] if self._is_private() else []
        except OSError:
            return []

    def expire(self) -> None:
        """Removes old files of every destination: one that is never used again would keep them for ever."""
        with suppress(OSError):
            for path in self.folder.parent.glob(f"{'[0-9a-f]' * len(self.folder.name)}/{'[0-9]' * 20}-*"):
                if time.time() - int(path.name[:20]) / 1e9 > KEPT_SECONDS:
                    remove(path)
                    with suppress(OSError):
                        path.parent.rmdir()

    def _names(self) -> list[str]:
        with os.scandir(self.folder) as entries:
            return [entry.name for entry in entries if entry.name.endswith(_SUFFIX)]

    def _is_private(self) -> bool:
        """Another user's folder could read our spans, or have theirs sent with our token."""
        if os.name != "posix":
            return True
        status = self.folder.lstat()
        return status.st_uid == os.geteuid() and not status.st_mode & 0o077


def find_spool(key: str) -> Spool | None:
    chosen = os.environ.get("LOOPSCOPE_SPOOL", "").strip()
    if chosen.lower() == "off":
        return None
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.local/state"
    try:
        return Spool(Path(chosen or f"{state}/loopscope/spool").expanduser().absolute() / key)
    except (OSError, RuntimeError):  # no working directory, or no home
        return None


def remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _size(name: str) -> int:
    stated = name.removesuffix(_SUFFIX).rpartition("-")[2]
    return max(int(stated) if stated.isdecimal() else 0, _BLOCK_BYTES)
