"""The planner in the simulator, on the tables that were published with RGoT, and how planning scales.

python -m bench.planner TABLES [--reference PYTHON]
"""

import argparse
import json
import subprocess
import time
import tracemalloc
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean, median
from tempfile import TemporaryDirectory

from reckon_methods.graphs.default.planning import Terms, make_plan
from reckon_methods.graphs.files import read_table
from reckon_methods.graphs.graph import BACKTRACK, STOP, Graph
from reckon_methods.graphs.learned import PolicyFile
from reckon_methods.graphs.published import TASK_NAMES
from reckon_methods.graphs.table import Mode
from reckon_methods.graphs.tasks.built_in import BUILT_IN
from reckon_runtime.task_library import SHIPPED, Library
from reckon_trainer.planner.job import Job

_REFERENCE_RATE = 0.87
_EPISODES = 100


def _job(tables: Path, published_as: str, mode: Mode, seed: int) -> Job:
    task, path = BUILT_IN[TASK_NAMES[published_as]], tables / f"rgot_success_{published_as}.json"
    return Job.of(task, read_table(path.read_text(), str(path), task, mode), seed)


def solved(tables: Path, published_as: str, mode: Mode, seeds: int, out: Path) -> None:
    jobs = [_job(tables, published_as, mode, seed) for seed in range(seeds)]
    reports = [job.run(out / job.world.task.name / str(job.seed), _EPISODES, lambda: None) for job in jobs]
    for policy, spans in reports[0]["means"].items():
        cells = []
        for span in spans:
            rates, calls = ([each["means"][policy][span][key] for each in reports] for key in ("solved", "calls"))
            cells.append(f"{span}: {fmean(rates):.3f} ({min(rates):.3f} to {max(rates):.3f}) in {fmean(calls):.1f}")
        print(jobs[0].world.task.name, mode, policy, *cells, sep=" | ", flush=True)
    print("  CPU seconds to train:", [each["training_cpu_seconds"] for each in reports])


def _by_rule(graph: Graph) -> str:
    """What the fixed rules give with no learning: halve down to 8 numbers, add, join, add, and redo what fails."""
    kind, sizes = graph.shape
    joins = len(sizes) > 1 and any(move.gives == "result" for move in graph.moves)
    wanted = "merge" if joins else STOP if kind == "result" else "split" if max(sizes) > 8 else "sum"
    wanted = BACKTRACK if graph.failed else wanted
    return wanted if wanted in graph.allowed() else graph.allowed()[0]


def without_learning(tables: Path) -> None:
    world = _job(tables, "sum_list", "paper", 0).world
    figures = world.evaluate(lambda size: (world.rules(size), _by_rule), range(33, 65), _EPISODES, 0)
    print(f"sum | paper | a fixed rule | 33-64: {fmean(figures['solved'].values()):.3f}")


def seconds_to_reference_rate(job: Job) -> float:
    """To the first update from which the policy stays at that rate. Evaluation is not timed."""
    kept: list[tuple[float, PolicyFile]] = []
    started = time.process_time()
    job.train(lambda policy: kept.append((time.process_time() - started, policy)))
    reached = float("inf")
    for seconds, policy in reversed(kept):
        if fmean(job.evaluate(policy, job.world.task.training_sizes, 20)["solved"].values()) < _REFERENCE_RATE:
            break
        reached = seconds
    return reached


def speed(tables: Path, python: str, updates: int, seeds: int) -> None:
    ours = [seconds_to_reference_rate(_job(tables, "sum_list", "paper", seed)) for seed in range(seeds)]
    print(
        f"CPU seconds to {_REFERENCE_RATE}: median {median(ours):.1f} ({min(ours):.1f} to {max(ours):.1f})", flush=True
    )
    command = [python, str(Path(__file__).with_name("planner_reference.py")), str(updates)]
    for line in subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines():
        print("The reference: {solved:.3f} after {updates} updates and {seconds:.0f} CPU s".format(**json.loads(line)))


def scaling() -> None:
    for task in (BUILT_IN["sum"], BUILT_IN["keywords"]):
        table = Library(SHIPPED).table(task)
        for rows in table.operations.values():  # as if each row had been measured far enough
            if rows is not table.operations[task.solve.name]:
                rows[10**5] = rows[max(rows)]
        for size in (100, 1000, 10_000):
            plan = partial(make_plan, task, task.example(size, Random(0)), table, Terms(max_calls=10**5, min_chance=0))
            started = time.process_time()
            plan()
            seconds = time.process_time() - started
            tracemalloc.start()
            plan()
            peak = tracemalloc.get_traced_memory()[1] / 2**20
            print(f"Planning {task.name} for {size:,}: {seconds * 1000:.0f} ms, {peak:.1f} MiB")
            tracemalloc.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", nargs="?", type=Path, help="a folder of rgot_success_*.json; without it, only scaling"
    )
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--other-seeds", type=int, default=1, help="for the tasks other than sum")
    parser.add_argument("--out", type=Path, help="keep the policies here")
    parser.add_argument("--reference", help="time training beside a Python that has reinforced-graph-of-thoughts")
    parser.add_argument("--updates", type=int, default=16, help="stop the reference after so many of its 16")
    options = parser.parse_args()
    if not options.tables:
        scaling()
    elif options.reference:
        speed(options.tables, options.reference, options.updates, options.seeds)
    else:
        without_learning(options.tables)
        with TemporaryDirectory() as scratch:
            for name in TASK_NAMES:
                seeds = options.seeds if name == "sum_list" else options.other_seeds
                solved(options.tables, name, "paper", seeds, options.out or Path(scratch))
                solved(options.tables, name, "default", seeds, options.out or Path(scratch))


if __name__ == "__main__":
    main()
