from pathlib import Path

from reckon_cli.flags import Json, Reach

# --out may be the directory of an installed task. Training changes none of these files.
_INSTALLED_TASK_FILES = r"task\.toml|table\.(json|svg|trials)"


async def planner(
    task: str,
    /,
    *,
    table: Path,
    out: Path,
    seed: int = 0,
    paper: bool = False,
    steps: int | None = None,
    price: float | None = None,
    episodes: int = 100,
    detach: bool = False,
    reach: Reach = Reach(),
    as_json: Json = False,
) -> None:
    """Train a policy for `reckon plan` with PPO, in a simulator that is built on a success table.

    Parameters
    ----------
    task
        As for `reckon plan`.
    table
        From `reckon calibrate`, or one that was published with the paper.
    out
        The folder for the policy and its report. The planner serves it from ARTIFACTS/tasks/TASK.
    paper
        The paper's operations, limits and PPO. Its scores come from the true answer, so it is for reproduction only.
    steps
        Simulator steps to learn from (32,768, or 16,384 with --paper; the paper takes 262,144).
    price
        What a call costs, where a right result earns 1 (0.01, or 0.005 with --paper).
    episodes
        Simulated runs at each size, for the report.
    detach
        With --server: submit the job, and do not wait for it.
    """
    from reckon.errors import InvalidRequestError
    from reckon_cli import output, services
    from reckon_cli.policy_tables import planner_tables
    from reckon_methods.graphs.files import read_table
    from reckon_methods.run_directory import RunDirectory
    from reckon_runtime.config import load_config
    from reckon_trainer.planner.inputs import Config
    from reckon_trainer.progress import noted

    given = {"task": task, "seed": seed, "paper": paper, "steps": steps, "price": price, "episodes": episodes}
    load_config(Config, None, given)
    loaded = services.settings_for(reach)
    if loaded.server:
        from reckon_cli import remote_training

        await remote_training.train(
            "planner", str(table), given, out, loaded, detach=detach, as_json=as_json, tables=planner_tables
        )
        return
    if detach:
        raise InvalidRequestError("--detach needs --server")

    from reckon_cli import planning

    found = planning.find_task(task, loaded)
    rates = read_table(output.read_text(str(table)), str(table), found, "paper" if paper else "default")

    with RunDirectory(out, "planner").lock(shared_names=_INSTALLED_TASK_FILES) as directory:
        directory.claim({"task": found.name})

        from reckon_trainer.planner.job import Job  # torch takes seconds to load, so bad input is refused first
        from reckon_trainer.planner.recipes import UPDATES

        job = Job.of(found, rates, seed, steps, price)
        with noted(output.progress, out)("Training", UPDATES) as advance:
            report = job.run(out, episodes, advance)
    if as_json:
        output.print_json(report)
        return
    output.print_tables(planner_tables(report))
    print(f"Use it with: reckon plan {task} INPUT_FILE --policy {report['policy']}")
