"""Collects an upload in a hidden folder, then moves it into place whole. An artifact is never replaced."""

import os
import re
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path, PurePosixPath

from reckon import files
from reckon.errors import InvalidRequestError, NotFoundError, OverloadedError
from reckon.v1 import trainer_pb2 as pb
from reckon_trainer.artifacts.folder import ArtifactFolder

# What is served, and what jobs write. Only a promotion or a job changes these.
_RESERVED = ("adapters", "jobs", "navigator", "tasks")
_KEEP_SECONDS = 24 * 3600
_ANNOUNCEMENT = "announcement"
_UPLOAD_ID = re.compile("[0-9a-f]{32}")


class Uploads:
    def __init__(self, artifacts: ArtifactFolder, task_folder: Path, most_mb: int) -> None:
        self._artifacts = artifacts
        self._task_folder = task_folder.resolve()
        self._most_mb = most_mb
        self._drafts = artifacts.root / ".uploads"

    def start(self, request: pb.StartUploadRequest) -> str:
        size = self._checked_size(request)
        if self._is_there(request):
            return ""
        self._drafts.mkdir(parents=True, exist_ok=True)
        for old in self._drafts.iterdir():
            with suppress(FileNotFoundError):
                if _UPLOAD_ID.fullmatch(old.name) and old.stat().st_mtime < time.time() - _KEEP_SECONDS:
                    shutil.rmtree(old)
        if size > shutil.disk_usage(self._drafts).free:
            raise OverloadedError(f"the artifact folder has no room for {size:,} more bytes")
        draft = self._drafts / uuid.uuid4().hex
        draft.mkdir()
        (draft / _ANNOUNCEMENT).write_bytes(request.SerializeToString())
        for index, file in enumerate(request.files):
            with (draft / str(index)).open("wb") as empty:
                empty.truncate(file.size)
        return draft.name

    def write(self, request: pb.WriteUploadRequest) -> None:
        draft = self._draft(request.upload)
        path = draft / str(request.file)
        if not path.exists() or request.offset + len(request.data) > path.stat().st_size:
            raise InvalidRequestError("this piece is not part of the files that were announced")
        with path.open("r+b") as file:
            file.seek(request.offset)
            file.write(request.data)
        os.utime(draft)

    def finish(self, upload: str) -> None:
        draft = self._draft(upload)
        try:
            request = pb.StartUploadRequest.FromString((draft / _ANNOUNCEMENT).read_bytes())
            whole = draft / "whole"
            for index, file in enumerate(request.files):
                received, target = draft / str(index), files.file_in(whole, file)
                if files.checksum(received, file.size) != file.sha256:
                    raise InvalidRequestError(f"{file.path or request.path} does not match its checksum; send it again")
                with received.open("r+b") as written:
                    os.fsync(written.fileno())
                target.parent.mkdir(parents=True, exist_ok=True)
                received.rename(target)
            self._move(whole, request)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _move(self, whole: Path, request: pb.StartUploadRequest) -> None:
        place = self._artifacts.place(request.path)
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            if whole.is_dir():
                whole.rename(place)
            else:
                place.hardlink_to(whole)  # a rename would replace a file
        except OSError:
            if not self._is_there(request):
                raise

    def _checked_size(self, request: pb.StartUploadRequest) -> int:
        names = {PurePosixPath(*files.parts_of(file.path)) if file.path else PurePosixPath() for file in request.files}
        if not 1 <= len(request.files) <= files.MOST_FILES:
            raise InvalidRequestError(f"an artifact has from 1 to {files.MOST_FILES:,} files")
        if len(names) < len(request.files) or any(names.intersection(name.parents) for name in names):
            raise InvalidRequestError("two of the files have the same path, or one is inside another")
        if (size := sum(file.size for file in request.files)) > self._most_mb * 2**20:
            raise InvalidRequestError(f"{request.path} is larger than the limit of {self._most_mb:,} MiB")
        return size

    def _is_there(self, request: pb.StartUploadRequest) -> bool:
        """Refuses a path that holds something else, or may hold no upload."""
        place, top = self._artifacts.place(request.path), files.parts_of(request.path)[0]
        if top.casefold() in _RESERVED or place.is_relative_to(self._task_folder):
            raise InvalidRequestError(f"only jobs and promotions write to {top}/; upload to another folder")
        if any(parent.is_file() for parent in place.parents):
            raise InvalidRequestError(f"{request.path} would be inside a file")
        if not place.exists():
            return False
        if files.describe(place) != sorted(request.files, key=lambda file: PurePosixPath(file.path)):
            raise InvalidRequestError(f"{request.path} holds something else, and is never replaced; use another path")
        return True

    def _draft(self, upload: str) -> Path:
        if not (_UPLOAD_ID.fullmatch(upload) and (self._drafts / upload).is_dir()):
            raise NotFoundError("there is no such upload under way; start it again")
        return self._drafts / upload
