"""Reaches the trainer, and shows its jobs."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import AbstractAsyncContextManager

from reckon import AsyncClient, Job
from reckon.errors import UnavailableError
from reckon_cli import output, services
from reckon_runtime.settings import Settings

_PATIENCE_SECONDS = 300
_PROGRESS_SECONDS = 15


def connect(settings: Settings, also: Collection[str] = ()) -> AbstractAsyncContextManager[AsyncClient]:
    """With no server, a trainer in this process works on the artifact folder, and starts no job."""
    changes = {"token": settings.admin_token or settings.token, "max_jobs": 0, "job_template": None}
    return services.connect(settings.model_copy(update=changes), ["trainer", *also])


async def follow(client: AsyncClient, job_id: str, show: Callable[[str], object]) -> Job:
    """Shows the log until the job ends. It outlasts a restart of the trainer."""
    offset, lost, shown, status = 0, 0.0, 0.0, None
    while True:
        try:
            async for update in client.watch_job(job_id, log_offset=offset):
                job, offset, lost = update.job, update.log_offset, 0.0
                show(update.log)
                if status != (job.state, job.message) or time.monotonic() > shown + _PROGRESS_SECONDS:
                    status, shown = (job.state, job.message), time.monotonic()
                    output.stderr.print(output.plain(summary(job)), soft_wrap=True)
            return job
        except UnavailableError:
            lost = lost or time.monotonic()
            if status is None or time.monotonic() > lost + _PATIENCE_SECONDS:
                raise
            await asyncio.sleep(1)


def summary(job: Job) -> str:
    progress = f", step {job.step:,} of {job.steps:,}" if job.steps and job.state != "succeeded" else ""
    return f"Job {job.id} ({job.kind}): {job.state}{progress}{job.message and '; '}{job.message}"


def show(job: Job, *, as_json: bool) -> None:
    output.print_json(job) if as_json else print(output.plain(summary(job)))
