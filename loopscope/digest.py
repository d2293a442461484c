"""What stands for a tool's arguments or result when the text itself stays behind."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

Part = Literal["args", "result"]
EXCERPT_CHARS = 120


class Digest(NamedTuple):
    fingerprint: str
    chars: int
    excerpt: str | None = None


def digest(value: object, part: Part, chars: int | None = None) -> Digest:
    """`chars` is the true size, where the value was cut before it got here."""
    text = str(value)
    fingerprint = blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
    return Digest(fingerprint, len(text) if chars is None else chars, text[:EXCERPT_CHARS])


def digest_attributes(found: Digest, part: Part) -> dict[str, str | int]:
    """The span attributes that carry a digest. Only `loopscope.<part>.excerpt` holds the user's text."""
    attributes: dict[str, str | int] = {
        f"loopscope.{part}.hash": found.fingerprint,
        f"loopscope.{part}.chars": found.chars,
    }
    if found.excerpt:
        attributes[f"loopscope.{part}.excerpt"] = found.excerpt
    return attributes


def read_digest(attributes: Mapping[str, Any], part: Part) -> Digest | None:
    fingerprint = attributes.get(f"loopscope.{part}.hash")
    if fingerprint is None:
        return None
    return Digest(
        fingerprint, attributes.get(f"loopscope.{part}.chars", 0), attributes.get(f"loopscope.{part}.excerpt")
    )
