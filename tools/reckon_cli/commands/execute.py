import sys

from reckon_cli.flags import Json, Reach


async def execute(
    file: str = "-",
    /,
    *,
    timeout: float | None = None,
    as_json: Json = False,
    reach: Reach = Reach(),
) -> None:
    """Run a Python snippet in the sandbox.

    Parameters
    ----------
    file
        The snippet, or - to read it from standard input.
    timeout
        In seconds; 30 by default.
    """
    from reckon_cli import output, services

    # One snippet does not repay a warm-up.
    loaded = services.settings_for(reach, sandbox_workers=1, sandbox_warm=False)
    code = output.read_text(file)
    async with services.connect(loaded, ["sandbox"]) as client:
        execution = await client.execute(code, timeout=timeout)
    if as_json:
        output.print_json(execution)
        return
    for stream, text in ((sys.stdout, execution.stdout), (sys.stderr, execution.stderr)):
        stream.write(output.plain(text) if stream.isatty() else text)
    if execution.status != "ok":
        print(f"status: {execution.status}", file=sys.stderr)
