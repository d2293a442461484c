"""Which files make up the work. Git is only ever read."""

import fnmatch
import glob
import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

# Where there is no .gitignore to say so, these change with every test run or hold other people's code.
_GENERATED = frozenset(
    {".git", ".hg", ".svn", ".jj", "node_modules", ".venv", ".tox", ".nox", ".gradle", ".cache", ".hypothesis"}
    | {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".coverage", ".DS_Store"}
)


def work_files(folder: str = ".") -> Iterator[str]:
    """What git tracks or would track. Outside a repository, or in a folder that it ignores, all but caches."""
    listed = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if listed is None or (not listed and _git(folder, "check-ignore", "-q", ".") is not None):
        yield from _walk(folder)
        return
    for name in filter(None, os.fsdecode(listed).split("\0")):
        path = os.path.normpath(f"{folder}/{name}")
        if not _GENERATED.isdisjoint(name.split("/")) or path == folder:
            continue
        is_repository = os.path.lexists(f"{path}/.git") and not Path(path).is_symlink()
        yield from work_files(path) if is_repository else [path]


def matching_files(patterns: Iterable[str]) -> Iterator[str]:
    """The files that these paths, folders and globs name, whether or not git ignores them."""
    for pattern in patterns:
        found = [pattern] if os.path.lexists(pattern) else glob.glob(pattern, recursive=True)  # noqa: PTH207
        for path in map(os.path.normpath, found):
            if Path(path).is_dir():
                yield from _walk(path)
            elif path == pattern or _GENERATED.isdisjoint(path.split("/")):
                yield path


def ignoring(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A test of paths. A pattern names a file or a folder, at any depth."""
    globs = (f"*/{os.path.normpath(pattern).strip('/').removeprefix('**/')}/*" for pattern in patterns)
    any_of = re.compile("|".join(map(fnmatch.translate, globs)))
    return lambda path: bool(patterns and any_of.match(f"/{path}/"))


def _walk(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        # CACHEDIR.TAG marks build output, such as Cargo's (https://bford.info/cachedir/).
        if parent != folder and ("CACHEDIR.TAG" in files or "pyvenv.cfg" in files):
            folders.clear()
            continue
        folders[:] = [name for name in folders if name not in _GENERATED]
        yield from (os.path.normpath(f"{parent}/{name}") for name in files if name not in _GENERATED)


def _git(folder: str, *arguments: str) -> bytes | None:
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", folder, *arguments]
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, check=True, start_new_session=True
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
