"""Errors and warnings as a snippet's author should see them: its own lines, and no path of the host."""

import linecache
import sys
import threading
import traceback
import warnings

FILENAME = "<snippet>"
FRAMES_AT_EACH_END = 15  # runaway recursion would otherwise fill the output


def remember(source: str) -> None:
    """Let tracebacks and `inspect` quote the snippet's lines."""
    linecache.cache[FILENAME] = (len(source), None, [line + "\n" for line in source.split("\n")], FILENAME)


def install() -> None:
    threading.excepthook = _show_thread_error
    warnings.formatwarning = _format_warning


def describe(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error, lookup_lines=False)
    pending = [report]
    while pending:
        each = pending.pop()
        each.stack[:] = [frame for frame in each.stack if frame.filename == FILENAME]
        del each.stack[FRAMES_AT_EACH_END:-FRAMES_AT_EACH_END]
        pending += filter(None, [each.__cause__, each.__context__, *(each.exceptions or ())])
    return _without_library_folders("".join(report.format()))


def _without_library_folders(text: str) -> str:
    """Messages name files too: an ImportError does."""
    for folder in sorted(sys.path, key=len, reverse=True):
        if folder.startswith("/"):
            text = text.replace(folder + "/", "")
    return text


def _show_thread_error(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_value is not None and not isinstance(failure.exc_value, SystemExit):
        sys.stderr.write(f"Exception in a thread:\n{describe(failure.exc_value)}")


def _format_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, line: str | None = None
) -> str:
    return _without_library_folders(f"{filename}:{lineno}: {category.__name__}: {message}\n")
