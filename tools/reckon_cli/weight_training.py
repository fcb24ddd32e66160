"""Puts together a job that changes weights: its ranks, its course, and for RL its own services."""

import os
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack, aclosing
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from reckon.errors import InvalidRequestError, UnsupportedError
from reckon_cli import output
from reckon_cli.job_services import deployment_for
from reckon_cli.model_watch import watch_model
from reckon_methods.datasets import Example
from reckon_methods.promotions import NO_ADAPTER
from reckon_methods.run_directory import RunDirectory
from reckon_methods.storage import hash_weights, write_atomically
from reckon_runtime.host import serve_metrics
from reckon_runtime.settings import DEFAULT_MODEL, Settings
from reckon_trainer.thor import report
from reckon_trainer.thor.config import RlConfig, SftConfig
from reckon_trainer.thor.course import Course
from reckon_trainer.thor.folder import load_state, prepare_scratch
from reckon_trainer.thor.inputs import identity, starting_adapter
from reckon_trainer.thor.rl import Reinforcement
from reckon_trainer.thor.sft import ColdStart


async def learn(
    kind: str, examples: Sequence[Example], config: SftConfig | RlConfig, out: Path, settings: Settings
) -> dict[str, Any] | None:
    """Gives the result, on the leading rank."""
    adapted = config.start and starting_adapter(Path(config.start))[1]
    named = config.model or adapted or settings.model
    if not named and kind == "rl" and (settings.base_url or settings.generation_address):
        raise InvalidRequestError("the learner needs the weights that the server has; name them with --model")
    name = named or DEFAULT_MODEL
    source = str(Path(name).resolve()) if Path(name).is_dir() else name
    if isinstance(config, RlConfig) and config.weights == "full" and settings.base_url and not settings.swap_weights:
        raise InvalidRequestError(
            "full weights replace the model server's own; if it serves nobody else, set RECKON_SWAP_WEIGHTS=true"
        )
    directory = RunDirectory(out, kind)
    run_settings = identity(kind, source, config, examples)
    claim = partial(directory.claim, run_settings, defaults=type(config)().model_dump())
    is_launcher = config.devices * config.nodes > 1 and "LOCAL_RANK" not in os.environ
    is_main_process = _is_main_process(is_launcher=is_launcher)
    async with AsyncExitStack() as stack:
        if is_main_process:
            stack.enter_context(directory.lock())
        state = load_state(directory, run_settings)
        if is_main_process:
            claim()
        if is_launcher:
            await stack.aclose()  # rank 0 takes the lock again
            _start_ranks(config.devices, config.nodes)

        # torch takes seconds to load, so bad input is refused first
        from reckon_generation.embedded.prompter import LocalPrompter
        from reckon_trainer.thor.job import Job

        job = Job(kind, source, config, directory, state)
        if not is_main_process:
            await job.load(settings)
            await job.train(None, output.progress)
            return None
        serve_metrics(settings, stack)
        course: Course
        learner, left_out = await job.load(settings), {}
        weights = learner.weights
        if isinstance(config, RlConfig):
            engine_settings = {"model": name}
            course = await _reinforcement(
                examples, config, directory, settings.model_copy(update=engine_settings), stack
            )
        else:
            context, tokenizer = min(config.context, weights.context_length or config.context), weights.tokenizer
            course = await ColdStart.of(examples, config, LocalPrompter(tokenizer), tokenizer.eos_token_id, context)
            left_out = {"too_long": course.too_long}
        claim({"the model's weights": _hash_model(source)})
        steps = await job.train(course, output.progress)
        write_atomically(out / "curve.svg", report.curve(steps))
        return report.finish(out, kind, report.summary(steps) | left_out)


async def _reinforcement(
    examples: Sequence[Example], config: RlConfig, directory: RunDirectory, settings: Settings, stack: AsyncExitStack
) -> Reinforcement:
    """Replicas that run elsewhere find the versions in the artifact folder, which they must share."""
    work = prepare_scratch(directory)
    if not settings.generation_address:
        own = {"artifacts": work, "swap_weights": True, "generation_cache": None, "max_batch": config.concurrency}
        settings = settings.model_copy(update=own)
    deployment = await stack.enter_async_context(deployment_for(("sandbox", "generation"), settings))
    if not await deployment.runs_code():
        raise UnsupportedError("RL needs a sandbox, and none can run here; see `reckon doctor`")
    model = await deployment.generator.describe(settings.model or "", NO_ADAPTER)
    if not model.token_ids:
        raise UnsupportedError("RL needs the ids that were sampled, which a chat-only server does not give; use vLLM")
    if config.weights == "lora":  # a full-weight job replaces the server's weights itself
        probe_model = partial(deployment.generator.probe_model, model.name, NO_ADAPTER)
        await stack.enter_async_context(watch_model(directory, probe_model))
    course = Reinforcement(examples, config, deployment, model, settings.artifacts / "adapters")
    return await stack.enter_async_context(aclosing(course))


def _is_main_process(*, is_launcher: bool) -> bool:
    """Tell whether this is the only process, rank 0, or the process that launches rank 0."""
    if "LOCAL_RANK" in os.environ:
        return not int(os.environ.get("RANK", 0))
    return not (is_launcher and int(os.environ.get("PET_NODE_RANK", 0)))


def _hash_model(source: str) -> str:
    """Fingerprint a loaded model's files, in a local directory or in the Hugging Face cache."""
    from huggingface_hub import try_to_load_from_cache

    from reckon_runtime.pretrained import model_source

    directory = Path(model_source(source))
    if not directory.is_dir():
        directory = Path(str(try_to_load_from_cache(source, "config.json"))).parent
    return hash_weights(directory)


def _start_ranks(devices: int, nodes: int) -> NoReturn:
    """Becomes torchrun, which runs this command once for each device. It reads PET_NODE_RANK and PET_MASTER_ADDR."""
    where = [f"--nnodes={nodes}"] if nodes > 1 else ["--standalone", "--local-addr=127.0.0.1"]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={devices}", *where]
    os.execv(sys.executable, [*launcher, "-m", "reckon_cli", *sys.argv[1:]])
