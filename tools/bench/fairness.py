"""What a heavy caller costs the others: a light request's latency, and the server's memory. Scripted; Linux only."""

import argparse
import asyncio
import io
import json
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import aiohttp
import grpc

from bench.common import Server, record, scripted, served, verdict
from reckon import AsyncClient
from reckon.errors import InvalidRequestError
from reckon_methods.concurrency import cancel

_Request = Callable[[AsyncClient], Awaitable[object]]
_Upload = Callable[[Server], Awaitable[object]]

_SETTLE_SECONDS = 2
_LIGHT_TIMEOUT_SECONDS = 20
_MAX_ADDED_MB = 200
_SLEEP = "import time; time.sleep(60)"
_LONG_QUESTION = "How many words? " * 44_000
_EMOJI = "\N{GRINNING FACE}"


def _create_vote(question: str, samples: int = 128, strategy: str = "vote") -> _Request:
    return lambda client: client.solve(question, strategy=strategy, samples=samples, confidence=1)


_COT: _Request = partial(AsyncClient.solve, question="What is 6 * 7?", strategy="cot")
_AUTO: _Request = partial(AsyncClient.solve, question="Is 7 prime? Answer yes or no.", strategy="auto")
_EXECUTE: _Request = partial(AsyncClient.execute, code="6 * 7")
_SLEEPER: _Request = partial(AsyncClient.execute, code=_SLEEP, timeout=60)

# The heavy callers, and the light requests to time beside them.
_LATENCY_CASES: dict[str, tuple[list[_Request], dict[str, _Request]]] = {
    "2 votes of 128 slow samples": ([_create_vote("SLOW")] * 2, {"`cot`": _COT, "A vote of 8": _create_vote("?", 8)}),
    "8 such votes": ([_create_vote("SLOW")] * 8, {"`cot`": _COT}),
    "32 snippets that sleep": ([_SLEEPER] * 32, {"`auto`, yes or no": _AUTO, "A snippet": _EXECUTE}),
    "2 votes on power towers": ([_create_vote("TOWER")] * 2, {"A vote of 3 formulas": _create_vote("SYMBOLIC", 3)}),
    "128 samples of a 0.7 MB question": ([_create_vote(_LONG_QUESTION)], {"`cot`": _COT}),
}


async def _send_request(request: _Request, server: Server) -> None:
    async with AsyncClient(server.address) as client:
        await request(client)


async def _post_chat(build_fields: Callable[[], dict[str, object]], server: Server) -> None:
    fields = {"model": "reckon/cot", "messages": [{"role": "user", "content": "?"}]} | build_fields()
    body = io.BytesIO(json.dumps(fields, separators=(",", ":")).encode())
    async with aiohttp.ClientSession(headers={"Content-Type": "application/json"}) as session:
        response = await session.post(f"{server.base_url}/chat/completions", data=body)
        if response.status not in (200, 400):
            raise SystemExit(f"the server answered {response.status}")


async def _send_empty_messages(server: Server) -> None:
    async with grpc.aio.insecure_channel(server.address) as channel:
        solve: grpc.aio.UnaryStreamMultiCallable[bytes, bytes] = channel.unary_stream(
            "/reckon.v1.ReasonerService/Solve"
        )
        call = solve(b"\x0a\x00" * 15_000_000)
        if await call.code() != grpc.StatusCode.INVALID_ARGUMENT:
            raise SystemExit(f"the server answered {await call.code()}")


async def _send_long_question(server: Server) -> None:
    with suppress(InvalidRequestError):
        await _send_request(lambda client: client.solve("x" * 16_000_000 + _EMOJI), server)


_MEMORY_CASES: dict[str, _Upload] = {
    "128 samples of a 0.7 MB question": partial(_send_request, _create_vote(_LONG_QUESTION)),
    "`best-of` 32 on it, with an emoji": partial(_send_request, _create_vote(_LONG_QUESTION + _EMOJI, 32, "best-of")),
    "128 samples of 2,000 tokens": partial(_send_request, _create_vote("VERBOSE")),
    "30 MB of empty lists in `metadata`": partial(_post_chat, lambda: {"metadata": [[]] * 10_000_000}),
    "16 MB of text in `metadata`": partial(_post_chat, lambda: {"metadata": {"key": "x" * 16_000_000 + _EMOJI}}),
    "30 MB of empty gRPC messages": _send_empty_messages,
    "A 16 MB question over gRPC": _send_long_question,
}


