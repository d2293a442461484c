"""OTLP/JSON. It becomes the protobuf message first, so both encodings give the same rows.

It is protobuf's own JSON mapping, but for its ids, which are hex and not base64.
"""

from base64 import b64encode
from typing import Any, NamedTuple

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message
from pydantic.alias_generators import to_camel

from loopscope.errors import InvalidInputError, TooLargeError
from loopscope.limits import MAX_SPANS_PER_REQUEST

_IDS = ("traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id")
_FAULTS = (ParseError, ValueError, TypeError, OverflowError)


class JsonLayout(NamedTuple):
    """The three nested lists of a request."""

    groups: str
    scopes: str
    records: str

    def fits(self, value: object) -> bool:
        return isinstance(value, dict) and (to_camel(self.groups) in value or self.groups in value)


def fill_from_json(request: Message, value: object, layout: JsonLayout) -> list[str]:
    """Returns what was wrong with each record that had to be left out."""
    faults = []
    room = MAX_SPANS_PER_REQUEST
    for given_group in _take(value, layout.groups):
        given_scopes, group = _take(given_group, layout.scopes), getattr(request, layout.groups).add()
        _fill_envelope(given_group, group)
        for given_scope in given_scopes:
            given_records, scope = _take(given_scope, layout.records), getattr(group, layout.scopes).add()
            _fill_envelope(given_scope, scope)
            if (room := room - len(given_records)) < 0:
                raise TooLargeError(f"over {MAX_SPANS_PER_REQUEST:,} records in one request: send fewer at a time")
            records = getattr(scope, layout.records)
            for given in given_records:
                record = records.add()
                try:
                    ParseDict(_with_base64_ids(given), record, ignore_unknown_fields=True)
                except _FAULTS as error:
                    del records[-1]
                    faults.append(str(error))
    return faults


def _take(holder: object, field: str) -> list[Any]:
    if not isinstance(holder, dict):
        raise InvalidInputError(f"not OTLP/JSON: expected an object with the list {to_camel(field)}")
    items = holder.pop(to_camel(field), None) or holder.pop(field, None) or []
    if not isinstance(items, list):
        raise InvalidInputError(f"not OTLP/JSON: {to_camel(field)} must be a list")
    return items


def _fill_envelope(given: dict[str, Any], message: Message) -> None:
    try:
        ParseDict(given, message, ignore_unknown_fields=True)
    except _FAULTS as error:
        raise InvalidInputError(f"not OTLP/JSON: {str(error)[:300]}") from error


def _with_base64_ids(record: object) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise TypeError("a record must be a JSON object")
    record.pop("links", None)  # not stored
    for key in _IDS:
        if record.get(key):
            try:
                record[key] = b64encode(bytes.fromhex(record[key])).decode()
            except (ValueError, TypeError):
                raise ValueError(f"{key} must be hex digits, not {str(record[key])[:40]!r}") from None
    return record
