"""GSM8K on one real model: `auto`, its_hub's adaptive vote and optillm's majority vote, each over HTTP."""

import asyncio
import json
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import aiohttp
import cyclopts
from pydantic import BaseModel

from bench.common import engine_tokens, free_port, record, served, verdict
from bench.peers import proxies
from bench.peers.chat_server import chat_server
from bench.peers.proxies import Proxy
from reckon_methods import prompts
from reckon_methods.answers import Grader
from reckon_methods.concurrency import gather
from reckon_methods.datasets import Example, load_examples
from reckon_methods.evaluation.statistics import paired_interval
from reckon_methods.storage import write_atomically
from reckon_runtime.settings import DEFAULT_MODEL

_ATTEMPT_TOKENS = 512
# optillm finds an answer by these words, and not by a box.
_OPTILLM_PROMPT = '{question}\n\nReason briefly, one short line for each step, then end with "The answer is" and it.'


class Reply(BaseModel):
    content: str
    first_text_seconds: float


class Showing(BaseModel):
    replies: list[Reply]
    seconds: float
    tokens: dict[str, int]

    @property
    def first_text_seconds(self) -> float:
        return median(reply.first_text_seconds for reply in self.replies)


async def _ask(session: aiohttp.ClientSession, proxy: Proxy, question: str) -> Reply:
    started, first, content = time.monotonic(), 0.0, ""
    async with session.post(proxy.url, json=proxy.body(question) | {"stream": True}) as response:
        async for line in response.content:
            if line.startswith(b"data: {"):
                delta = json.loads(line[6:])["choices"][0]["delta"]
                content += delta.get("content") or ""
                first = first or (time.monotonic() - started if content or delta.get("reasoning") else 0.0)
    return Reply(content=content, first_text_seconds=first)


async def _show(proxy: Proxy, examples: Sequence[Example], clients: int, metrics_port: int) -> Showing:
    turns = asyncio.Semaphore(clients)
    async with aiohttp.ClientSession(raise_for_status=True, timeout=aiohttp.ClientTimeout()) as session:

        async def in_turn(example: Example) -> Reply:
            async with turns:
                return await _ask(session, proxy, example.question)

        started, before = time.monotonic(), engine_tokens(metrics_port)
        replies = await gather(map(in_turn, examples))
    return Showing(replies=replies, seconds=time.monotonic() - started, tokens=engine_tokens(metrics_port) - before)


def _report(showings: dict[str, Showing], examples: Sequence[Example]) -> None:
    with Grader() as grader:
        marks = {
            name: [
                grader.grade(reply.content, each.gold).correct is True
                for reply, each in zip(shown.replies, examples, strict=True)
            ]
            for name, shown in showings.items()
        }
    rows = []
    for name, shown in showings.items():
        gains = [ours - theirs for ours, theirs in zip(marks["Reckon"], marks[name], strict=True)]
        low, high = paired_interval(gains)
        gain = f"{100 * sum(gains) / len(gains):+.0f} ({100 * low:+.0f} to {100 * high:+.0f})" * (name != "Reckon")
        counts = [shown.tokens["read"] + shown.tokens.get("reused", 0), shown.tokens["read"], shown.tokens["written"]]
        means = [f"{count / len(examples):,.0f}" for count in counts]
        score = f"{sum(marks[name])} of {len(examples)}"
        rows.append([name, score, gain, *means, f"{shown.seconds:,.0f} s", f"{shown.first_text_seconds:.1f} s"])
    costs = ["Input tokens", "Of those, not cached", "Output tokens", "Time for all", "First text"]
    record("answers", ["Proxy", "Right", "Reckon's lead, in points", *costs], rows)
    ours, *peers = showings.values()
    right, *others = map(sum, marks.values())
    tokens = ours.tokens["written"] / min(peer.tokens["written"] for peer in peers)
    seconds = ours.seconds / min(peer.seconds for peer in peers)
    first = ours.first_text_seconds / min(peer.first_text_seconds for peer in peers)
    lead = f"{100 * (right - max(others)) / len(examples):+.0f} points, on **{tokens:.0%}**"
    verdict("GSM8K, accuracy and output tokens", lead, met=right >= max(others) and tokens <= 0.5)
    verdict("GSM8K, time", f"**{seconds:.0%}**", met=seconds <= 0.5)
    verdict("Time to the first text", f"**{first:.1%}**", met=first < 0.2)


async def main(
    data: str,
    /,
    *,
    out: Path = Path("runs/peers"),
    skip: int = 300,
    questions: int = 100,
    clients: int = 32,
    model: str = DEFAULT_MODEL,
) -> None:
    """The proxies take turns. Each one's replies wait in `out` until all have finished, so a run can be resumed."""
    examples, port = load_examples(data)[skip : skip + questions], free_port()
    with ExitStack() as stack:
        engine = stack.enter_context(served("generation", "--model", model, "--metrics-port", port))
        async with chat_server(engine.address, _ATTEMPT_TOKENS) as base_url:
            auto = {"model": "reckon/auto", "attempt_tokens": _ATTEMPT_TOKENS}
            sides = [
                stack.enter_context(proxies.reckon(auto, generation_address=engine.address)),
                stack.enter_context(proxies.its_hub(base_url, "local", prompts.PROSE, adaptive=True)),
                stack.enter_context(proxies.optillm(base_url, "local", _OPTILLM_PROMPT)),
            ]
            files = [out / f"{side.name}-{Path(model).name}-{skip}-{questions}-{clients}.json" for side in sides]
            showings = {}
            for side, kept in zip(sides, files, strict=True):
                if not kept.exists():
                    write_atomically(kept, (await _show(side, examples, clients, port)).model_dump_json())
                showings[side.name] = Showing.model_validate_json(kept.read_bytes())
    _report(showings, examples)
    for kept in files:  # the next run must measure anew
        kept.replace(kept.with_suffix(".reported"))


if __name__ == "__main__":
    cyclopts.run(main)
