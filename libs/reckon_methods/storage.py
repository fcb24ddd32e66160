"""What stored files need: names that follow their contents, bounded reads, and writes that a crash cannot tear."""

import hashlib
import json
import os
import tempfile
import uuid
from pathlib import Path
from typing import BinaryIO

from reckon_methods.errors import InputError

_HASHED_BLOCK_COUNT, _HASHED_BLOCK_BYTES = 512, 4096


def fingerprint(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def stamp(folder: Path) -> str:
    """Changes when a file in the folder does."""
    return str([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(folder.iterdir())])


def hash_weights(directory: Path) -> str:
    """Hash evenly spaced blocks of a model's weight files. Unlike `stamp`, the result survives a copy."""
    digest = hashlib.sha256()
    for path in sorted(directory.glob("*.safetensors")) or sorted(directory.glob("pytorch_model*.bin")):
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            for offset in range(0, size, max(size // _HASHED_BLOCK_COUNT, _HASHED_BLOCK_BYTES)):
                file.seek(offset)
                digest.update(file.read(_HASHED_BLOCK_BYTES))
    return digest.hexdigest()[:32]


def create_temporary_directory(prefix: str) -> tempfile.TemporaryDirectory[str]:
    """Create a private directory, even if the system's temporary directory was removed after this process began."""
    Path(tempfile.gettempdir()).mkdir(mode=0o700, parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=prefix)


def check_writable(path: Path) -> None:
    """Raise InputError unless `write_atomically` could write the file `path`. Leaves nothing behind."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; give a file")
        if not path.exists() or path.is_file():
            tempfile.TemporaryFile(dir=next(filter(os.path.lexists, path.resolve().parents))).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def write_atomically(path: Path, content: str | bytes, *, replace: bool = True, durable: bool = True) -> None:
    """Without `replace`, a file that is there already raises FileExistsError.

    One that is not `durable` may be torn by a power cut, but does not wait for the disk.
    """
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout, must not be replaced
        path.write_bytes(data)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        if replace:
            draft.replace(path)
        else:
            path.hardlink_to(draft)
    finally:
        draft.unlink(missing_ok=True)


def read_text(source: Path | BinaryIO, most_mib: int = 8, shown_as: str = "") -> str:
    """A user's file, or an InputError that says why not. No more than the limit is ever read."""
    name = shown_as or source
    try:
        with source.open("rb") if isinstance(source, Path) else source as file:
            data = file.read((most_mib << 20) + 1)
        if len(data) > most_mib << 20:
            raise InputError(f"{name} is larger than the limit of {most_mib} MiB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text") from None
