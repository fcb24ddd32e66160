"""One request through the services, apart and together, beside the same calls made directly."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import Any

import aiohttp
import cyclopts
import uvloop

from bench.common import Server, record, scripted, served, verdict
from reckon import AsyncClient
from reckon_methods.generation import Message
from reckon_methods.problem import Problem

_INNER = ("generation", "sandbox", "navigator", "prm")
_PAUSE = 0.02  # the sandbox readies its next process between runs


@contextmanager
def _apart(model: Server) -> Iterator[Server]:
    with ExitStack() as stack:
        found: dict[str, str] = {}
        for name in _INNER:
            found[f"{name}_address"] = stack.enter_context(served(name, base_url=model.base_url, **found)).address
        yield stack.enter_context(served("reasoner", **found))


async def _call(session: aiohttp.ClientSession, model: Server, messages: tuple[Message, ...]) -> None:
    turns = [{"role": each.role, "content": each.content} for each in messages]
    body = {"model": "timed", "messages": turns, "stream": True}
    await (await session.post(f"{model.base_url}/chat/completions", json=body)).read()


async def _compare(reasoner: Server, model: Server, options: dict[str, Any], requests: int) -> list[float]:
    """A program's own time in the sandbox counts on both sides."""
    calls, direct, through = [], [], []
    async with AsyncClient(reasoner.address) as client, aiohttp.ClientSession(raise_for_status=True) as session:
        for number in range(requests):
            question = f"What is {number} times 7?"
            time.sleep(_PAUSE)  # noqa: ASYNC251 (nothing else runs)
            started = time.perf_counter()
            solution = await client.solve(question, **options)
            between = time.perf_counter()
            for _ in range(solution.usage.calls):
                await _call(session, model, Problem(question).prompt("{question}"))
            running = sum(step.seconds for step in solution.steps if step.kind == "output")
            calls.append(solution.usage.calls)
            through.append(between - started)
            direct.append(time.perf_counter() - between + running)
    added = sorted((ours - theirs) / count for ours, theirs, count in zip(through, direct, calls, strict=True))
    figures = (median(direct), median(through), median(added), added[len(added) * 95 // 100])
    return [median(calls), *(1000 * seconds for seconds in figures)]


def main(*, requests: int = 100, tokens: int = 160) -> None:
    """The scripted model answers at once, so none of Reckon's work is hidden behind it."""
    strategies = {
        "`cot`": {"strategy": "cot"},
        "`auto`": {"strategy": "auto"},
        "`auto:prose+program`": {"strategy": "auto", "policy": "prose+program"},
    }
    rows = []
    with scripted("--seconds", 0, "--tokens", tokens) as model:
        for layout, start in (("A process each", _apart(model)), ("One process", served(base_url=model.base_url))):
            added = []
            with start as reasoner:
                for name, options in strategies.items():
                    calls, *times = uvloop.run(_compare(reasoner, model, options, requests))
                    rows.append([layout, name, f"{calls:g}", *(f"{each:.1f} ms" for each in times)])
                    added.append(times[2])
            measured = f"{min(added):.1f} to **{max(added):.1f} ms**"
            verdict(f"One request through the services, {layout.lower()}", measured, met=max(added) < 5)
    heading = ["Services", "Strategy", "Model calls", "Directly", "Through Reckon", "Added a call", "95th percentile"]
    record("overhead", heading, rows)


if __name__ == "__main__":
    cyclopts.run(main)
