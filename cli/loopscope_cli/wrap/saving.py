"""A run that no server received, kept for `loopscope import`."""

import os
import tempfile
from pathlib import Path

from loopscope.errors import LoopscopeError


def save_run(run_id: str, otlp: bytes, work_tree: Path) -> Path:
    """In the user's state folder, or the temporary one where that is read-only or inside the work tree."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111 - never raises
    folders = [Path(state, "loopscope", "runs").resolve(), Path(tempfile.gettempdir()).resolve()]
    failure = None
    for folder in sorted(folders, key=lambda folder: folder.is_relative_to(work_tree)):
        path = folder / f"loopscope-{run_id}.pb"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600, exist_ok=False)
            path.write_bytes(otlp)
        except OSError as error:
            failure = error
        else:
            return path
    raise LoopscopeError(f"No server received the run, and it could not be saved: {failure}")
