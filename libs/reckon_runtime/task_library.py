"""The tasks that a deployment has, with their tables and policies: promoted, then installed, then shipped."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from reckon.errors import NotFoundError, UnsupportedError
from reckon_methods.errors import InputError
from reckon_methods.graphs.files import POLICY_NAMES, TASK_FILE, read_policy, read_table
from reckon_methods.graphs.learned import PolicyFile
from reckon_methods.graphs.table import Mode, Table
from reckon_methods.graphs.tasks.built_in import BUILT_IN
from reckon_methods.graphs.tasks.custom import CustomTask
from reckon_methods.graphs.tasks.task import Task
from reckon_methods.graphs.tasks.task_file import TASK_NAME
from reckon_methods.promotions import Promotions
from reckon_methods.storage import read_text

_T = TypeVar("_T")
SHIPPED = Path(__file__).parent / "shipped_tasks"
TABLE_FILE = "table.json"


class Library:
    """Files are read for each request, so a new one takes effect at once."""

    def __init__(self, installed: Path) -> None:
        self._roots = (installed, SHIPPED)
        self._promotions = Promotions(installed)

    def folders(self, name: str) -> list[Path]:
        """A task from a file ends with that file's folder: what lies further down was made for another version."""
        if not TASK_NAME.fullmatch(name):
            return []
        folders = list(filter(None, [self._promotions.folder_of(name), *(root / name for root in self._roots)]))
        ends = (place for place, folder in enumerate(folders, 1) if (folder / TASK_FILE).is_file())
        return folders if name in BUILT_IN else folders[: next(ends, 0)]

    def task(self, name: str) -> Task:
        if name in BUILT_IN:
            return BUILT_IN[name]
        if not (folders := self.folders(name)):
            found = {path.parent.name.partition("@")[0] for root in self._roots for path in root.glob(f"*/{TASK_FILE}")}
            others = sorted(filter(self.folders, found))
            raise NotFoundError(f"no task is named {name[:100]!r}; there are {', '.join([*BUILT_IN, *others])}")
        task = _read(folders[-1] / TASK_FILE, CustomTask)
        if task.name != name:
            raise UnsupportedError(f"the task in the folder {name} is named {task.name}; the two must be the same")
        return task

    def task_file(self, task: Task) -> Path | None:
        return None if task.name in BUILT_IN else self.folders(task.name)[-1] / TASK_FILE

    def table(self, task: Task) -> Table:
        for folder in self.folders(task.name):
            if (folder / TABLE_FILE).is_file():
                return _read(folder / TABLE_FILE, partial(read_table, task=task, mode="default"))
            if (policy := self._policy_in(folder, task, "default")) and policy.table:
                return policy.table
        if isinstance(task, CustomTask):
            return task.assumed_table()
        raise NotFoundError(f"{task.name} has no table; `reckon calibrate` makes one")

    def policy(self, task: Task, mode: Mode) -> PolicyFile:
        for folder in self.folders(task.name):
            if policy := self._policy_in(folder, task, mode):
                return policy
        raise NotFoundError(f"{task.name} has no {POLICY_NAMES[mode]} policy; `reckon train planner` makes one")

    def _policy_in(self, folder: Path, task: Task, mode: Mode) -> PolicyFile | None:
        path = folder / f"{POLICY_NAMES[mode]}.json"
        return _read(path, partial(read_policy, task=task, mode=mode)) if path.is_file() else None


def _read(path: Path, parse: Callable[[str, str], _T]) -> _T:
    """A damaged file is the deployment's fault, not the caller's."""
    name = f"{path.parent.name}/{path.name}"
    try:
        return parse(read_text(path, shown_as=name), name)
    except InputError as error:
        raise UnsupportedError(f"an installed file cannot be used: {error}") from None