@contextmanager
def _start_servers(base_url: str, inner_services: tuple[str, ...], *more_services: str) -> Iterator[list[Server]]:
    """Start a process for each of `inner_services`, and last the reasoner's, which has the remaining services."""
    with ExitStack() as stack:
        inner = {name: stack.enter_context(served(name, base_url=base_url)) for name in inner_services}
        addresses = {f"{name}_address": server.address for name, server in inner.items()}
        names = {"reasoner", "navigator", "prm", "generation", *more_services} - inner.keys()
        yield [*inner.values(), stack.enter_context(served(*names, "--http-port", 0, base_url=base_url, **addresses))]


async def _repeat_request(request: _Request, client: AsyncClient) -> None:
    while True:
        await request(client)


async def _time_request(request: _Request, client: AsyncClient, round_count: int) -> list[float]:
    durations = []
    for _ in range(round_count):
        started = time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(request(client), _LIGHT_TIMEOUT_SECONDS)
        durations.append(time.monotonic() - started)
    return durations


async def _measure_latency(address: str, round_count: int) -> list[tuple[str, str, float, float]]:
    """Return each case's heavy caller, light request, median idle time and longest time under load."""
    results = []
    async with AsyncClient(address) as client:
        for heavy_name, (heavy_requests, light_requests) in _LATENCY_CASES.items():
            idle = {name: await _time_request(light, client, round_count + 1) for name, light in light_requests.items()}
            tasks = [asyncio.ensure_future(_repeat_request(request, client)) for request in heavy_requests]
            await asyncio.sleep(_SETTLE_SECONDS)
            for name, light in light_requests.items():
                loaded = await _time_request(light, client, round_count)
                results.append((heavy_name, name, median(idle[name][1:]), max(loaded)))
            for task in tasks:
                if task.done():
                    task.result()  # a heavy caller that failed invalidates the figures
            await cancel(tasks)
    return results


def _read_memory_mb(server: Server, field: str) -> float:
    match = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{server.process.pid}/status").read_text())
    assert match
    return int(match[1]) * 1024 / 1e6


def _measure_memory(base_url: str, inner_services: tuple[str, ...], upload: _Upload) -> float:
    """Return the most that `upload` adds to the peak resident memory of any fresh process."""
    with _start_servers(base_url, inner_services) as servers:
        asyncio.run(_send_request(_COT, servers[-1]))
        before = [_read_memory_mb(server, "VmRSS") for server in servers]
        asyncio.run(upload(servers[-1]))  # type: ignore[arg-type]
        return max(_read_memory_mb(server, "VmHWM") - mb for server, mb in zip(servers, before, strict=True))


def _report_latency(base_url: str, layouts: dict[str, tuple[str, ...]], round_count: int) -> None:
    rows, fractions = [], []
    for layout, inner_services in layouts.items():
        with _start_servers(base_url, inner_services, "sandbox") as servers:
            for heavy, light, idle, loaded in asyncio.run(_measure_latency(servers[-1].address, round_count)):
                limit = 2 * idle + 1
                fractions.append(loaded / limit)
                rows.append([heavy, light, layout, *(f"{seconds:.2f} s" for seconds in (idle, loaded, limit))])
    record("fairness-latency", ["Heavy caller", "Light request", "Services", "Idle", "Under load", "Limit"], rows)
    verdict("A light request beside heavy callers", f"At most **{max(fractions):.0%}** of it", met=max(fractions) <= 1)


def _report_memory(base_url: str, layouts: dict[str, tuple[str, ...]]) -> None:
    added = {
        name: [_measure_memory(base_url, inner_services[:1], upload) for inner_services in layouts.values()]
        for name, upload in _MEMORY_CASES.items()
    }
    rows = [[name, *(f"{mb:.0f} MB" for mb in figures)] for name, figures in added.items()]
    record("fairness-memory", ["Request", *layouts], rows)
    max_added = max(map(max, added.values()))
    verdict("Memory that one request adds", f"At most **{max_added:.0f} MB**", met=max_added < _MAX_ADDED_MB)


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--protocol", choices=("vllm", "chat"), default="vllm")
    parser.add_argument("--only", choices=("latency", "memory"))
    flags = parser.parse_args()
    layouts = {"One process": (), "Separate": ("generation", "sandbox")}
    with scripted(flags.protocol, module="slow_server") as model:
        if flags.only != "memory":
            _report_latency(model.base_url, layouts, flags.rounds)
        if flags.only != "latency":
            _report_memory(model.base_url, layouts)


if __name__ == "__main__":
    main()
