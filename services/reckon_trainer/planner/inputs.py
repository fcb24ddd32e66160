"""Reads and checks what a planner's job is given, with no torch."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from reckon_methods.graphs.tasks.custom import CustomTask
from reckon_methods.graphs.tasks.task import Task
from reckon_methods.storage import read_text
from reckon_runtime.task_library import Library


class Config(BaseModel):
    """The arguments of `reckon train planner`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    task: str
    seed: int = Field(0, ge=0, lt=2**31)
    paper: bool = False
    steps: int | None = Field(None, ge=1024, le=2**24)
    price: float | None = Field(None, ge=0, le=1)
    episodes: int = Field(100, ge=1, le=100_000)


def find_task(task: str | Path, task_folder: Path) -> tuple[Task, Path | None]:
    """A task file, or the name of a task that the deployment has. Gives the task and its file."""
    if isinstance(task, Path):
        return CustomTask(read_text(task), str(task)), task
    library = Library(task_folder)
    found = library.task(task)
    return found, library.task_file(found)
