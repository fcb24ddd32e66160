"""Which version a bare name stands for. The record lies beside the versions, where every replica reads it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from reckon_methods.errors import InputError
from reckon_methods.formats import parse_stored
from reckon_methods.storage import write_atomically

NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
# The adapter of a request that names none, and the name that asks for the model alone.
DEFAULT_ADAPTER, NO_ADAPTER = "default", "none"
_SUFFIX = "@promoted.json"


class Promotion(BaseModel, frozen=True):
    version: int
    source: str = ""
    model: str = ""
    """For an adapter, the served model that it was tried on."""


def followed_by(history: Sequence[Promotion], promotion: Promotion) -> list[Promotion]:
    """Promoting what is served already leaves nothing more to roll back."""
    repeated = bool(history) and history[-1].version == promotion.version
    return [*history[: len(history) - repeated], promotion]


class _Record(BaseModel):
    format_version: Literal[1] = 1
    kind: Literal["promotions"] = "promotions"
    history: list[Promotion]


class Promotions:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def names(self) -> set[str]:
        return {file.name.removesuffix(_SUFFIX) for file in self.folder.glob(f"*{_SUFFIX}")}

    def history(self, name: str) -> list[Promotion] | None:
        """The last one is served. None if nothing was ever promoted, and empty if all was rolled back."""
        if not NAME.fullmatch(name):
            return None
        try:
            stored = (self.folder / f"{name}{_SUFFIX}").read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except PermissionError:
            raise InputError(f"cannot read {self.folder}: permission denied; check the `artifacts` setting") from None
        return parse_stored(_Record, stored, f"{self.folder.name}/{name}{_SUFFIX}", "a record of promotions").history

    def served(self, name: str) -> Promotion | None:
        history = self.history(name)
        return history[-1] if history else None

    def folder_of(self, name: str) -> Path | None:
        """For things whose versions are folders."""
        promotion = self.served(name)
        return self.folder / f"{name}@{promotion.version}" if promotion else None

    def write(self, name: str, history: Sequence[Promotion]) -> None:
        write_atomically(self.folder / f"{name}{_SUFFIX}", _Record(history=list(history)).model_dump_json(indent=2))
