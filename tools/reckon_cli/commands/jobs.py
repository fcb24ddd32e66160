from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from cyclopts import App, Parameter
from cyclopts.validators import Number

from reckon_cli.flags import Json, Reach

jobs = App(
    name="jobs",
    help="List, follow, cancel and resume the trainer's jobs. With --server, each takes RECKON_ADMIN_TOKEN.",
)


@jobs.command(name="list")
async def list_jobs(
    *,
    limit: Annotated[int, Parameter(validator=Number(gte=1, lte=10_000))] = 100,
    reach: Reach = Reach(),
    as_json: Json = False,
) -> None:
    """Show the newest jobs."""
    from reckon_cli import output, services, trainer_client
    from reckon_methods.evaluation.tables import Table

    async with trainer_client.connect(services.settings_for(reach)) as client:
        found = await client.list_jobs(limit)
    if as_json:
        output.print_json({"jobs": found})
    elif not found:
        print("There are no jobs. `reckon train KIND DATA --out DIR --server HOST:PORT` submits one.")
    else:
        rows = [
            (
                *(job.id, job.kind, job.state, f"{job.step:,}/{job.steps:,}" if job.steps else ""),
                *(f"{datetime.fromtimestamp(job.created):%Y-%m-%d %H:%M}", output.plain(job.message)),
            )
            for job in found
        ]
        output.print_tables([Table("Jobs", ("Id", "Kind", "State", "Step", "Submitted", "Note"), rows)])


@jobs.command
async def logs(job: str, /, *, follow: bool = False, reach: Reach = Reach(), as_json: Json = False) -> None:
    """Print a job's log.

    Parameters
    ----------
    job
        Its id.
    follow
        Go on until the job ends.
    """
    from reckon_cli import output, services, trainer_client

    pieces: list[str] = []
    show = pieces.append if as_json else lambda text: print(output.plain(text), end="", flush=True)
    async with trainer_client.connect(services.settings_for(reach)) as client:
        if follow:
            last = await trainer_client.follow(client, job, show)
        else:
            async for update in client.watch_job(job, follow=False):
                show(update.log)
                last = update.job
    if as_json:
        output.print_json(asdict(last) | {"log": "".join(pieces)})


@jobs.command
async def cancel(job: str, /, *, reach: Reach = Reach(), as_json: Json = False) -> None:
    """Stop a job, and keep what it has saved.

    Parameters
    ----------
    job
        Its id.
    """
    import asyncio
    from contextlib import suppress

    from reckon_cli import services, trainer_client

    async with trainer_client.connect(services.settings_for(reach)) as client:
        last = await client.cancel_job(job)
        with suppress(TimeoutError):
            async with asyncio.timeout(30):
                async for update in client.watch_job(job):
                    last = update.job
    trainer_client.show(last, as_json=as_json)


@jobs.command
async def resume(job: str, /, *, reach: Reach = Reach(), as_json: Json = False) -> None:
    """Queue a failed or cancelled job again. It goes on from what it had saved, once `reckon serve` has a place.

    Parameters
    ----------
    job
        Its id.
    """
    from reckon_cli import services, trainer_client

    async with trainer_client.connect(services.settings_for(reach)) as client:
        trainer_client.show(await client.resume_job(job), as_json=as_json)
