from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from reckon_cli.flags import Column, How, Json, Where


async def evaluate(
    data: str,
    /,
    *,
    out: Path,
    strategy: str = "auto",
    limit: Annotated[int | None, Parameter(validator=Number(gte=1))] = None,
    repeats: Annotated[int, Parameter(validator=Number(gte=1, lte=256))] = 1,
    concurrency: Annotated[int, Parameter(validator=Number(gte=1, lte=1024))] = 32,
    threshold: Annotated[float, Parameter(validator=Number(gte=0, lte=1))] = 0.5,
    question_column: Column = None,
    answer_column: Column = None,
    choices_column: Column = None,
    as_json: Json = False,
    how: How = How(),
    where: Where = Where(),
) -> None:
    """Compare strategies on a data set, or score a PRM on a ProcessBench file. Run it again to resume.

    Parameters
    ----------
    data
        A JSON Lines, JSON, CSV, Excel or Parquet file, or hf:OWNER/NAME.
    out
        A new or empty folder for traces and the report, or that of the run to resume.
    strategy
        Strategies, separated by commas. auto and navigate take an effort or a policy: auto:high, navigate:random.
    limit
        Use only the first rows.
    repeats
        Answer each question this many times, for avg@k.
    concurrency
        Questions in progress at once.
    threshold
        For a ProcessBench file: a step that scores below this counts as wrong.
    """
    from reckon_cli import evaluating, services, solving
    from reckon_methods import datasets
    from reckon_methods.run_directory import RunDirectory

    columns = datasets.Columns(question=question_column, answer=answer_column, choices=choices_column)
    table = datasets.read_table(data, columns)
    how, settings = solving.with_policy_file(how, services.settings_for(where))
    with RunDirectory(out, "eval").lock() as directory:
        job = evaluating.Job(data, directory, limit, concurrency, settings, as_json)
        if datasets.holds_step_labels(table):
            await evaluating.evaluate_prm(job, datasets.load_step_labels(table, columns), threshold)
        else:
            strategies = list(dict.fromkeys(name.strip() for name in strategy.split(",")))
            await evaluating.evaluate_strategies(job, datasets.load_examples(table, columns), strategies, repeats, how)
