"""OTLP/JSON. It becomes the protobuf message first, so both encodings give the same rows.

It is protobuf's own JSON mapping, but for its ids, which are hex. `json_format.ParseDict` reads that mapping too, and
takes a millisecond a span; a message's constructor is native code, and needs only names and values put its way.
"""

from base64 import b64decode
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from pydantic.alias_generators import to_camel

from loopscope.errors import InvalidInputError, TooLargeError
from loopscope.limits import MAX_SPANS_PER_REQUEST

_FAULTS = (ValueError, TypeError, OverflowError, RecursionError)

_Reader = Callable[[Any], Any]
_Readers = dict[str, tuple[str, _Reader]]  # by a key in JSON: the field's name, and what makes its value
_readers: dict[str, _Readers] = {}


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
        given_scopes = _take(given_group, layout.scopes)
        group = _add_envelope(request, layout.groups, given_group)
        for given_scope in given_scopes:
            given_records = _take(given_scope, layout.records)
            scope = _add_envelope(group, layout.scopes, given_scope)
            if (room := room - len(given_records)) < 0:
                raise TooLargeError(f"over {MAX_SPANS_PER_REQUEST:,} records in one request: send fewer at a time")
            for given in given_records:
                try:
                    _add(scope, layout.records, given)
                except _FAULTS as error:
                    faults.append(str(error))
    return faults


def _take(holder: object, field: str) -> list[Any]:
    if not isinstance(holder, dict):
        raise InvalidInputError(f"not OTLP/JSON: expected an object with the list {to_camel(field)}")
    items = holder.pop(to_camel(field), None) or holder.pop(field, None) or []
    if not isinstance(items, list):
        raise InvalidInputError(f"not OTLP/JSON: {to_camel(field)} must be a list")
    return items


def _add_envelope(parent: Message, field: str, given: object) -> Message:
    try:
        return _add(parent, field, given)
    except _FAULTS as error:
        raise InvalidInputError(f"not OTLP/JSON: {str(error)[:300]}") from error


def _add(parent: Message, field: str, given: object) -> Message:
    readers = _readers[parent.DESCRIPTOR.fields_by_name[field].message_type.full_name]  # type: ignore[union-attr]
    added: Message = getattr(parent, field).add(**_arguments(readers, given))
    return added


def _arguments(readers: _Readers, given: object) -> dict[str, Any]:
    """Unknown keys are ignored, as the specification requires."""
    if not isinstance(given, dict):
        raise TypeError("must be a JSON object")
    arguments = {}
    for key, value in given.items():
        if value is not None and key in readers:
            name, read = readers[key]
            try:
                arguments[name] = read(value)
            except (ValueError, TypeError) as error:
                raise ValueError(f"{key}: {error}") from None
    return arguments


def prepare(descriptor: Any) -> _Readers:
    """Works out how to read a message and all those inside it. Call it at import, for each request."""
    if descriptor.full_name not in _readers:
        readers = _readers[descriptor.full_name] = {}
        for field in descriptor.fields:
            read = _reader(field)
            readers[field.name] = readers[field.json_name] = (
                field.name,
                partial(_each, read) if field.is_repeated else read,
            )
    return _readers[descriptor.full_name]


def _reader(field: FieldDescriptor) -> _Reader:
    if field.message_type:
        return partial(_arguments, prepare(field.message_type))
    if field.type == field.TYPE_BYTES:
        return bytes.fromhex if field.name.endswith("_id") else partial(b64decode, altchars="-_")
    if field.type == field.TYPE_DOUBLE:
        return float  # which reads "NaN" and "Infinity" too
    return _same if field.type in (field.TYPE_STRING, field.TYPE_BOOL, field.TYPE_ENUM) else _integer


def _each(read: _Reader, given: object) -> list[Any]:
    if not isinstance(given, list):
        raise TypeError("must be a list")
    return [read(item) for item in given]


def _same(given: object) -> object:
    return given


def _integer(given: Any) -> int:
    if isinstance(given, bool) or (isinstance(given, float) and not given.is_integer()):
        raise ValueError(f"{given} is not a whole number")
    return int(given)
