from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from reckon_cli.flags import BaseUrl, Column, Json, ModelName, Server, SettingsFile, Where

Start = Annotated[str | None, Parameter(help="The --out of an earlier job, whose LoRA adapter this one goes on with.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Job:
    out: Annotated[Path, Parameter(help="The job's folder. Run the same command again to resume.")]
    config: Annotated[Path | None, Parameter(help="A TOML file of training settings. Flags outrank it.")] = None
    model: ModelName = None
    limit: Annotated[int | None, Parameter(help="Use only the first rows.")] = None
    seed: Annotated[int | None, Parameter(help="For sampling, the data's order and new weights (0).")] = None
    base_url: BaseUrl = None
    server: Server = None
    detach: Annotated[bool, Parameter(help="With --server: submit the job, and do not wait for it.")] = False
    settings: SettingsFile = None
    question_column: Column = None
    answer_column: Column = None
    choices_column: Column = None
    as_json: Json = False


async def tirgen(data: str, /, *, job: Job, refiner: str | None = None) -> None:
    """Write solutions that mix reasoning with code, for the cold start.

    Parameters
    ----------
    data
        Training questions with their answers, as for `eval`.
    refiner
        The model that turns a step's calculation into code. By default, the generator itself.
    """
    await _train("tirgen", data, job, refiner=refiner)


async def sft(data: str, /, *, job: Job, start: Start = None, epochs: float | None = None) -> None:
    """Fine-tune a model on written solutions: the cold start.

    Parameters
    ----------
    data
        TIRGen's data.jsonl or its --out; or any data file with a question, an answer and a solution in each row.
    epochs
        Passes over the data (1).
    """
    await _train(
        "sft", str(Path(data) / "data.jsonl") if Path(data).is_dir() else data, job, start=start, epochs=epochs
    )


async def rl(data: str, /, *, job: Job, start: Start = None, steps: int | None = None) -> None:
    """Train a model with GRPO, on whole episodes and on the steps whose code failed.

    Parameters
    ----------
    data
        Training questions with their answers, as for `eval`.
    steps
        Rounds of rollouts to learn from (100). A finished job goes on if this is raised.
    """
    await _train("rl", data, job, start=start, steps=steps)


async def _train(kind: str, data: str, job: Job, **flags: Any) -> None:
    from reckon.errors import InvalidRequestError
    from reckon_cli import services
    from reckon_runtime.config import load_config
    from reckon_trainer.thor.config import CONFIGS

    if kind == "sft" and job.base_url:
        raise InvalidRequestError("the cold start calls no model server; leave out --base-url")
    settings = services.settings_for(Where(base_url=job.base_url, server=job.server, settings=job.settings))
    shared = ("model", "limit", "seed", "question_column", "answer_column", "choices_column")
    config = load_config(CONFIGS[kind], job.config, {name: getattr(job, name) for name in shared}, flags)
    if settings.server:
        from reckon_cli import remote_training
        from reckon_cli.policy_tables import build_thor_tables

        given = config.model_dump(exclude_unset=True)
        await remote_training.train(
            kind, data, given, job.out, settings, detach=job.detach, as_json=job.as_json, tables=build_thor_tables
        )
    elif job.detach:
        raise InvalidRequestError("--detach needs --server")
    else:
        from reckon_cli import thor_training

        await thor_training.train(kind, data, config, job.out, settings, as_json=job.as_json)
