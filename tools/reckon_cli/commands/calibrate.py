from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from reckon_cli.flags import Json, Where


async def calibrate(
    task: str,
    /,
    *,
    out: Path,
    trials: Annotated[int, Parameter(validator=Number(gte=1, lte=10_000))] = 32,
    max_size: Annotated[int | None, Parameter(validator=Number(gte=1))] = None,
    paper: bool = False,
    concurrency: Annotated[int, Parameter(validator=Number(gte=1, lte=1024))] = 64,
    as_json: Json = False,
    where: Where = Where(),
) -> None:
    """Measure how often the model gets each of a task's operations right, by size. Run it again to resume.

    Parameters
    ----------
    task
        As for `reckon plan`.
    out
        The JSON file for the success table. Its plot and its trials are kept beside it.
    trials
        For each operation and size. Raise it later to add more.
    max_size
        Measure nothing larger.
    paper
        Measure the paper's operations, for `reckon train planner --paper`.
    concurrency
        Trials in progress at once.
    """
    from reckon_cli import calibrating, planning, services
    from reckon_methods.graphs.calibration.trials import probes_of

    job = calibrating.Calibration(out, trials, max_size, "paper" if paper else "default", concurrency)
    job.check_out()
    with planning.installed(task, services.settings_for(where)) as (name, _, settings):
        if not planning.is_remote(settings):  # bad input is refused before any model loads
            probes_of(planning.find_task(name, settings), job.mode)
        with job.lock_trials():
            async with services.connect(settings, [*planning.services_for(settings), "reasoner"]) as client:
                table = await job.run(client, name, settings.model)
    job.show(table, as_json=as_json)
