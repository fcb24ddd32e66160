from dataclasses import asdict
from pathlib import Path

from reckon_cli.flags import How, Json, Where


async def solve(
    question: str,
    /,
    *,
    strategy: str | None = None,
    trace: Path | None = None,
    as_json: Json = False,
    how: How = How(),
    where: Where = Where(),
) -> None:
    """Answer a question, and show the steps and the cost.

    Parameters
    ----------
    question
        The question, or - to read it from standard input.
    strategy
        auto (the default), direct, cot, tools, vote, best-of, tree or navigate.
    trace
        Also write the question, the steps and the result to this JSON file.
    """
    from reckon.errors import InvalidRequestError
    from reckon_cli import output, services, solving
    from reckon_cli.live import StepPrinter
    from reckon_methods.evaluation.traces import StoredSolution, Trace
    from reckon_methods.storage import check_writable, write_atomically
    from reckon_methods.strategies import DEFAULT_STRATEGY, read_label

    question = output.read_text("-") if question == "-" else question.strip()
    if not question.strip():
        raise InvalidRequestError("the question is empty")
    if trace:
        check_writable(trace)
    how, settings = solving.with_policy_file(how, services.settings_for(where, sandbox_warm=False))
    request = solving.solve_options(how, settings) | read_label(DEFAULT_STRATEGY if strategy is None else strategy)
    shown = not as_json or output.stderr.is_terminal
    printer = StepPrinter(output.stderr if as_json else output.stdout, request["strategy"])

    async with services.connect(settings, solving.services_for([request])) as client:
        stream = client.stream(question, drafts=shown, **request)
        async for step in stream:
            if shown:
                printer.show(step)
    solution = asdict(stream.solution)
    if as_json:
        output.print_json(solution)
    else:
        printer.finish(stream.solution)
    if trace:
        write_atomically(trace, Trace(question=question, solution=StoredSolution(**solution)).model_dump_json(indent=2))
