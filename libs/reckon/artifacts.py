"""Moves files to and from the trainer, and promotes them. protos/reckon/v1/trainer.proto explains each field."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from reckon import files
from reckon.errors import InvalidRequestError, UnavailableError
from reckon.procedures import Procedure
from reckon.requests import build
from reckon.v1 import trainer_pb2 as pb

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Artifact:
    path: str
    folder: bool
    size: int
    modified: float


@dataclass(frozen=True, slots=True)
class Promotion:
    kind: str
    name: str
    version: int
    source: str

    @classmethod
    def from_proto(cls, message: pb.Promotion) -> Self:
        return cls(message.kind, message.name, message.version, message.source)


def find_hidden_paths(source: Path, skip: Collection[str] = ()) -> list[str]:
    """List the hidden files and directories that an upload of `source` leaves out, relative to it."""
    hidden_paths = []
    for parent, directories, file_names in os.walk(source):
        relative = Path(parent).relative_to(source)
        hidden_paths += [(relative / name).as_posix() for name in directories + file_names if name.startswith(".")]
        directories[:] = [
            name for name in directories if not name.startswith(".") and (relative.parts or name not in skip)
        ]
    return sorted(hidden_paths)


def put(source: str | Path, path: str | None, skip: Collection[str]) -> Procedure[str]:
    source = Path(source)
    described = files.describe(source, skip)
    if not described:
        raise InvalidRequestError(f"{source} holds no files, apart from any hidden ones")
    if hidden_paths := find_hidden_paths(source, skip):
        listed = ", ".join(map(repr, hidden_paths))
        _logger.warning("An artifact holds no hidden files, so these in %s are left out: %s", source, listed)
    if path is None:
        digest = hashlib.sha256(repr([(file.path, file.sha256) for file in described]).encode()).hexdigest()
        path = f"uploads/{digest[:16]}/{Path(os.path.normpath(source.absolute())).name.lstrip('.')}"
    path = "/".join(files.parts_of(path))
    if upload := (yield "StartUpload", build(pb.StartUploadRequest, path=path, files=described)).upload:
        for index, file in enumerate(described):
            with files.file_in(source, file).open("rb") as reader:
                for offset in range(0, file.size, files.PIECE_BYTES):
                    data = reader.read(min(files.PIECE_BYTES, file.size - offset))
                    yield "WriteUpload", pb.WriteUploadRequest(upload=upload, file=index, offset=offset, data=data)
        yield "FinishUpload", pb.FinishUploadRequest(upload=upload)
    return path


def get(path: str, destination: str | Path) -> Procedure[Path]:
    destination, path = Path(destination), "/".join(files.parts_of(path))
    if os.path.lexists(destination):
        raise InvalidRequestError(f"{destination} is there already; remove it, or name another place")
    described = (yield "DescribeArtifact", pb.DescribeArtifactRequest(path=path)).files
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".reckon-", dir=destination.parent) as scratch:
        draft = Path(scratch, "artifact")
        if not described:
            draft.mkdir()
        for file in described:
            yield from _fetch(f"{path}/{file.path}".removesuffix("/"), file, files.file_in(draft, file))
        draft.rename(destination)
    return destination


def _fetch(path: str, file: pb.ArtifactFile, target: Path) -> Procedure[None]:
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("xb") as writer:
        while (offset := writer.tell()) < file.size:
            data = (yield "ReadArtifact", pb.ReadArtifactRequest(path=path, offset=offset)).data
            if not writer.write(data[: file.size - offset]):
                break
    if files.checksum(target, file.size) != file.sha256:
        raise UnavailableError(f"{path} changed while it was being fetched; try again")


def list_folder(path: str) -> Procedure[list[Artifact]]:
    response = yield "ListArtifacts", build(pb.ListArtifactsRequest, path=path)
    return [Artifact(each.path, each.folder, each.size, each.modified) for each in response.artifacts]


def promote(source: str, name: str | None, force: bool) -> Procedure[Promotion]:
    response = yield "Promote", build(pb.PromoteRequest, source=source, name=name, force=force)
    return Promotion.from_proto(response.promotion)


def roll_back(name: str, kind: str | None) -> Procedure[Promotion]:
    request = build(pb.RollBackRequest, name=name)
    request.kind = kind or ""
    return Promotion.from_proto((yield "RollBack", request).promotion)


def list_promotions() -> Procedure[list[Promotion]]:
    response = yield "ListPromotions", pb.ListPromotionsRequest()
    return [Promotion.from_proto(each) for each in response.promotions]
