"""The embedded engine through `reckon serve` and the SDK, beside transformers' `generate` in bfloat16."""

import argparse
import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from bench.common import served, verdict
from reckon import AsyncClient
from reckon_methods import prompts
from reckon_methods.answers import Grader
from reckon_methods.datasets import Example, load_examples
from reckon_methods.evaluation.statistics import paired_interval
from reckon_methods.problem import Problem
from reckon_methods.sampling.single import attempt_from
from reckon_runtime.settings import DEFAULT_MODEL


@dataclass(frozen=True)
class Reply:
    tokens: int
    answer: str | None


class Baseline:
    def __init__(self, name: str, max_tokens: int) -> None:
        self._tokenizer: Any = AutoTokenizer.from_pretrained(name, padding_side="left")
        self._model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
        self._model.to("cuda" if torch.cuda.is_available() else "cpu")
        self._max_tokens = max_tokens

    def answer(self, examples: Sequence[Example]) -> list[Reply]:
        chats = [[asdict(turn) for turn in Problem(each.question).prompt(prompts.PROSE)] for each in examples]
        batch = self._tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        output = self._model.generate(**batch.to(self._model.device), max_new_tokens=self._max_tokens, do_sample=False)
        replies = []
        for row in output[:, batch["input_ids"].shape[1] :].tolist():
            ended = self._tokenizer.eos_token_id in row
            written = row[: row.index(self._tokenizer.eos_token_id)] if ended else row
            attempt = attempt_from(self._tokenizer.decode(written), cut_off=not ended)
            replies.append(Reply(len(written) + ended, attempt.answer))
        return replies


async def _reckon(address: str, examples: Sequence[Example], max_tokens: int) -> list[Reply]:
    async with AsyncClient(address) as client:
        work = (client.solve(each.question, strategy="cot", max_tokens=max_tokens) for each in examples)
        return [Reply(solution.usage.output_tokens, solution.answer) for solution in await asyncio.gather(*work)]


def _compare(
    title: str, goal: int, batches: list[list[Example]], baseline: Baseline, address: str, max_tokens: int
) -> None:
    """The two take turns, a batch each. Time includes reading the prompts."""
    sides: dict[str, Callable[[list[Example]], list[Reply]]] = {
        "transformers": baseline.answer,
        "Reckon": lambda batch: asyncio.run(_reckon(address, batch, max_tokens)),
    }
    seconds = dict.fromkeys(sides, 0.0)
    replies: dict[str, list[Reply]] = {side: [] for side in sides}
    for batch in batches:
        for side, answer in sides.items():
            started = time.perf_counter()
            replies[side] += answer(batch)
            seconds[side] += time.perf_counter() - started
    golds = [example.gold for batch in batches for example in batch]
    rates, marks = {}, {}
    with Grader() as grader:
        for side in sides:
            rates[side] = sum(reply.tokens for reply in replies[side]) / seconds[side]
            pairs = zip(replies[side], golds, strict=True)
            marks[side] = [bool(reply.answer and grader.equal(reply.answer, gold)) for reply, gold in pairs]
            print(f"{title}, {side}: {rates[side]:.1f} tokens/s, {sum(marks[side])} of {len(golds)} right")
    low, high = paired_interval([ours - theirs for theirs, ours in zip(*marks.values(), strict=True)])
    ratio = rates["Reckon"] / rates["transformers"]
    speeds = f"**{ratio:.2f}x**: {rates['Reckon']:.1f} tokens/s against {rates['transformers']:.1f}"
    right = f"{sum(marks['Reckon'])} right against {sum(marks['transformers'])} of {len(golds)}"
    verdict(title, f"{speeds}; {right} ({100 * low:+.0f} to {100 * high:+.0f} points)", met=ratio >= goal and high >= 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="GSM8K's test questions")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--singles", type=int, default=4, help="questions asked one at a time")
    parser.add_argument("--batches", type=int, default=1, help="batches of 32 questions")
    parser.add_argument("--skip", type=int, default=400, help="questions that other figures use")
    parser.add_argument("--max-tokens", type=int, default=300)
    arguments = parser.parse_args()
    examples = load_examples(arguments.data)[arguments.skip :]
    batches = [examples[32 * index : 32 * (index + 1)] for index in range(arguments.batches)]
    singles = [[example] for example in examples[32 * arguments.batches :][: arguments.singles]]
    baseline = Baseline(arguments.model, arguments.max_tokens)
    with served("reasoner", "generation", "--model", arguments.model) as server:
        for title, goal, work in (("Engine, one stream", 3, singles), ("Engine, 32 streams", 2, batches)):
            if work:
                _compare(title, goal, work, baseline, server.address, arguments.max_tokens)


if __name__ == "__main__":
    main()
