from typing import Annotated

from cyclopts import Parameter

from reckon_cli.flags import Json, Where


async def score(
    question: str,
    /,
    *,
    step: Annotated[list[str], Parameter(consume_multiple=True, allow_repeating=True)],
    as_json: Json = False,
    where: Where = Where(),
) -> None:
    """Score each step of a solution, from 0 (wrong) to 1 (right).

    Parameters
    ----------
    question
        The question that the steps work on.
    step
        The steps, in order.
    """
    from reckon.errors import InvalidRequestError
    from reckon_cli import output, services

    if not all(text.strip() for text in (question, *step)):
        raise InvalidRequestError("the question or a step is empty")
    settings = services.settings_for(where)
    async with services.connect(settings, services.for_scoring(settings)) as client:
        scores = await client.score(question, step, prm=settings.prm, model=settings.model)
    if as_json:
        output.print_json(scores)
        return
    for value, text in zip(scores.scores, step, strict=True):
        print(f"{value:.3f}  {output.plain(text)}")
