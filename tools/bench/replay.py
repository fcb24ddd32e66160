"""Evaluates `cot` and `auto` with default settings on recorded samples of thinking models.

Usage: python -m bench.replay POOLS_DIRECTORY [--episodes N]

The directory has one MODEL__DATASET.jsonl.gz for each pool. A row has `id`, `gold` and `samples`, and a sample has
`answer`, `correct` and `output_tokens`.
"""

import argparse
import asyncio
import gzip
import json
import re
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean, stdev
from typing import Any

from aiohttp import web

from bench.common import command, record

_QUESTION = "Solve the recorded problem of episode {index}."
_EPISODE_INDEX = re.compile(r"recorded problem of episode ([0-9]+)\.")
_PROBE_SAMPLE: dict[str, Any] = {"answer": "0", "output_tokens": 1}


@dataclass(frozen=True)
class Episode:
    """One question of one pool, with its samples in the order in which the server replays them."""

    dataset: str
    question_id: int
    gold: str
    samples: list[dict[str, Any]]


@dataclass(frozen=True)
class EpisodeResult:
    is_correct: bool
    output_tokens: int


def load_episodes(pools_directory: Path, episodes_per_pool: int) -> list[Episode]:
    """Draw episodes from each pool, covering its questions evenly."""
    random, episodes = Random(0), []
    for path in sorted(pools_directory.glob("*.jsonl.gz")):
        rows = [row for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()) if row["samples"]]
        random.shuffle(rows)
        dataset = path.name.removesuffix(".jsonl.gz").partition("__")[2]
        for index in range(episodes_per_pool):
            row = rows[index % len(rows)]
            episodes.append(
                Episode(dataset, row["id"], row["gold"], random.sample(row["samples"], len(row["samples"])))
            )
    return episodes


def create_replay_app(episodes: list[Episode]) -> web.Application:
    """Return a chat server that answers each call with its episode's next sample, truncated at the call's limit."""
    call_counts: Counter[int] = Counter()

    async def list_models(request: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": "recorded"}]})

    async def complete_chat(request: web.Request) -> web.Response:
        body, sample = await request.json(), _PROBE_SAMPLE
        if match := _EPISODE_INDEX.search(json.dumps(body["messages"])):
            index = int(match[1])
            sample = episodes[index].samples[call_counts[index] % len(episodes[index].samples)]
            call_counts[index] += 1
        output_tokens = min(sample["output_tokens"], body.get("max_tokens") or sample["output_tokens"])
        is_truncated = output_tokens < sample["output_tokens"]
        content = "I cannot tell." if sample["answer"] is None else f"It is \\boxed{{{sample['answer']}}}."
        message = {"reasoning_content": "Recorded thinking.", "content": None if is_truncated else content}
        choice = {"index": 0, "message": message, "finish_reason": "length" if is_truncated else "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": output_tokens}
        return web.json_response({"choices": [choice], "usage": usage})

    app = web.Application()
    app.add_routes([web.get("/v1/models", list_models), web.post("/v1/chat/completions", complete_chat)])
    return app


async def evaluate_strategy(strategy: str, episodes: list[Episode]) -> list[EpisodeResult]:
    """Run `reckon eval` against a new replay server, and return each episode's result."""
    runner = web.AppRunner(create_replay_app(episodes), access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    base_url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    try:
        with tempfile.TemporaryDirectory() as directory:
            data_path, output_directory = Path(directory, "episodes.jsonl"), Path(directory, "run")
            rows = ({"question": _QUESTION.format(index=i), "answer": e.gold} for i, e in enumerate(episodes))
            data_path.write_text("\n".join(map(json.dumps, rows)))
            arguments = "--strategy", strategy, "--base-url", base_url, "--out", output_directory
            await asyncio.to_thread(command, "eval", data_path, *arguments)
            traces = [json.loads(path.read_bytes()) for path in sorted(output_directory.glob("traces/*/*.json"))]
    finally:
        await runner.cleanup()
    return [EpisodeResult(trace["correct"], trace["solution"]["usage"]["output_tokens"]) for trace in traces]


def summarize_results(name: str, results: list[tuple[Episode, EpisodeResult, EpisodeResult]]) -> list[object]:
    """Return a table row. Pools share their questions, so the interval counts each question once."""
    differences: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for episode, cot, auto in results:
        differences[episode.dataset, episode.question_id].append(auto.is_correct - cot.is_correct)
    difference = sum(map(sum, differences.values())) / len(results)
    residuals = [sum(values) - difference * len(values) for values in differences.values()]
    margin = 1.96 * stdev(residuals) * len(residuals) ** 0.5 / len(results)
    token_ratio = sum(auto.output_tokens for *_, auto in results) / sum(cot.output_tokens for _, cot, _ in results)
    return [
        name,
        f"{len(results):,}",
        f"{fmean(episode.samples[0]['correct'] for episode, *_ in results):.1%}",
        f"{fmean(cot.is_correct for _, cot, _ in results):.1%}",
        f"{fmean(auto.is_correct for *_, auto in results):.1%}",
        f"{100 * difference:+.1f} ({100 * (difference - margin):+.1f} to {100 * (difference + margin):+.1f})",
        f"{token_ratio:.1f}x",
    ]


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools_directory", type=Path)
    parser.add_argument("--episodes", type=int, default=150, help="episodes for each pool")
    arguments = parser.parse_args()
    episodes = load_episodes(arguments.pools_directory, arguments.episodes)
    cot, auto = [await evaluate_strategy(strategy, episodes) for strategy in ("cot", "auto")]
    results = list(zip(episodes, cot, auto, strict=True))
    rows = [
        summarize_results(dataset, [result for result in results if result[0].dataset == dataset])
        for dataset in sorted({episode.dataset for episode in episodes})
    ]
    heading = "Data", "Episodes", "The first sample", "`cot`", "`auto`", "Gain, in points", "Output tokens of `auto`"
    record("replay", heading, [*rows, summarize_results("All", results)])


if __name__ == "__main__":
    asyncio.run(main())
