"""What the benchmarks share."""

import json
import os
import re
import socket
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import psutil
from prometheus_client.parser import text_string_to_metric_families

from reckon_methods.storage import write_atomically

ROOT = Path(__file__).parents[2]
RECKON = (sys.executable, "-m", "reckon_cli")
_PAGE = ROOT / "docs" / "benchmarks.md"


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    address: str = ""
    base_url: str = ""

    @property
    def processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:4]) for each in self.processes)


@contextmanager
def started(command: Sequence[object], variables: Mapping[str, object] = {}) -> Iterator["subprocess.Popen[bytes]"]:
    words, environment = list(map(str, command)), os.environ | {name: str(each) for name, each in variables.items()}
    with subprocess.Popen(words, cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as ran:
        try:
            yield ran
        finally:
            ran.terminate()


@contextmanager
def announced(command: Sequence[object], variables: Mapping[str, object] = {}) -> Iterator[Server]:
    """Runs a server that prints where it listens."""
    with started(command, variables) as server:
        if not (server.stdout and (line := server.stdout.readline())):
            raise SystemExit(f"`{' '.join(map(str, command))}` did not start; run it to see why")
        ready = json.loads(line)
        yield Server(psutil.Process(server.pid), ready.get("address", ""), ready.get("base_url") or "")


def command(*arguments: object, **settings: object) -> None:
    environment = os.environ | _variables(settings)
    ran = subprocess.run([*RECKON, *map(str, arguments)], env=environment, capture_output=True, text=True, check=False)
    if ran.returncode:
        raise SystemExit(f"reckon {arguments[0]} failed: {ran.stderr[-500:]}")


@contextmanager
def served(*arguments: object, **settings: object) -> Iterator[Server]:
    """`reckon serve`, in a process of its own."""
    with announced([*RECKON, "serve", "--port", 0, "--json", *arguments], _variables(settings)) as server:
        yield server


def _variables(settings: Mapping[str, object]) -> dict[str, str]:
    return {f"RECKON_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def scripted(*arguments: object, module: str = "timed_server") -> Iterator[Server]:
    """One of the tests' model servers."""
    with announced([sys.executable, "-m", f"tests.support.{module}", *arguments]) as server:
        yield server


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return int(holder.getsockname()[1])


def engine_tokens(metrics_port: int) -> Counter[str]:
    """What an embedded engine has `read`, `reused` and `written`."""
    tokens: Counter[str] = Counter()
    with urlopen(f"http://127.0.0.1:{metrics_port}/metrics") as page:
        for family in text_string_to_metric_families(page.read().decode()):
            if family.name in ("reckon_engine_prompt_tokens", "reckon_engine_output_tokens"):
                tokens.update({each.labels.get("source", "written"): int(each.value) for each in family.samples})
    return tokens


def spread(ratios: Sequence[float]) -> str:
    return f"**{median(ratios):.2f}x** ({min(ratios):.2f} to {max(ratios):.2f})"


def record(name: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a table, and puts it between its marks on the benchmarks page."""
    table = "".join(f"| {' | '.join(map(str, row))} |\n" for row in (heading, ["---"] * len(heading), *rows))
    print(table, flush=True)
    _rewrite(rf"(<!-- {name} -->\n)(?s:.*?)(<!-- end -->)", f"\n{table}\n")


def verdict(work: str, measured: str, *, met: bool) -> None:
    """Prints a figure, and fills in its row among the page's targets."""
    print(f"{work}: {measured}; {'met' if met else 'missed'}", flush=True)
    cells = f" {measured} | {'Met' if met else '**Missed**'} "
    _rewrite(rf"(?m)^(\| {re.escape(work)} \|[^|]*\|)[^|]*\|[^|]*(\|)", cells)


def _rewrite(around: str, text: str) -> None:
    """A run with flags is an experiment, and leaves the page alone."""
    if not any(word.startswith("--") for word in sys.argv):
        page, found = re.subn(around, lambda match: match[1] + text + match[2], _PAGE.read_text(encoding="utf-8"))
        if found != 1:
            raise SystemExit(f"{_PAGE.name} has no place for this figure")
        write_atomically(_PAGE, page)
