"""Named results out of JUnit XML, as pytest, Surefire, Jest, Go and others write it."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from loopscope.errors import InvalidInputError

MAX_BYTES = 256 * 2**20
_NOT_RUN = ("notrun", "disabled", "skipped")  # the `status` of GoogleTest and CTest


def read_junit(paths: Iterable[Path]) -> dict[str, bool]:
    """Whether each test passed. Skipped tests are left out, and a test that passed on a retry has passed."""
    results: dict[str, bool] = {}
    names: Counter[str] = Counter()
    for path in paths:
        for case in _root(path).iterfind(".//{*}testcase"):
            failed = any(case.find(f"{{*}}{tag}") is not None for tag in ("failure", "error"))
            if not failed and (case.find("{*}skipped") is not None or case.get("status") in _NOT_RUN):
                continue
            name = "::".join(filter(None, (case.get("classname"), case.get("name")))) or "test"
            names[name] += 1
            results[name if names[name] == 1 else f"{name} ({names[name]})"] = not failed
    return results


def _root(path: Path) -> ElementTree.Element:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InvalidInputError(f"{path} is over the limit of {MAX_BYTES // 2**20} MiB for a JUnit file")
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InvalidInputError(f"{path} cannot be read as JUnit XML: {error}") from None
    if (tag := root.tag.rpartition("}")[2]) not in ("testsuites", "testsuite"):
        raise InvalidInputError(f"{path} is not JUnit XML: it starts with <{tag}>, not <testsuites> or <testsuite>")
    return root
