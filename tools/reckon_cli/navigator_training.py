"""Runs a navigator's training job in this process, and prints its result."""

from functools import partial
from pathlib import Path
from typing import Any

from reckon.errors import InvalidRequestError
from reckon_cli import output
from reckon_cli.job_services import deployment_for
from reckon_cli.local_files import with_cache
from reckon_cli.model_watch import watch_model
from reckon_cli.policy_tables import navigator_tables
from reckon_methods.datasets import Columns, shown_name
from reckon_methods.navigation.draws import PROGRAM
from reckon_methods.navigation.policy_file import POLICY_FILE, PolicyFile
from reckon_methods.navigation.store import PolicyStore
from reckon_methods.options import Options
from reckon_methods.promotions import NO_ADAPTER
from reckon_methods.run_directory import RunDirectory
from reckon_runtime.config import load_config
from reckon_runtime.settings import Settings
from reckon_trainer.navigator.collector import Collector
from reckon_trainer.navigator.config import Config
from reckon_trainer.navigator.inputs import training_examples
from reckon_trainer.navigator.job import Job
from reckon_trainer.progress import noted

_CALLED = ("generation", "prm", "sandbox")


def job(config: Path | None, out: Path, flags: dict[str, Any]) -> Job:
    return Job(load_config(Config, config, flags), out, noted(output.progress, out))


async def from_data(
    job: Job,
    data: str,
    exclude: str | None,
    columns: Columns,
    folder: RunDirectory,
    settings: Settings,
    concurrency: int,
) -> dict[str, Any]:
    examples, left_out = training_examples(data, exclude, columns)
    if left_out:
        output.stderr.print(f"Left out {left_out:,} questions that are repeated or excluded.")
    codes = PROGRAM in job.config.blocks or any(example.tests for example in examples)
    called = _CALLED if codes else set(_CALLED) - {"sandbox"}
    async with deployment_for(called, with_cache(settings, folder.path)) as deployment:
        if PROGRAM in job.config.blocks and not await deployment.runs_code():
            raise InvalidRequestError(f"no sandbox can run here; train with --without {PROGRAM}")
        model = await deployment.generator.describe(settings.model or "")
        options = Options(attempt_tokens=job.config.attempt_tokens, seed=job.config.seed, prm=settings.prm or "")
        collector = Collector(deployment, model, options, folder, concurrency, job.progress)
        async with watch_model(
            folder, partial(deployment.generator.probe_model, model.name, model.adapter or NO_ADAPTER)
        ):
            return await job.from_questions(shown_name(data), examples, collector)


def finish(result: dict[str, Any], out: Path, name: str | None, settings: Settings, *, as_json: bool) -> None:
    file = out / POLICY_FILE
    published = name and PolicyStore.under(settings.artifacts).publish(name, PolicyFile.read(file, str(file)))
    if as_json:
        output.print_json(result | {"policy": str(file), "published": published})
        return
    metrics = result["metrics"]
    output.print_tables(navigator_tables(result))
    print(f"Learned from {metrics['episodes']:,} episodes on {metrics['questions']:,} questions: {out / 'curve.svg'}")
    print(f"Use it with: --strategy {result['strategy']} --policy {published or out}")
