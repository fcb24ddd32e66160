"""Reads and checks what a job is given. Nothing here loads a model, or torch."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reckon_methods.answers import extract_answer
from reckon_methods.datasets import Columns, Example, load_examples, read_table
from reckon_methods.errors import InputError
from reckon_methods.storage import fingerprint
from reckon_runtime.config import load_config
from reckon_trainer.thor.config import CONFIGS, Config, LearningConfig, SftConfig

ADAPTER = "adapter"
MODEL = "model"
DATA = "data.jsonl"
# These change how a job is run or how long, but not what any step learns.
_MAY_CHANGE = {"steps", "pack_tokens", "recompute", "checkpoint_every", "concurrency", "outage_seconds"}
_MAY_CHANGE |= {"devices", "nodes", "compile"}


def check(kind: str, data: Path, config: Mapping[str, Any]) -> Config:
    checked: Config = load_config(CONFIGS[kind], None, config)
    read_examples(str(data), checked)
    if isinstance(checked, LearningConfig) and checked.start:
        starting_adapter(Path(checked.start))
    return checked


def read_examples(data: str, config: Config) -> list[Example]:
    """A question that is repeated counts once, except for the cold start, where each row has its own solution."""
    columns = Columns(question=config.question_column, answer=config.answer_column, choices=config.choices_column)
    table = read_table(data, columns, default_split="train")
    examples = load_examples(table, columns)
    for example in examples:
        if example.tests:
            raise table.error(example.line, "this is a coding task; THOR trains on questions with a final answer")
        if isinstance(config, SftConfig) and not example.solution:
            raise table.error(example.line, "the cold start needs a solution; `reckon train tirgen` writes them")
    if isinstance(config, SftConfig):
        return [_with_final_answer(example) for example in examples[: config.limit]]
    first: dict[str, Example] = {}
    for example in examples:
        first.setdefault(re.sub(r"\s+", "", example.question), example)
    return list(first.values())[: config.limit]


def starting_adapter(start: Path) -> tuple[Path, str]:
    """The adapter in an earlier job's --out, or a peft folder itself, and the name of the model that it adapts."""
    folder = start / ADAPTER if (start / ADAPTER).is_dir() else start
    try:
        described = json.loads((folder / "adapter_config.json").read_bytes())
        if described["peft_type"] == "LORA" and (folder / "adapter_model.safetensors").is_file():
            return folder, str(described["base_model_name_or_path"])
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise InputError(f"{start} holds no LoRA adapter to start from; give the --out of a finished job")


def identity(kind: str, model: str, config: LearningConfig, examples: Sequence[Example]) -> dict[str, Any]:
    """What must stay the same for a job to resume."""
    data = fingerprint([(each.question, each.gold, each.solution) for each in examples])
    start = config.start and str(Path(config.start).resolve())
    return {"kind": kind} | config.model_dump(exclude=_MAY_CHANGE) | {"model": model, "start": start, "data": data}


def _with_final_answer(example: Example) -> Example:
    if extract_answer(example.solution or "", marked_only=True) is not None:
        return example
    return replace(example, solution=f"{example.solution}\n\nThe answer is \\boxed{{{example.gold}}}.")
