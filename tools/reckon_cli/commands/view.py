from pathlib import Path

from reckon_cli.flags import Json


def view(trace: Path, /, *, out: Path | None = None, as_json: Json = False) -> None:
    """Turn a trace or an evaluation run into one HTML page that needs no network.

    Parameters
    ----------
    trace
        The --trace of solve or plan, or the --out of eval.
    out
        The page. By default the trace's name with .html, or traces.html in a run's folder.
    """
    from reckon.errors import InvalidRequestError
    from reckon_cli import output
    from reckon_cli.viewer import page, sources
    from reckon_methods.storage import write_atomically

    source = sources.load(trace)
    if not out:
        out = trace / "traces.html" if trace.is_dir() else trace.with_suffix(".html")
        if out.is_file() and b"<title>Reckon: " not in out.read_bytes():
            raise InvalidRequestError(f"the page would replace {out}, which is from other work; give --out FILE.html")
    if out.is_dir() or out.suffix.lower() == ".json" or out.resolve() == trace.resolve():
        raise InvalidRequestError(f"{out} is not a place for the page; give --out FILE.html")
    write_atomically(out, page.render(source))
    if as_json:
        output.print_json({"page": str(out)})
    else:
        print(f"Page: {out}")
