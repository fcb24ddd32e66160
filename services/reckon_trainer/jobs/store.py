"""A folder for each job, under `jobs/`. All that is known of a job is there, so the service itself holds nothing."""

import logging
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel

from reckon.errors import InvalidRequestError, NotFoundError, OverloadedError, UnsupportedError
from reckon.jobs import ENDED, JobState
from reckon_methods.errors import InputError
from reckon_methods.formats import parse_stored
from reckon_methods.storage import fingerprint, write_atomically

logger = logging.getLogger(__name__)

_RECORD = "job.json"


class Record(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    kind: Literal["job"] = "job"
    id: str
    trains: str
    data: str
    config: dict[str, Any]
    state: JobState = "queued"
    message: str = ""
    attempt: int = 0
    created: float
    queued: float
    ended: float | None = None

    def then(self, state: JobState, message: str = "") -> "Record":
        changes: dict[str, Any] = {"state": state, "message": message, "ended": time.time() if state in ENDED else None}
        if state == "queued":
            changes["queued"] = time.time()
        if self.state == "queued" and state == "starting":
            changes["attempt"] = self.attempt + 1
        return self.model_copy(update=changes)


def new_record(request_id: str, trains: str, data: str, config: dict[str, Any]) -> Record:
    """The id follows from the request's, so a repeated request finds its job."""
    now = time.time()
    return Record(id=fingerprint(request_id)[:12], trains=trains, data=data, config=config, created=now, queued=now)


class JobStore:
    """Several processes may share one."""

    def __init__(self, artifacts: Path, most_queued: int) -> None:
        self.folder = artifacts / "jobs"
        self._most_queued = most_queued
        self._damaged: set[str] = set()

    def get(self, job_id: str) -> Record:
        path = self.folder / job_id / _RECORD
        if not (re.fullmatch("[0-9a-f]{12}", job_id) and path.is_file()):
            raise NotFoundError(f"there is no job {job_id[:100]!r}; `reckon jobs list` shows them")
        try:
            return parse_stored(Record, path.read_bytes(), f"jobs/{job_id}/{_RECORD}", "a job")
        except InputError as error:  # no fault of the caller's
            raise UnsupportedError(str(error)) from None

    def all(self) -> list[Record]:
        """The newest first."""
        records = []
        for path in self.folder.glob(f"*/{_RECORD}"):
            try:
                records.append(self.get(path.parent.name))
            except (UnsupportedError, NotFoundError, FileNotFoundError) as error:
                if path.parent.name not in self._damaged:
                    self._damaged.add(path.parent.name)
                    logger.warning("%s", error)
        return sorted(records, key=lambda record: -record.created)

    def earlier(self, record: Record) -> Record | None:
        """The job that the same request made before."""
        try:
            found = self.get(record.id)
        except NotFoundError:
            return None
        if (found.trains, found.data, found.config) != (record.trains, record.data, record.config):
            raise InvalidRequestError(f"this request id was used for job {found.id}, with other data or settings")
        return found

    def add(self, record: Record) -> Record:
        with self._lock():
            if found := self.earlier(record):
                return found
            self._check_room()
            return self._write(record)

    def cancel(self, job_id: str) -> Record:
        def stopped(record: Record) -> Record:
            if record.state in ENDED:
                return record
            return record.then("cancelled" if record.state == "queued" else "cancelling")

        return self._change(job_id, stopped)

    def resume(self, job_id: str) -> Record:
        def resumed(record: Record) -> Record:
            if record.state in ("succeeded", "cancelling"):
                why = "has succeeded" if record.state == "succeeded" else "is still stopping; resume it in a moment"
                raise InvalidRequestError(f"job {job_id} {why}")
            if record.state not in ENDED:
                return record
            self._check_room()
            return record.then("queued")

        return self._change(job_id, resumed)

    def move(self, seen: Record, state: JobState, message: str = "") -> Record:
        """Does nothing if the job has changed since it was seen, as by a cancellation."""
        if (seen.state, seen.message) == (state, message):
            return seen
        return self._change(seen.id, lambda record: record.then(state, message) if record == seen else record)

    def _change(self, job_id: str, change: Callable[[Record], Record]) -> Record:
        self.get(job_id)
        with self._lock():
            return self._write(change(self.get(job_id)))

    def _check_room(self) -> None:
        if sum(record.state == "queued" for record in self.all()) >= max(self._most_queued, 1):
            raise OverloadedError("the queue of jobs is full; wait for one to start, or cancel one")

    def _write(self, record: Record) -> Record:
        write_atomically(self.folder / record.id / _RECORD, record.model_dump_json(indent=2))
        return record

    def _lock(self) -> FileLock:
        return FileLock(self.folder / ".changing")
