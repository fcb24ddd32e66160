"""SFT and RL on one GPU, with Qwen2.5's architectures and random weights: speed against TRL, and FLOPs utilisation.

Each job runs in a process of its own, one at a time. docs/training.md states the FLOPs formula.
"""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, TypeVar
from unittest.mock import patch

import cyclopts
import torch
from torch import nn

from bench.random_qwen import save_random_model
from bench.training import generate_questions, get_step_timings, run_job, run_reckon_rl, time_trl
from reckon_methods import prompts
from reckon_methods.datasets import Example
from reckon_trainer.thor import checkpoints
from reckon_trainer.thor.config import RlConfig, SftConfig
from reckon_trainer.thor.job import Job
from reckon_trainer.thor.learner import Learner
from reckon_trainer.thor.packing import Pack

_T = TypeVar("_T")
_H100_PEAK_TFLOPS = 989.4  # dense bfloat16, SXM; an H200's is the same
# Rollouts in one of TRL's forward passes, sized by estimate to fit 80 GB without gradient checkpointing.
_TRL_MICROBATCH_SIZES = {"1.5b": 16, "7b": 8}
_SFT_BATCH_SIZE = 64
_SFT_SENTENCES_PER_SOLUTION = 20


@dataclass(frozen=True)
class JobResult:
    metrics: list[dict[str, float]]
    step_flops: list[int]
    peak_memory_bytes: int

    def format_utilisation(self, peak_tflops: float) -> str:
        """Return the median and the range of the update's utilisation, over all steps but the first."""
        seconds = [step["seconds"] - step["seconds_waiting"] for step in self.metrics][1:]
        ratios = [flops / time / peak_tflops / 1e12 for flops, time in zip(self.step_flops[1:], seconds, strict=True)]
        rows = median(step["tokens_read"] for step in self.metrics[1:])
        return (
            f"update {median(seconds):.2f} s for {rows:,.0f} tokens; MFU {median(ratios):.1%} "
            f"({min(ratios):.1%} to {max(ratios):.1%}); peak memory {self.peak_memory_bytes / 2**30:.0f} GiB"
        )


def count_model_flops(model: Any, packs: Sequence[Pack]) -> int:
    """Count the matrix products of one forward and backward pass over `packs`, with no recomputation or padding."""
    config, head = model.config, model.get_output_embeddings()

    def count_row_flops(linear: nn.Linear) -> int:
        return (6 if linear.weight.requires_grad else 4) * linear.weight.numel()

    linears = [module for module in model.modules() if isinstance(module, nn.Linear) and module is not head]
    row_count = sum(len(packed.tokens) for packed in packs)
    logit_row_count = sum(len(set(packed.predictors)) for packed in packs)
    query_key_pairs = sum(position + 1 for packed in packs for position in packed.positions)
    return int(
        row_count * sum(map(count_row_flops, linears))
        + logit_row_count * count_row_flops(head)
        + query_key_pairs * 12 * config.num_hidden_layers * config.hidden_size
    )


def measure_job(run: Callable[[], list[dict[str, float]]], *, save: bool) -> JobResult:
    """Run a job with one update in each step, recording its packs. Without `save`, it writes no weights."""
    step_packs: list[tuple[Any, Sequence[Pack]]] = []
    accumulate_gradients = Learner.accumulate_gradients

    def record_packs(learner: Learner, packs: Sequence[Pack], old_logprobs: Any) -> torch.Tensor:
        step_packs.append((learner.weights.policy.model, packs))
        return accumulate_gradients(learner, packs, old_logprobs)

    with ExitStack() as stack:
        stack.enter_context(patch.object(Learner, "accumulate_gradients", record_packs))
        if not save:
            stack.enter_context(patch.object(checkpoints, "save"))
            stack.enter_context(patch.object(Job, "_finish"))
        metrics = run()
    step_flops = [count_model_flops(model, packs) for model, packs in step_packs]
    return JobResult(metrics, step_flops, torch.cuda.max_memory_allocated())


def run_reckon_sft(config: SftConfig, steps: int) -> list[dict[str, float]]:
    """Run an SFT job of `steps` steps, on solutions of several hundred tokens."""
    questions = generate_questions(config.batch * steps)
    solutions = (islice(cycle(questions), line, line + _SFT_SENTENCES_PER_SOLUTION) for line in range(len(questions)))
    examples = [
        Example(line, question, "0", "answer", solution=" ".join(sentences))
        for line, (question, sentences) in enumerate(zip(questions, solutions, strict=True))
    ]
    return run_job("sft", examples, config)


def main(
    *,
    cases: Sequence[str] = ("1.5b-lora", "1.5b-full", "7b-lora"),
    jobs: Sequence[str] = ("sft", "rl", "trl"),
    groups: int = 8,
    size: int = 16,
    tokens: int = 256,
    steps: int = 4,
    peak_tflops: float = _H100_PEAK_TFLOPS,
    models: Path | None = None,
    save: bool = False,
) -> None:
    """Run `steps` steps of each of `jobs` for each of `cases`. The first step is a warm-up, and is not counted.

    `models` keeps the random models between runs. With `save`, jobs also write their checkpoints and results.
    """
    with ExitStack() as stack:
        models = models or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # All workers start now, so that their imports overlap. None touches the GPU until its turn.
        workers = [ProcessPoolExecutor(1, get_context("spawn")) for _ in range(len(cases) * (len(jobs) + 1))]
        for future in [stack.enter_context(worker).submit(generate_questions, 0) for worker in workers]:
            future.result()

        def run_in_worker(function: Callable[[], _T]) -> _T:
            with workers.pop() as worker:
                return worker.submit(function).result()

        for case in cases:
            architecture, weights = case.split("-")
            model = models / architecture
            if not model.exists():
                corpus = [prompts.TOOLS, *generate_questions(1000)]
                run_in_worker(partial(save_random_model, model, architecture, corpus))
            shared: dict[str, Any] = {"model": str(model), "weights": weights}
            rl_config = RlConfig(
                **shared,
                steps=steps,
                groups=groups,
                group_size=size,
                attempt_tokens=tokens,
                step_level=False,
                refills=0,
            )
            if "sft" in jobs:
                run_sft = partial(run_reckon_sft, SftConfig(**shared, batch=_SFT_BATCH_SIZE), steps)
                result = run_in_worker(partial(measure_job, run_sft, save=save))
                print(f"{case} SFT: {result.format_utilisation(peak_tflops)}", flush=True)
            if "rl" in jobs:
                result = run_in_worker(partial(measure_job, partial(run_reckon_rl, rl_config), save=save))
                reckon, gap = get_step_timings(result.metrics), max(step["logprob_gap"] for step in result.metrics)
                print(f"{case} RL: {result.format_utilisation(peak_tflops)}; logprob_gap {gap:.3f}")
                print(f"{case} RL: {reckon.format_summary()}", flush=True)
            if "trl" in jobs:
                trl = run_in_worker(partial(time_trl, rl_config, _TRL_MICROBATCH_SIZES[architecture]))
                print(f"{case} TRL: {trl.format_summary()}", flush=True)
            if "rl" in jobs and "trl" in jobs:
                print(f"{case} speed-up: {trl.median_seconds / reckon.median_seconds:.2f}x", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
