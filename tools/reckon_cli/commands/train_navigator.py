from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from reckon_cli.flags import Column, Json, Where


async def navigator(
    data: str,
    /,
    *,
    out: Path,
    strategy: str | None = None,
    name: str | None = None,
    episodes: int | None = None,
    limit: int | None = None,
    without: str | None = None,
    exclude: str | None = None,
    attempt_tokens: int | None = None,
    seed: int | None = None,
    config: Path | None = None,
    concurrency: Annotated[int, Parameter(validator=Number(gte=1, lte=1024))] = 32,
    question_column: Column = None,
    answer_column: Column = None,
    choices_column: Column = None,
    detach: bool = False,
    as_json: Json = False,
    where: Where = Where(),
) -> None:
    """Train a policy for `navigate` or `auto`. Run it again to resume.

    Parameters
    ----------
    data
        Training questions with their answers, as for `eval`; or an earlier --out, to learn again with no model.
    out
        The folder for the log, the policy and the learning curve.
    strategy
        navigate (the default) or auto.
    name
        Also serve the policy under this name, from the artifact folder.
    episodes
        300 by default, or 20,000 replayed ones for auto.
    limit
        Use only the first questions (300).
    without
        Blocks to remove, separated by commas.
    exclude
        A test set. Questions that are in it too are not trained on.
    attempt_tokens
        The most output tokens in one attempt.
    seed
        For sampling, exploration and the network (0).
    config
        A TOML file of training settings. Flags outrank it.
    concurrency
        Episodes or attempts in progress at once.
    detach
        With --server: submit the job, and do not wait for it.
    """
    from reckon.errors import InvalidRequestError
    from reckon_cli import services
    from reckon_methods.datasets import Columns
    from reckon_methods.navigation.store import check_new_name
    from reckon_methods.run_directory import RunDirectory
    from reckon_trainer.navigator.inputs import logged_strategy

    settings = services.settings_for(where)
    if name is not None:
        check_new_name(name)
    blocks = None if without is None else [block.strip().lower() for block in without.split(",") if block.strip()]
    flags = {"episodes": episodes, "limit": limit, "without": blocks, "attempt_tokens": attempt_tokens, "seed": seed}
    if settings.server:
        from reckon_cli import remote_training
        from reckon_cli.policy_tables import navigator_tables
        from reckon_runtime.config import load_config
        from reckon_trainer.navigator.config import Config

        given = load_config(Config, config, flags, {"strategy": strategy}).model_dump(mode="json", exclude_unset=True)
        given |= {"model": where.model, "prm": where.prm, "exclude": exclude, "concurrency": concurrency}
        given |= {"question_column": question_column, "answer_column": answer_column, "choices_column": choices_column}
        await remote_training.train(
            "navigator", data, given, out, settings, detach=detach, as_json=as_json, name=name, tables=navigator_tables
        )
        return
    if detach:
        raise InvalidRequestError("--detach needs --server")

    with RunDirectory(out, "navigator").lock() as directory:
        from reckon_cli import navigator_training as training  # it loads torch, which a client need not have

        if Path(data).is_dir():
            log = RunDirectory(Path(data))
            job = training.job(config, out, flags | {"strategy": logged_strategy(log, strategy, exclude, limit)})
            directory.claim(log.settings)
            result = await job.from_log(log)
        else:
            job = training.job(config, out, flags | {"strategy": strategy})
            columns = Columns(question=question_column, answer=answer_column, choices=choices_column)
            result = await training.from_data(job, data, exclude, columns, directory, settings, concurrency)
        training.finish(result, out, name, settings, as_json=as_json)
