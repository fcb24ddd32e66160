"""Runs one of THOR's jobs on this machine, and prints its result."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any

from reckon.errors import UnsupportedError
from reckon_cli import output
from reckon_cli.job_services import deployment_for
from reckon_cli.model_watch import watch_model
from reckon_cli.policy_tables import build_thor_tables
from reckon_methods.datasets import Example
from reckon_methods.evaluation.tables import Table
from reckon_methods.promotions import NO_ADAPTER
from reckon_methods.run_directory import RunDirectory
from reckon_runtime.settings import Settings
from reckon_trainer.thor import report
from reckon_trainer.thor.config import Config, TirgenConfig
from reckon_trainer.thor.inputs import ADAPTER, DATA, MODEL, read_examples
from reckon_trainer.thor.writing import Author, Writing

_DROPPED_FOR = {
    "too_long": "The question does not fit the model",
    "format": "Cut off, or no marked answer",
    "answer": "Wrong answer",
    "code": "A block failed, or none does real work",
    "prose_solves": "Prose alone solves it",
    "balance": "Thinned, to balance the number of calls",
}


async def train(kind: str, data: str, config: Config, out: Path, settings: Settings, *, as_json: bool) -> None:
    examples = read_examples(data, config)
    if isinstance(config, TirgenConfig):
        with RunDirectory(out, kind).lock() as directory:
            metrics = await _write(examples, config, directory, settings)
            result = report.finish(out, kind, metrics) | {"data": str(out / DATA)}
    else:
        from reckon_cli import weight_training

        if not (learned := await weight_training.learn(kind, examples, config, out, settings)):
            return  # not the leading rank
        result = learned | {
            "model": str(out / MODEL),
            "adapter": str(out / ADAPTER) if config.weights == "lora" else None,
        }
    if as_json:
        output.print_json(result)
        return
    output.print_tables(build_thor_tables(result))
    if isinstance(config, TirgenConfig):
        _print_written(result)
    else:
        _print_learned(result, out)


async def _write(
    examples: Sequence[Example], config: TirgenConfig, directory: RunDirectory, settings: Settings
) -> dict[str, Any]:
    settings = settings.model_copy(update={"model": config.model or settings.model})
    async with AsyncExitStack() as stack:
        deployment = refining = await stack.enter_async_context(deployment_for(("sandbox", "generation"), settings))
        if not await deployment.runs_code():
            raise UnsupportedError("TIRGen needs a sandbox, and none can run here; see `reckon doctor`")
        model = refiner = await deployment.generator.describe(settings.model or "")
        differs = config.refiner not in (None, model.name)
        # A model server may have both models. An embedded engine has one.
        if settings.refiner_base_url or (differs and not settings.base_url and not settings.generation_address):
            own = {"base_url": settings.refiner_base_url, "api_key": settings.refiner_api_key, "engine": "auto"}
            own |= {"model": config.refiner, "generation_address": None}
            refining = await stack.enter_async_context(deployment_for(["generation"], settings.model_copy(update=own)))
        if differs or settings.refiner_base_url:
            refiner = await refining.generator.describe(config.refiner or "")
        authors_models = {"model": (deployment, model)} | (
            {"refiner": (refining, refiner)} if refiner is not model else {}
        )
        for role, (host, info) in authors_models.items():
            probe_model = partial(host.generator.probe_model, info.name, info.adapter or NO_ADAPTER)
            await stack.enter_async_context(watch_model(directory, probe_model, role))
        authors = Author(deployment, deployment.generator, model), Author(deployment, refining.generator, refiner)
        return await Writing(config, *authors).write(examples, directory, output.progress)


def _print_written(result: dict[str, Any]) -> None:
    metrics = result["metrics"]
    rows = [(_DROPPED_FOR[name], f"{count:,}") for name, count in metrics["dropped"].items()]
    output.print_tables([Table("Dropped", ("Why", "Questions"), rows)])
    print(f"Kept {metrics['kept']:,} of {metrics['questions']:,} questions: {result['data']}")
    if metrics["kept"]:
        print(f"Learn from them with: reckon train sft {result['data']} --out DIR")


def _print_learned(result: dict[str, Any], out: Path) -> None:
    metrics = result["metrics"]
    first, last = metrics["first"], metrics["last"]
    rows = [(report.LABELS[name], f"{first[name]:.3f}", f"{last[name]:.3f}") for name in first if name in last]
    output.print_tables([Table(f"{metrics['steps']:,} steps: {out / 'curve.svg'}", ("", "At first", "At last"), rows)])
    if metrics.get("too_long"):
        print(f"Left out {metrics['too_long']:,} solutions that are longer than the context.")
    if idle := metrics["steps"] - metrics["steps_with_updates"]:
        print(f"{idle:,} steps changed nothing: in none of their groups did the rewards differ.")
    print(f"Use it with: reckon solve --strategy tools --model {result['model']} QUESTION")
