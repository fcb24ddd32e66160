import os
import tempfile
import time
from contextlib import ExitStack, chdir
from functools import partial
from pathlib import Path

import cyclopts

from bench.common import Server, command, record, scripted, served
from bench.wide import calls, commands
from bench.wide.inputs import ONCE, Sizes
from reckon import Client


def _timed(work: calls.Call, servers: list[Server]) -> str:
    """The CPU is Reckon's alone: this process, its commands and its server, but not the scripted model."""

    def cpu() -> float:
        times = os.times()
        return time.process_time() + times[2] + times[3] + sum(each.cpu_seconds() for each in servers)

    before, started = cpu(), time.perf_counter()
    work()
    seconds = time.perf_counter() - started
    return f"{1000 * seconds:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} ({cpu() - before:.2f})"


def _row(name: str, sizes: Sizes, times: list[str]) -> list[str]:
    row = [name, ", ".join(f"{size:,}" for size in sizes) * (len(sizes) > 1), *times, "", ""][:5]
    print(*row, sep=" | ", flush=True)
    return row


def main(*, only: str = "") -> None:
    """`only` picks the cases that have those words."""
    rows = []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(chdir(folder))
        model = stack.enter_context(scripted(module="able_server"))
        for cases, base_url in ((commands.SCRIPTED, model.base_url), (commands.WITH_WEIGHTS, "")):
            for name, (sizes, words) in cases.items():
                if only in name:
                    times = [_timed(partial(command, *words(size), base_url=base_url), []) for size in sizes]
                    rows.append(_row(name, sizes, times))

        servers: list[Server] = []
        serving = served("--http-port", 0, base_url=model.base_url, artifacts=folder / "served", max_jobs=0)
        start = _timed(lambda: servers.append(stack.enter_context(serving)), servers)
        rows.append(_row("`serve`, until it answers", ONCE, [start]))
        client = stack.enter_context(Client(servers[0].address))
        served_cases = calls.reasoning(client, servers[0]) | calls.training(client, servers[0], folder / "served")
        for name, (sizes, call) in served_cases.items():
            if only in name:
                call(sizes[0])()  # warms up
                rows.append(_row(name, sizes, [_timed(call(size), servers) for size in sizes]))
    record("wide", ["Work", "Sizes", "Small", "A tenth", "Large"], rows)


cyclopts.run(main)
