"""One RL step against TRL's GRPOTrainer: the same model, trained parameters, prompts, group size and length limit.

TRL has no tool loop here, so on both sides a rollout is one call, and its reward is random. No group is dropped.
"""

import asyncio
import json
import tempfile
import time
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from random import Random
from statistics import fmean, median
from typing import Any
from unittest.mock import patch

import cyclopts
import peft
import torch
from datasets import Dataset
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer  # type: ignore[attr-defined]

from bench.common import verdict
from demo.problems import problems
from reckon_cli import weight_training
from reckon_methods import prompts
from reckon_methods.datasets import Example
from reckon_methods.generation import Usage
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.tools.action import Action
from reckon_methods.tools.loop import Round, Trajectory
from reckon_runtime.settings import Settings
from reckon_trainer.thor.config import RlConfig, SftConfig
from reckon_trainer.thor.groups import Rollout
from reckon_trainer.thor.rollouts import Episode, Sampler
from reckon_trainer.thor.targets import Piece


@dataclass(frozen=True)
class StepTimings:
    step_seconds: list[float]
    mean_rollout_tokens: float

    @property
    def median_seconds(self) -> float:
        """The first step is a warm-up, and is not counted."""
        return median(self.step_seconds[1:])

    def format_summary(self) -> str:
        """Return one line with the median, each counted step and the rollout length."""
        steps = ", ".join(f"{seconds:.2f}" for seconds in self.step_seconds[1:])
        return f"{self.median_seconds:6.2f} s a step ({steps}); {self.mean_rollout_tokens:.1f} tokens a rollout"


def main(
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct", groups: int = 4, size: int = 8, tokens: int = 64, steps: int = 4
) -> None:
    """Time `steps` steps of each trainer with LoRA, on `groups` groups of `size` rollouts of at most `tokens`."""
    config = RlConfig(
        model=model, steps=steps, groups=groups, group_size=size, attempt_tokens=tokens, step_level=False, refills=0
    )
    reckon, trl = get_step_timings(run_reckon_rl(config)), time_trl(config, microbatch_size=size)
    print(f"Reckon {reckon.format_summary()}\nTRL    {trl.format_summary()}")
    speedup = trl.median_seconds / reckon.median_seconds
    result = f"**{speedup:.2f}x**: {reckon.median_seconds:.1f} s against {trl.median_seconds:.1f}"
    verdict("An RL step", result, met=speedup >= 2)


def generate_questions(count: int) -> list[str]:
    """Return the first `count` word problems of a fixed seed."""
    return [row["question"] for row in islice(problems("bench"), count)]


def run_job(kind: str, examples: list[Example], config: SftConfig | RlConfig) -> list[dict[str, float]]:
    """Run a training job as `reckon train` does, and return the metrics of each step."""
    with tempfile.TemporaryDirectory() as output_directory:
        asyncio.run(weight_training.learn(kind, examples, config, Path(output_directory), Settings(sandbox_warm=False)))
        lines = Path(output_directory, "metrics.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def run_reckon_rl(config: RlConfig) -> list[dict[str, float]]:
    """Run an RL job whose rollouts are one call each, and return the metrics of each step."""

    async def sample_one_call(sampler: Sampler, example: Example, seed: str) -> Episode:
        async def play(run: Run, pieces: list[Piece]) -> Episode:
            messages = Problem(example.question).prompt(prompts.TOOLS)
            await run.complete(messages, max_tokens=config.attempt_tokens)
            trajectory = Trajectory(messages, [Round(Action((), "", None, "", Usage(), 0), None)])
            return Episode(Rollout(tuple(pieces), Random(seed).random(), sampler.version), trajectory, answered=True)

        return await sampler.outlasting_faults(play, seed)

    questions = generate_questions(config.groups * config.steps)
    examples = [Example(line, question, "0", "answer") for line, question in enumerate(questions)]
    with patch.object(Sampler, "episode", sample_one_call):
        return run_job("rl", examples, config)


def get_step_timings(metrics: list[dict[str, float]]) -> StepTimings:
    """Extract the timings from an RL job's per-step `metrics`."""
    return StepTimings([step["seconds"] for step in metrics], fmean(step["episode/tokens"] for step in metrics))


def time_trl(config: RlConfig, microbatch_size: int) -> StepTimings:
    """Run GRPOTrainer on the work of `config`, with `microbatch_size` rollouts in each forward pass."""
    step_seconds: list[float] = []
    rollout_lengths: list[int] = []
    random, has_cuda, is_lora = Random(0), torch.cuda.is_available(), config.weights == "lora"

    class StepTimer(TrainerCallback):
        def on_step_begin(self, *_: Any, **__: Any) -> None:
            self.start_time = time.monotonic()

        def on_step_end(self, *_: Any, **__: Any) -> None:
            if has_cuda:
                torch.cuda.synchronize()
            step_seconds.append(time.monotonic() - self.start_time)

    def draw_rewards(completion_ids: list[list[int]], **_: Any) -> list[float | None]:
        rollout_lengths.extend(map(len, completion_ids))
        return [random.random() for _ in completion_ids]

    questions = generate_questions(config.groups * config.steps)
    rows = [{"prompt": list(map(asdict, Problem(question).prompt(prompts.TOOLS)))} for question in questions]
    with tempfile.TemporaryDirectory() as output_directory:
        arguments = GRPOConfig(
            output_directory,
            max_steps=config.steps,
            num_generations=config.group_size,
            per_device_train_batch_size=microbatch_size,
            gradient_accumulation_steps=config.groups * config.group_size // microbatch_size,
            max_completion_length=config.attempt_tokens,
            loss_type="grpo",
            beta=0,
            bf16=True,
            model_init_kwargs={"dtype": "bfloat16" if is_lora else "float32"},  # trained parameters are float32
            gradient_checkpointing=False,  # its fastest
            use_cpu=not has_cuda,
            save_strategy="no",
            logging_strategy="no",
            disable_tqdm=True,
        )
        lora = peft.LoraConfig(r=config.lora_rank, lora_alpha=2 * config.lora_rank, target_modules="all-linear")
        GRPOTrainer(
            str(config.model),
            draw_rewards,
            arguments,
            Dataset.from_list(rows),
            callbacks=[StepTimer()],
            peft_config=lora if is_lora else None,
        ).train()
    return StepTimings(step_seconds, fmean(rollout_lengths))


if __name__ == "__main__":
    cyclopts.run(main)
