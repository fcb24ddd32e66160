"""Reads and checks what a navigator's job is given, with no torch."""

import re

from reckon.errors import InvalidRequestError
from reckon_methods.datasets import Columns, Example, load_examples, read_table
from reckon_methods.run_directory import RunDirectory


def logged_strategy(log: RunDirectory, strategy: str | None, exclude: str | None, limit: int | None) -> str:
    logged = log.settings.get("trains")
    if logged is None:
        raise InvalidRequestError(f"{log.path} is not the --out of a navigator's training")
    if strategy not in (None, logged):
        raise InvalidRequestError(f"{log.path} holds a log for {logged}, not for {strategy}")
    if exclude or limit:
        raise InvalidRequestError("--exclude and --limit pick among a data file's questions, not among a log's")
    return str(logged)


def training_examples(data: str, exclude: str | None, columns: Columns) -> tuple[list[Example], int]:
    """Each question once, so that none is both learned from and held out. With how many were left out."""
    examples = load_examples(read_table(data, columns, default_split="train"), columns)
    seen = {_wording(example) for example in load_examples(exclude, columns)} if exclude else set()
    kept = []
    for example in examples:
        if (wording := _wording(example)) not in seen:
            seen.add(wording)
            kept.append(example)
    if not kept:
        raise InvalidRequestError(f"every question in {data} is in {exclude} too")
    return kept, len(examples) - len(kept)


def _wording(example: Example) -> str:
    return re.sub(r"\s+", "", example.question.casefold())
