"""A span without the user's text."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from loopscope.dialects import read
from loopscope.digest import Part, digest_attributes
from loopscope.spans import Attributes, Span

_CONTENT = re.compile(
    r"(^|[._])(prompt|completion|messages?|content|input|output|args|arguments|parameters|result|response|text|body"
    r"|instructions|definitions|description|explanation|stacktrace|value|error)(\.\d|$)"
)


def strip_content(span: Span, excerpt: Callable[[str], str | None] | None) -> Span:
    """`excerpt` redacts a tool's text before a short piece of it is kept. With None, none is kept."""
    attributes = _without_text(span.attributes)
    reading = read(span)
    parts: tuple[Part, Part] = ("args", "result")
    for part in parts:
        if found := reading and getattr(reading, part):
            shown = excerpt(found.excerpt) if excerpt and found.excerpt else None
            attributes |= digest_attributes(found._replace(excerpt=shown), part)
    events = [{**event, "attributes": _without_text(event.get("attributes") or {})} for event in span.events]
    return replace(span, attributes=attributes, events=events)


def _without_text(attributes: Attributes) -> dict[str, Any]:
    return {
        name: value
        for name, value in attributes.items()
        if isinstance(value, int | float)
        or (name.startswith("loopscope.") and not name.endswith(".excerpt"))
        or (isinstance(value, str) and len(value) <= 128 and not _CONTENT.search(name))
    }
