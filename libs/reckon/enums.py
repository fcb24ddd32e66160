"""Converts between protobuf enum values and the lower-case names that Python code uses."""

from functools import cache
from typing import Any, Protocol


class _Enum(Protocol):
    def Name(self, number: Any) -> str: ...
    def values(self) -> Any: ...
    def Value(self, name: str) -> Any: ...


def _prefix(enum: _Enum) -> str:
    return enum.Name(0).removesuffix("UNSPECIFIED")


@cache
def name_of(enum: _Enum, number: int) -> Any:
    """STEP_KIND_CODE is "code". The zero value is None, and one from a later release is "unknown"."""
    if number not in enum.values():
        return "unknown"
    return enum.Name(number).removeprefix(_prefix(enum)).lower() if number else None


@cache
def number_of(enum: _Enum, name: str | None) -> Any:
    return enum.Value(_prefix(enum) + name.upper()) if name else 0
