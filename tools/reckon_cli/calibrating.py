"""Runs a task's trials through the SDK, a size at a time, and writes the success table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from reckon import AsyncClient
from reckon.errors import InvalidRequestError, ReckonError, UnsupportedError
from reckon.plans import TaskInfo
from reckon_cli import output
from reckon_cli.model_watch import probe_served_model, watch_model
from reckon_methods.evaluation import tables
from reckon_methods.evaluation.runner import run_missing
from reckon_methods.graphs.calibration.plot import success_by_size
from reckon_methods.graphs.calibration.trials import TrialResult, row_of
from reckon_methods.graphs.table import MOST_ITEMS, Mode, Row, Table
from reckon_methods.run_directory import RunDirectory
from reckon_methods.storage import fingerprint, write_atomically
from reckon_runtime.faults import as_faults

# Every plot of a success table has this axis label.
_PLOT_LABEL = b"at the first try, with its 95% interval"


def _has_hope(rows: dict[int, Row]) -> bool:
    """No plan uses an operation where it mostly fails, so larger sizes are not measured. The first may be a quirk."""
    return len(rows) < 2 or rows[max(rows)].success >= 0.3


@dataclass(frozen=True)
class Calibration:
    out: Path
    trials: int
    max_size: int | None
    mode: Mode
    concurrency: int

    def check_out(self) -> None:
        if self.out.is_dir() or self.out.suffix.lower() in (".svg", ".trials"):
            raise InvalidRequestError(f"--out takes a JSON file, not {self.out}")
        if self.out.is_file() and (held := self.out.read_bytes()) and b'"success_table"' not in held[:200]:
            raise InvalidRequestError(f"{self.out} holds something other than a success table; choose another file")
        plot = self.out.with_suffix(".svg")
        if plot.exists() and not (plot.is_file() and _PLOT_LABEL in plot.read_bytes()):
            raise InvalidRequestError(f"the plot would replace {plot}, which is from other work; choose another --out")

    @contextmanager
    def lock_trials(self) -> Iterator[None]:
        """Claim the directory that holds one run directory for each model and version of the task."""
        with RunDirectory(self.out.with_suffix(".trials"), "calibrate").lock(shared_names="[0-9a-f]{12}") as directory:
            directory.claim({})
            yield

    async def run(self, client: AsyncClient, task: str, model: str | None) -> Table:
        info = await client.describe_task(task, paper=self.mode == "paper", model=model)

        async def probe_model() -> str:
            try:
                return await probe_served_model(client, info.model)
            except UnsupportedError:  # a remote planner, with no reasoner or generation service within reach
                return ""

        # Trials of another model or another prompt stay where they are, and are not mixed in.
        settings = {"task": task, "mode": self.mode, "prompts": info.fingerprint, "model": info.model_fingerprint}
        directory = RunDirectory(self.out.with_suffix(".trials") / fingerprint(settings)[:12], "calibrate")
        async with watch_model(directory, probe_model):
            directory.claim(settings)
            operations = await self._measure(client, task, info, directory)
        table = Table(
            task=task, mode=self.mode, model=info.model, task_fingerprint=info.fingerprint, operations=operations
        )
        write_atomically(self.out, table.model_dump_json(indent=2) + "\n")
        write_atomically(self.out.with_suffix(".svg"), success_by_size(table, info.unit))
        return table

    def show(self, table: Table, *, as_json: bool) -> None:
        if as_json:
            output.print_json(table)
            return
        rows: list[tuple[str, ...]] = [
            (
                name,
                "any" if size == MOST_ITEMS else f"{size:,}",
                f"{row.right} of {row.trials}",
                "{:.0%} to {:.0%}".format(*row.interval),
                str(row.caught),
                str(row.recovered),
            )
            for name, by_size in table.operations.items()
            for size, row in by_size.items()
        ]
        header = ("Operation", "Size", "Right", "95% interval", "Caught by a check", "Right next time")
        output.print_tables([tables.Table(output.plain(f"{table.task} on {table.model}"), header, rows)])
        print(f"Table: {self.out}\nPlot: {self.out.with_suffix('.svg')}")

    async def _measure(
        self, client: AsyncClient, task: str, info: TaskInfo, directory: RunDirectory
    ) -> dict[str, dict[int, Row]]:
        async def trial(operation: str, size: int, seed: int) -> TrialResult:
            with as_faults():
                done = await client.run_trial(task, operation, size, seed, paper=self.mode == "paper", model=info.model)
            return TrialResult(**asdict(done))

        ahead = {
            name: [size for size in sizes if self._wanted(size)] or [sizes[0]] for name, sizes in info.probes.items()
        }
        rows: dict[str, dict[int, Row]] = {name: {} for name in ahead}
        while ahead:
            cells = {name: sizes[0] for name, sizes in ahead.items()}
            work = {
                f"{name}/{size}-{seed}": partial(trial, name, size, seed)
                for name, size in cells.items()
                for seed in range(self.trials)
            }
            with output.progress(f"Round {max(map(len, rows.values())) + 1}", len(work)) as advance:
                outcome = await run_missing(work, TrialResult, directory, self.concurrency, advance)
            if outcome.faults:
                cause = next(iter(outcome.faults.values()))
                raise ReckonError(f"{len(outcome.faults)} trials are missing, and the same command resumes: {cause}")
            for name, size in cells.items():
                rows[name][size] = row_of([outcome.results[f"{name}/{size}-{seed}"] for seed in range(self.trials)])
            ahead = {name: sizes[1:] for name, sizes in ahead.items() if sizes[1:] and _has_hope(rows[name])}
        return rows

    def _wanted(self, size: int) -> bool:
        return size <= (self.max_size or size)
