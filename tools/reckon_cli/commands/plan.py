from pathlib import Path

from reckon_cli.flags import Json, Where


async def plan(
    task: str,
    input_file: str,
    /,
    *more_files: str,
    policy: str | None = None,
    table: Path | None = None,
    paper: bool = False,
    max_calls: int | None = None,
    price: float | None = None,
    min_chance: float | None = None,
    seed: int | None = None,
    trace: Path | None = None,
    as_json: Json = False,
    where: Where = Where(),
) -> None:
    """Work through an input that is too large for one prompt, as a graph of small calls.

    Parameters
    ----------
    task
        sum, sort, intersect, keywords, merge-docs, deadlines, an installed task, or the path of a task file.
    input_file
        The input, or - to read it from standard input.
    more_files
        The other documents for merge-docs, or the second set for intersect.
    policy
        exact (the default), ppo, single (one prompt, for comparison), or the --out of `reckon train planner`.
    table
        A success table from `reckon calibrate`, for exact to plan on.
    paper
        The paper's mode, which scores each reply against the true answer. For reproduction only.
    max_calls
        The most calls to the model (10,000).
    price
        How much a call must add to the chance of a right result (0.01).
    min_chance
        Refuse a plan with less chance of a right result (0.25 for sum, 0.05 for sort, 0.01 for intersect).
    seed
        Retries and votes are sampled with this.
    trace
        Also write the input, the graph and the result to this JSON file.
    """
    from reckon import PlanOptions
    from reckon.errors import InvalidRequestError
    from reckon.plans import plan_request
    from reckon_cli import output, plan_view, planning, services
    from reckon_cli.plan_trace import PlanTrace
    from reckon_methods.storage import check_writable, write_atomically
    from reckon_planner import requests
    from reckon_runtime.task_library import Library

    if trace:
        check_writable(trace)
    if more_files and task not in ("merge-docs", "intersect"):
        raise InvalidRequestError("only merge-docs and intersect take several files")
    texts = [output.read_text(source) for source in (input_file, *more_files)]
    given = texts if more_files else texts[0]
    if paper and policy and Path(policy).is_dir():
        policy = str(Path(policy, "paper.json"))
    chosen = policy or ("paper" if paper else None)
    with planning.installed(task, services.settings_for(where), table, chosen) as (name, chosen, settings):
        if paper and chosen != "paper":
            raise InvalidRequestError(f"{policy} is not a policy of the paper's mode")
        options = PlanOptions(
            policy=chosen, model=settings.model, seed=seed, max_calls=max_calls, price=price, min_chance=min_chance
        )
        if not planning.is_remote(settings):  # bad input is refused before any model loads
            requests.read(plan_request(name, given, options), Library(settings.task_folder))
        async with services.connect(settings, planning.services_for(settings)) as client:
            stream = client.stream_plan(name, given, **options)
            async for event in stream:
                plan_view.show(event, operations=not as_json or output.stderr.is_terminal)
    if as_json:
        output.print_json(stream.plan)
    else:
        plan_view.finish(stream.plan)
    if trace:
        write_atomically(trace, PlanTrace(task=name, input=given, plan=stream.plan).model_dump_json(indent=2))
