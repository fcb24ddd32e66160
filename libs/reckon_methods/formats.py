"""Opens a file of one of Reckon's stored formats, or says why it cannot."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from reckon_methods.errors import InputError

_Stored = TypeVar("_Stored", bound=BaseModel)


def parse_stored(kind: type[_Stored], document: str | bytes, name: object, what: str) -> _Stored:
    try:
        return kind.model_validate_json(document)
    except ValidationError as error:
        faults = error.errors()
    if any(each["loc"][-1:] == ("format_version",) and isinstance(each["input"], int) for each in faults):
        raise InputError(f"{name} is from a later release of Reckon")
    cause = f"{'.'.join(map(str, faults[0]['loc'][:5]))}: {faults[0]['msg'].removeprefix('Value error, ')}"
    raise InputError(f"{name} is damaged, or is not {what}: {cause.removeprefix(': ')[:300]}")
