"""What the commands print."""

import math
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import rich.box
import rich.progress
import rich.table
from pydantic_core import to_json
from rich.console import Console

from reckon_methods import storage
from reckon_methods.evaluation.tables import Table

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PROGRESS_LINE_SECONDS = 5

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)


def plain(text: str) -> str:
    """Text from a model or a snippet must not steer the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def print_json(document: object) -> None:
    """It may hold dataclasses and pydantic's models."""
    print(to_json(document, indent=2, ensure_ascii=True).decode())


def print_tables(tables: Iterable[Table]) -> None:
    for table in tables:
        shown = rich.table.Table(*table.header, title=table.title, box=rich.box.SIMPLE_HEAD, padding=(0, 0, 0, 1))
        for row in table.rows:
            shown.add_row(*row)
        stdout.print(shown)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar on standard error, or a line now and then if that is no terminal. Gives the function that moves it on."""
    if not stderr.is_interactive:
        yield _start_progress_lines(title, total)
        return
    columns = (*rich.progress.Progress.get_default_columns(), rich.progress.MofNCompleteColumn())
    with rich.progress.Progress(*columns, console=stderr, refresh_per_second=2) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)


def _start_progress_lines(title: str, total: int) -> Callable[[], None]:
    done_count, printed_at = 0, -math.inf

    def advance(step: int = 1) -> None:
        nonlocal done_count, printed_at
        done_count += step
        if done_count == total or time.monotonic() > printed_at + _PROGRESS_LINE_SECONDS:
            print(f"{title}: {done_count:,}/{total:,}", file=sys.stderr, flush=True)
            printed_at = time.monotonic()

    advance(0)
    return advance


def read_text(source: str) -> str:
    """A file, or standard input for `-`."""
    if source == "-":
        return storage.read_text(sys.stdin.buffer, shown_as="standard input")
    return storage.read_text(Path(source))
