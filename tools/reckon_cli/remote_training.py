"""`reckon train --server`: uploads, submits, follows and fetches."""

import json
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel

from reckon import AsyncClient, Job
from reckon.errors import DeadlineExceededError, InvalidRequestError, ReckonError, UnavailableError
from reckon_cli import output
from reckon_cli.trainer_client import connect, follow, summary
from reckon_methods.datasets import Columns, read_table
from reckon_methods.datasets.arrow_rows import HUB_PREFIX
from reckon_methods.datasets.workbook_rows import split_sheet_name
from reckon_methods.evaluation.tables import Table
from reckon_methods.formats import parse_stored
from reckon_methods.graphs.files import TASK_FILE
from reckon_methods.graphs.tasks.task_file import TASK_NAME
from reckon_methods.run_directory import RunDirectory
from reckon_methods.run_manifest import MANIFEST_FILE
from reckon_methods.storage import write_atomically
from reckon_runtime.settings import Settings
from reckon_trainer.thor.config import PATH_FIELDS

_TICKET = "remote-job.json"
_NOT_MOVED = ("cache", "checkpoints", "work", _TICKET)


class Ticket(BaseModel):
    """Ties an --out to its job, so that the same command finds it again."""

    format_version: Literal[1] = 1
    kind: Literal["remote_job"] = "remote_job"
    request_id: str


async def train(
    kind: str,
    data: str,
    config: Mapping[str, Any],
    out: Path,
    settings: Settings,
    *,
    detach: bool,
    as_json: bool,
    name: str | None = None,
    tables: Callable[[dict[str, Any]], Iterable[Table]] = lambda result: (),
) -> None:
    """With a `name`, the result is promoted under it."""
    with RunDirectory(out).lock(marker_file=_TICKET):  # run.json is the server's, and arrives with the result
        async with connect(settings) as client:
            job = await _run(client, kind, data, config, out, detach=detach)
            now = await client.promote(job.out, name) if name and job.result is not None else None
    published = {"published": f"{now.name}@{now.version}"} if now else {}
    if as_json:
        output.print_json((job.result or {}) | {"state": job.state, "job": job.id, "artifact": job.out} | published)
    elif job.result is None:
        print(f"{summary(job)}\nThe same command without --detach follows it, and fetches the result.")
    else:
        output.print_tables(tables(job.result))
        print(f"The result is in {out}, and on the server at {job.out}.")
        if now:
            print(f"It is served as {published['published']}.")
        elif job.result.get("adapter") or job.result.get("policy"):
            print(f"Serve it with: reckon artifacts promote {job.out} --server {settings.server}")


async def _run(client: AsyncClient, kind: str, data: str, config: Mapping[str, Any], out: Path, *, detach: bool) -> Job:
    """The job, with its result in `out` unless it is detached. A name that is no local file is an artifact's."""
    ticket, new = _ticket(out)
    columns = Columns(*(config.get(f"{name}_column") for name in ("question", "answer", "choices")))
    values = dict(config)
    # The other kinds call a model that the server has, by its name there.
    for name in PATH_FIELDS if kind in ("sft", "rl") else ("exclude", "task"):
        if (value := config.get(name)) and not (name == "task" and TASK_NAME.fullmatch(value)):
            values[name] = await _uploaded(client, value, columns, name)
    data = await _uploaded(client, data, columns, "data")
    write_atomically(out / _TICKET, ticket.model_dump_json())
    try:
        job = await client.submit_job(kind, data, values, request_id=ticket.request_id)
    except ReckonError as error:
        if new and not isinstance(error, UnavailableError | DeadlineExceededError):  # there is surely no job
            (out / _TICKET).unlink()
        if "request id" in str(error):
            raise InvalidRequestError(
                f"{out} is for a job with other data or settings; choose another folder"
            ) from None
        raise
    if job.state in ("failed", "cancelled"):
        job = await client.resume_job(job.id)
    if detach:
        return replace(job, result=None)
    output.stderr.print(f"Job {job.id} goes on if you leave. `reckon jobs cancel {job.id}` stops it.", soft_wrap=True)
    job = await follow(client, job.id, lambda text: print(output.plain(text), end="", file=sys.stderr))
    if job.state != "succeeded":
        raise ReckonError(f"job {job.id} {job.state}{job.message and ': '}{job.message}; the same command resumes it")
    for entry in await client.list_artifacts(job.out):
        name = PurePosixPath(entry.path).name
        if name not in _NOT_MOVED and not (out / name).exists():  # each arrives whole, or not at all
            await client.get_artifact(entry.path, out / name)
    return replace(job, result=json.loads(json.dumps(job.result).replace(job.out, json.dumps(str(out))[1:-1])))


def _ticket(out: Path) -> tuple[Ticket, bool]:
    """With whether it is new."""
    if (out / _TICKET).is_file():
        return parse_stored(Ticket, (out / _TICKET).read_bytes(), out / _TICKET, "a job's ticket"), False
    return Ticket(request_id=uuid.uuid4().hex), True


async def _uploaded(client: AsyncClient, name: str, columns: Columns, role: str) -> str:
    path = Path(name)
    if (is_hub := name.startswith(HUB_PREFIX)) or split_sheet_name(name)[1]:
        table = read_table(name, columns, default_split="train" if role == "data" else "test")
        rows = ({table.names[key]: cell for key, cell in row.cells.items()} for row in table.rows)
        with tempfile.TemporaryDirectory(prefix="reckon-") as folder:
            path = Path(folder, f"{PurePosixPath(name.split(':')[1]).name if is_hub else 'data'}.jsonl")
            path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows), encoding="utf-8")
            return await client.put_artifact(path)
    if not path.exists():
        if path.is_absolute() or name.startswith("."):
            raise InvalidRequestError(f"{name}: no such file or folder")
        return name
    if role == "start" and (path / "adapter").is_dir():
        path /= "adapter"
    if role == "task" and path.is_dir():
        path /= TASK_FILE
    output.stderr.print(f"Uploading {path}", soft_wrap=True)
    is_run_output = (path / MANIFEST_FILE).is_file() or (path / "training.json").is_file()
    return await client.put_artifact(path, skip=_NOT_MOVED if is_run_output or role == "model" else ())
