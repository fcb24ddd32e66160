"""The output directory of `eval`, `calibrate` or a training job.

Each file and subdirectory appears whole or not at all, so a run can be killed at any point. Only what the run wrote
is ever deleted.
"""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NoReturn, Self, TypeVar

from pydantic import BaseModel, ValidationError

from reckon_methods.errors import InputError
from reckon_methods.formats import parse_stored
from reckon_methods.model_identity import ModelIdentity, find_difference
from reckon_methods.run_manifest import CHECKPOINT_GLOB, MANIFEST_FILE, Manifest, infer_command, infer_manifest
from reckon_methods.storage import write_atomically

_Result = TypeVar("_Result", bound=BaseModel)
_LOCK_FILE = ".lock"
# What a file system, a file manager, git or an interrupted write leaves in a directory that is otherwise empty.
_IGNORED_NAMES = re.compile(r"lost\+found|\.DS_Store|\.git(keep|ignore)|\.[0-9a-f]{32}\.tmp|\.filelock-probe-\w+")
_RESULT_GLOBS = ("traces/*/*.json", f"{CHECKPOINT_GLOB}/state.json", "*-report.json")


class RunDirectory:
    """A writer calls `lock`, then `claim`. A reader needs neither."""

    def __init__(self, path: Path, command: str = "") -> None:
        self.path = path
        self._command = command
        self._manifest_file = path / MANIFEST_FILE
        self._models: dict[str, ModelIdentity] = {}

    @contextmanager
    def lock(self, *, shared_names: str = "", marker_file: str = "") -> Iterator[Self]:
        """Exclude other processes. Reject a directory that is neither empty nor this command's.

        Entries that match the regular expression `shared_names` do not count against an empty directory. A command
        that writes no manifest names the `marker_file` that proves its ownership.
        """
        from filelock import FileLock, Timeout  # slow to import, and a reader does not need it

        with ExitStack() as stack:
            try:
                self._check_ownership(shared_names, marker_file)  # before the lock file is created
                is_new = not self.path.exists()
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.path / _LOCK_FILE).acquire(blocking=False))
                self._check_ownership(shared_names, marker_file)
            except Timeout:
                raise InputError(
                    f"another job is working in {self.path}; wait for it, or choose another folder"
                ) from None
            except OSError as error:
                raise InputError(f"cannot write to {self.path}: {error.strerror}") from None
            try:
                yield self
            finally:
                with suppress(OSError):
                    if is_new and list(self.path.iterdir()) == [self.path / _LOCK_FILE]:
                        (self.path / _LOCK_FILE).unlink()
                        self.path.rmdir()

    def register_model(self, role: str, identity: ModelIdentity) -> None:
        """Set the identity that `claim` compares and stores for the model in `role`."""
        self._models[role] = identity

    def get_stored_model(self, role: str) -> ModelIdentity | None:
        """Return the identity of the model that produced the stored results, if it is known."""
        stored = self._find_manifest()
        return stored.models.get(role) if stored and self._has_results() else None

    def claim(
        self, settings: dict[str, Any], parts: dict[str, str] | None = None, defaults: Mapping[str, Any] | None = None
    ) -> None:
        """Start a run here, or resume one with the same settings and models. A run may gain parts, but none may change.

        With `defaults`, only the keys of `settings` are compared, and one that is not stored had its default value.
        """
        manifest = Manifest(command=self._command, settings=settings, parts=parts or {}, models=self._models)
        stored = self._find_manifest()
        if stored and self._has_results():
            self._compare(stored, manifest, defaults)
            manifest.parts = stored.parts | manifest.parts
            # The first conclusive identity stays, or the tolerance would add up over several resumptions.
            for role, identity in stored.models.items():
                if identity.is_conclusive or role not in manifest.models:
                    manifest.models[role] = identity
        manifest.files = stored.files if stored else {}
        self._write_manifest(manifest)

    def invalidate(self, reason: str) -> NoReturn:
        """Reject the stored results, now and at each later `claim`. They stay on disk."""
        self._write_manifest(self._read_manifest().model_copy(update={"invalid_reason": reason}))
        self._reject(reason)

    @property
    def settings(self) -> dict[str, Any]:
        return self._read_manifest().settings

    def load_all(self, group: str, kind: type[_Result]) -> list[_Result]:
        """Read every result of a group, in the order of their keys."""
        if reason := self._read_manifest().invalid_reason:
            self._reject(reason)
        files = sorted((self.path / "traces" / group).glob("*.json"))
        return [parse_stored(kind, file.read_bytes(), file, "a result") for file in files]

    def load(self, key: str, kind: type[_Result]) -> _Result | None:
        """Read one result. A damaged one counts as missing, and is done again."""
        try:
            return kind.model_validate_json(self._get_result_file(key).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def save(self, key: str, result: BaseModel) -> None:
        """Write one result."""
        write_atomically(self._get_result_file(key), result.model_dump_json())

    @contextmanager
    def write_directory(self, path: Path) -> Iterator[Path]:
        """Yield a draft that then replaces the subdirectory `path`. Entries that Reckon did not write stay in it."""
        name, target = path.relative_to(self.path).as_posix(), path.resolve()
        self._finish_replacement(name, target)
        with _create_draft(target) as draft:
            yield draft
            new_names = [entry.name for entry in draft.iterdir()]
            own_names = self._read_manifest().files.get(name, [])
            for colliding in (target / file for file in new_names if file not in own_names):
                if os.path.lexists(colliding):
                    colliding.rename(_find_unused_path(colliding))
            _sync_files(draft)
            self._record_files(name, sorted({*own_names, *new_names}))
            try:
                if target.exists():  # moved aside whole, since a removal could be interrupted
                    target.rename(_get_backup_path(target))
                draft.rename(target)
            finally:
                self._finish_replacement(name, target)
        if set(own_names) - set(new_names):
            self._record_files(name, sorted(new_names))

    def remove_directory(self, path: Path) -> None:
        """Delete the files that `write_directory` put in `path`, and `path` itself unless it has other entries."""
        name = path.relative_to(self.path).as_posix()
        if own_names := self._read_manifest().files.get(name):
            for file in own_names:
                _remove_entry(path / file)
            with suppress(OSError):
                path.rmdir()
            self._record_files(name, [])

    def _check_ownership(self, shared_names: str, marker_file: str) -> None:
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise InputError(f"{self.path} is a file; --out takes a folder")
        # Listed first: a run that starts meanwhile writes its manifest before any other file.
        foreign_names = sorted(
            entry.name
            for entry in self.path.iterdir()
            if not (_IGNORED_NAMES.fullmatch(entry.name) or re.fullmatch(shared_names, entry.name))
            and not (entry.name == _LOCK_FILE and entry.is_file() and entry.stat().st_size == 0)
        )
        if marker_file and (self.path / marker_file).is_file():
            return
        if not marker_file and (manifest := self._find_manifest()):
            if manifest.command != self._command:
                self._reject(f"it holds the output of {manifest.command}, not of {self._command}")
        elif foreign_names:
            raise InputError(f"{self.path} holds {foreign_names[0]} from other work; give --out a new or empty folder")

    def _compare(self, stored: Manifest, current: Manifest, defaults: Mapping[str, Any] | None) -> None:
        if stored.invalid_reason:
            self._reject(stored.invalid_reason)
        stored_settings = {**(defaults or {}), **stored.settings}
        differences = [
            f"{name} was {stored_settings.get(name)!r}, and is now {current.settings.get(name)!r}"
            for name in (stored_settings | current.settings if defaults is None else current.settings)
            if stored_settings.get(name) != current.settings.get(name)
        ]
        differences += [
            f"{name} changed" for name, part in current.parts.items() if stored.parts.get(name, part) != part
        ]
        if differences:
            raise InputError(f"{self.path} holds a run with other settings ({differences[0]}); choose another folder")
        for role in sorted(stored.models.keys() & current.models.keys()):
            if difference := find_difference(stored.models[role], current.models[role]):
                self._reject(f"the {role}'s weights have changed since its results were written ({difference})")

    def _reject(self, reason: str) -> NoReturn:
        raise InputError(f"cannot use {self.path}: {reason}; choose another folder")

    def _has_results(self) -> bool:
        return any(any(self.path.glob(glob)) for glob in _RESULT_GLOBS)

    def _find_manifest(self) -> Manifest | None:
        return self._read_manifest() if self._manifest_file.exists() else infer_manifest(self.path, self._command)

    def _read_manifest(self) -> Manifest:
        try:
            document = self._manifest_file.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{self.path} holds no run: it has no {MANIFEST_FILE}") from None
        manifest = parse_stored(Manifest, document, self._manifest_file, "a run's settings")
        if not manifest.model_fields_set >= {"format_version", "kind"}:
            raise InputError(f"{self._manifest_file} was not written by Reckon; choose another folder")
        manifest.command = manifest.command or infer_command(manifest.settings)
        return manifest

    def _write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self._manifest_file, manifest.model_dump_json(indent=2))

    def _record_files(self, directory_name: str, file_names: list[str]) -> None:
        manifest = self._read_manifest()
        manifest.files = {
            name: files for name, files in (manifest.files | {directory_name: file_names}).items() if files
        }
        self._write_manifest(manifest)

    def _finish_replacement(self, name: str, target: Path) -> None:
        """Restore the backup if the draft never took its place. Otherwise move its foreign entries to `target`."""
        backup = _get_backup_path(target)
        if not backup.exists():
            return
        if not target.exists():
            backup.rename(target)
            return
        own_names = self._read_manifest().files.get(name, [])
        for entry in list(backup.iterdir()):
            if entry.name in own_names:
                _remove_entry(entry)
            else:
                entry.rename(_find_unused_path(target / entry.name))
        backup.rmdir()

    def _get_result_file(self, key: str) -> Path:
        return self.path / "traces" / f"{key}.json"


def get_draft_path(path: Path) -> Path:
    """Return where the contents of the directory `path` are written before it appears."""
    path = path.resolve()
    return path.with_name(f".{path.name}.draft")


@contextmanager
def write_new_directory(path: Path) -> Iterator[Path]:
    """Yield a draft that then becomes `path`, which must not exist."""
    with _create_draft(path) as draft:
        yield draft
        _sync_files(draft)
        draft.rename(path)


@contextmanager
def _create_draft(path: Path) -> Iterator[Path]:
    draft = get_draft_path(path)
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _get_backup_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.earlier")


def _find_unused_path(path: Path) -> Path:
    candidates = (path.with_name(f"{path.name}.{index}") if index else path for index in count())
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))


def _remove_entry(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _sync_files(directory: Path) -> None:
    for path in filter(Path.is_file, directory.rglob("*")):
        with path.open("r+b") as file:
            os.fsync(file.fileno())
