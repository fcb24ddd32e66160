from reckon_cli.flags import Json, Where

_STYLES = {"ok": "green", "note": "yellow", "problem": "bold red"}


async def doctor(*, as_json: Json = False, where: Where = Where()) -> None:
    """Check the install, the model, the sandbox and the services, and say how to fix each problem."""
    from rich.text import Text

    from reckon import ReckonError
    from reckon_cli import checkup, output, services

    findings = []
    async for finding in checkup.examine(services.settings_for(where)):
        findings.append(finding)
        if not as_json:
            status = (f"{finding.status:8}", _STYLES[finding.status])
            fix = f"\n{'':19}Fix: {finding.fix}" * bool(finding.fix)
            output.stdout.print(
                Text.assemble(status, output.plain(f"{finding.check:11}{finding.detail}{fix}")), soft_wrap=True
            )
    problems = [finding.check for finding in findings if finding.status == "problem"]
    if as_json:
        output.print_json({"ok": not problems, "checks": findings})
    if problems:
        raise ReckonError(f"these checks found a problem: {', '.join(problems)}")
