"""Bounds the memory of a request body before it is parsed.

A byte limit is not enough: an empty list is 3 bytes of JSON and about 80 once parsed, an empty protobuf message is
2 bytes, and one emoji makes Python store every character of its string in 4 bytes.
"""

import re
from dataclasses import dataclass
from typing import TypeVar

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError, Message

from reckon.errors import InvalidRequestError

_Message = TypeVar("_Message", bound=Message)

MAX_VALUES = 200_000
MAX_TEXT_BYTES = 16 * 2**20
MAX_PACKED_BYTES = 4 * 2**20  # over a million token ids

# The closing quote is optional, so that an unterminated string is scanned once and not once per escaped quote.
_JSON_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[{,]', re.DOTALL)

_VARINT, _FIXED64, _LENGTH_DELIMITED, _FIXED32 = 0, 1, 2, 5
_FIXED_WIDTHS = {_FIXED64: 8, _FIXED32: 4}
_MAX_VARINT_BYTES = 10


@dataclass
class _PayloadSize:
    value_count: int = 0
    text_bytes: int = 0
    packed_bytes: int = 0

    def check_limits(self) -> None:
        if self.value_count > MAX_VALUES:
            raise InvalidRequestError(f"the request has more than the limit of {MAX_VALUES:,} values")
        if self.text_bytes > MAX_TEXT_BYTES:
            raise InvalidRequestError(f"the request has more than the limit of {MAX_TEXT_BYTES >> 20} MiB of text")
        if self.packed_bytes > MAX_PACKED_BYTES:
            raise InvalidRequestError(
                f"the request has more than the limit of {MAX_PACKED_BYTES >> 20} MiB of token ids"
            )


def check_json_size(body: bytes) -> None:
    """Reject a `body` with too many values or too much text. Malformed JSON is left to the parser."""
    if len(body) <= MAX_VALUES:
        return
    size, string_count = _PayloadSize(), 0
    for token in _JSON_TOKEN.finditer(body):
        if body[token.start()] == ord('"'):
            size.text_bytes += token.end() - token.start()
            string_count += 1
        else:
            size.value_count += 1
        size.check_limits()
        if string_count > 2 * size.value_count + 1:  # more than a key and a value per separator: malformed
            return


def parse_protobuf(message_class: type[_Message], data: bytes, *, check_size: bool = True) -> _Message:
    """Parse `data`. Raises InvalidRequestError if it is malformed or, with `check_size`, too large."""
    descriptor: Descriptor = message_class.DESCRIPTOR  # type: ignore[assignment]
    try:
        if check_size and len(data) > MAX_VALUES:
            _measure_message(descriptor, memoryview(data), _PayloadSize())
        return message_class.FromString(data)
    except (DecodeError, IndexError, KeyError):
        raise InvalidRequestError(f"the request is not a valid {descriptor.name}") from None


def _measure_message(descriptor: Descriptor, data: memoryview, size: _PayloadSize) -> None:
    """Add the fields of one message in wire format to `size`. No request type is recursive."""
    offset = 0
    while offset < len(data):
        tag, offset = _read_varint(data, offset)
        size.value_count += 1
        if (wire_type := tag & 7) == _VARINT:
            _, offset = _read_varint(data, offset)
        elif wire_type == _LENGTH_DELIMITED:
            length, offset = _read_varint(data, offset)
            field = descriptor.fields_by_number.get(tag >> 3)
            if field and field.message_type:
                _measure_message(field.message_type, data[offset : offset + length], size)
            elif field and field.type not in (FieldDescriptor.TYPE_STRING, FieldDescriptor.TYPE_BYTES):
                size.packed_bytes += length
            else:
                size.text_bytes += length
            offset += length
        else:
            offset += _FIXED_WIDTHS[wire_type]
        size.check_limits()


def _read_varint(data: memoryview, offset: int) -> tuple[int, int]:
    """Return the value at `offset`, and the offset after it."""
    value = 0
    for index in range(_MAX_VARINT_BYTES):
        value |= (data[offset + index] & 0x7F) << 7 * index
        if data[offset + index] < 0x80:
            return value, offset + index + 1
    raise DecodeError
