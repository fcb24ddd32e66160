"""Finds the task that a command names, and hands a user's own files to the planner in this process."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reckon.errors import InvalidRequestError
from reckon_cli import output, services
from reckon_cli.local_files import policy_file
from reckon_methods.graphs.files import POLICY_NAMES, TASK_FILE, read_policy, read_table
from reckon_methods.graphs.tasks.custom import CustomTask
from reckon_methods.graphs.tasks.task import Task
from reckon_methods.storage import read_text
from reckon_planner.requests import POLICIES
from reckon_runtime.settings import Settings
from reckon_runtime.task_library import TABLE_FILE, Library

_POLICY_FILES = [f"{name}.json" for name in POLICY_NAMES.values()]


def is_remote(settings: Settings) -> bool:
    return bool(settings.server or settings.planner_address)


def services_for(settings: Settings) -> list[str]:
    return ["planner"] if is_remote(settings) else ["planner", *services.unless_elsewhere(["generation"], settings)]


def find_task(word: str, settings: Settings) -> Task:
    file = _task_file(word)
    return CustomTask(read_text(file), str(file)) if file else Library(settings.task_folder).task(word)


@contextmanager
def installed(
    word: str, settings: Settings, table: Path | None = None, policy: str | None = None
) -> Iterator[tuple[str, str | None, Settings]]:
    """Gives the task's name, the policy's name, and settings under which a planner finds the user's files.

    A request cannot name a path, so they are installed in a folder that lasts as long as the command.
    """
    file, trained = _task_file(word), _policy_file(policy)
    if not (file or table or trained):
        yield word, policy, settings
        return
    if is_remote(settings):
        raise InvalidRequestError("a server uses only the tasks, tables and policies that its operator has installed")
    task = find_task(word, settings)
    texts = {name: read_text(path) for name, path in _own_files(word, file, settings).items()}
    if table:
        texts[TABLE_FILE] = read_table(output.read_text(str(table)), str(table), task, "default").model_dump_json()
    if trained:
        stored = read_policy(read_text(trained), str(trained), task)
        policy = POLICY_NAMES[stored.mode]
        texts[f"{policy}.json"] = stored.model_dump_json()
    if table and policy not in (None, "exact"):
        raise InvalidRequestError("--table goes with --policy exact; a trained policy holds the table that it needs")
    with tempfile.TemporaryDirectory(prefix="reckon-") as root:
        Path(root, task.name).mkdir()
        for name, text in texts.items():
            Path(root, task.name, name).write_text(text, encoding="utf-8")
        yield task.name, policy, settings.model_copy(update={"tasks": Path(root)})


def _own_files(word: str, file: Path | None, settings: Settings) -> dict[str, Path]:
    """What the task has already. A file named task.toml has what lies beside it, as if it were installed."""
    if file and file.name != TASK_FILE:
        return {TASK_FILE: file}
    folders = [file.parent] if file else Library(settings.task_folder).folders(word)
    paths = (folder / name for folder in reversed(folders) for name in (TASK_FILE, TABLE_FILE, *_POLICY_FILES))
    return {path.name: path for path in paths if path.is_file()}


def _task_file(word: str) -> Path | None:
    """A word with a dot or a slash is a path: of a task file, or of a folder that holds one."""
    if not any(mark in word for mark in "./\\"):
        return None
    return Path(word, TASK_FILE) if Path(word).is_dir() else Path(word)


def _policy_file(word: str | None) -> Path | None:
    if word is None or word in POLICIES:
        return None
    if file := policy_file(word, *_POLICY_FILES):
        return file
    raise InvalidRequestError(f"unknown policy {word!r}; choose from {', '.join(POLICIES)}, or give training's --out")
