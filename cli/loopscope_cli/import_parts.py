"""Cutting a file into the parts that the import route takes."""

import gzip
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError

from loopscope.errors import InvalidInputError
from loopscope.json_text import parse_json
from loopscope.limits import MAX_BODY_BYTES

_PART_BYTES = 2**20
_TOO_LARGE = f"over {MAX_BODY_BYTES >> 20} MiB"

_Stream = BufferedReader | gzip.GzipFile


@dataclass(frozen=True)
class Part:
    body: bytes
    first: int  # the number in the file of its first line, item or request
    unit: str = "line"
    refusal: str | None = None  # why it cannot be sent

    @property
    def content_type(self) -> str:
        return "application/x-protobuf" if self.unit == "request" else "application/jsonl"


def parts_of(file: BufferedReader) -> Iterator[Part]:
    stream: _Stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    head = stream.peek(8)[:8]
    if head[:1] in (b"\x00", b"\x01") and head[4:5] == b"\n":
        return _length_prefixed(stream)
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        raise InvalidInputError("it is compressed with zstd: unpack it first")
    if b"\x00" in head[:4] and not head.startswith(b"\n"):
        raise InvalidInputError("not UTF-8 text (UTF-16, perhaps): save it as UTF-8")
    lines = _lines(stream)
    if head.startswith(b"\n") or not _is_a_record(stream.peek(_PART_BYTES)):
        return _whole(lines)
    return _grouped(lines, "line")


def _is_a_record(start: bytes) -> bool:
    """Whether the first line looks like one whole JSON object, as far as it can be seen."""
    line, ended, _ = start.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")
    return line.startswith(b"{") and (not ended or line.rstrip().endswith(b"}"))


def _lines(stream: _Stream) -> Iterator[bytes | None]:
    """None stands for a line that is too long."""
    while line := stream.readline(MAX_BODY_BYTES):
        if len(line) < MAX_BODY_BYTES:
            yield line
            continue
        while line and not line.endswith(b"\n"):
            line = stream.readline(_PART_BYTES)
        yield None


def _whole(lines: Iterator[bytes | None]) -> Iterator[Part]:
    """A protobuf request, which starts with the byte of a line break; indented JSON; or lines after all."""
    held: list[bytes | None] = []
    size = 0
    for line in lines:
        held.append(line)
        if line is None or (size := size + len(line)) > MAX_BODY_BYTES:
            if held[0] and held[0].lstrip(b"\xef\xbb\xbf \t").rstrip() in (b"[", b"{"):
                raise InvalidInputError(f"one JSON document of {_TOO_LARGE}: write it as one object a line")
            return _grouped(chain(held, lines), "line")
    data = b"".join(line or b"" for line in held)
    with suppress(InvalidInputError):
        document = parse_json(data)
        items = document if isinstance(document, list) else [document]
        return _grouped((json.dumps(item).encode() + b"\n" for item in items), "item")
    with suppress(DecodeError):
        if data.startswith(b"\n") and data.strip() and Empty.FromString(data) is not None:
            return iter([Part(data, 1, "request")])
    return _grouped(held, "line")


def _grouped(lines: Iterable[bytes | None], unit: str) -> Iterator[Part]:
    held = bytearray()
    first = 1
    try:
        for number, line in enumerate(lines, 1):
            if held and (line is None or len(held) + len(line) > _PART_BYTES):
                yield Part(bytes(held), first, unit)
                held.clear()
            if line is None:
                yield Part(b"", number, unit, f"it is {_TOO_LARGE}")
                continue
            first = first if held else number
            held += line
    except Exception:
        yield Part(bytes(held), first, unit)  # what was read before a gzip file broke off is still good
        raise
    yield Part(bytes(held), first, unit)


def _length_prefixed(stream: _Stream) -> Iterator[Part]:
    """The OpenTelemetry Collector's file exporter, with `format: proto`, puts four bytes of length before each."""
    number = 0
    while prefix := stream.read(4):
        number += 1
        length = int.from_bytes(prefix)
        if length > MAX_BODY_BYTES or len(body := stream.read(length)) < length:
            raise InvalidInputError(f"request {number} is cut off, or {_TOO_LARGE}")
        yield Part(body, number, "request")
