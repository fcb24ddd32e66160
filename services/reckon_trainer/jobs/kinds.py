"""Turns each kind of job into a `reckon train` command, and keeps all that it names inside the artifact folder."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import Field

from reckon.errors import InvalidRequestError, NotFoundError
from reckon_methods.datasets import Columns
from reckon_methods.graphs.files import TASK_FILE, read_table
from reckon_methods.graphs.tasks.task_file import TASK_NAME
from reckon_methods.run_directory import RunDirectory
from reckon_methods.storage import read_text, write_atomically
from reckon_runtime.config import load_config
from reckon_runtime.settings import Settings
from reckon_trainer.artifacts.folder import ArtifactFolder
from reckon_trainer.jobs.store import Record
from reckon_trainer.navigator import inputs as navigator
from reckon_trainer.navigator.config import Config as NavigatorConfig
from reckon_trainer.planner import inputs as planner
from reckon_trainer.thor import inputs as thor
from reckon_trainer.thor.config import CONFIGS, PATH_FIELDS, LearningConfig

OUT = "out"
_CONFIG = "config.toml"
_MODEL_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.:-]{0,95}", re.ASCII)


@dataclass(frozen=True)
class Launch:
    kind: str
    folder: Path
    arguments: list[str]
    files: dict[str, str]
    """What must be in the job's folder first."""
    check_data: Callable[[], object]
    model: str | None = None
    devices: int = 0
    nodes: int = 1
    calls: tuple[str, ...] = ()
    """The deployment's services that it may call."""

    @property
    def command(self) -> list[str]:
        return ["train", self.kind, *self.arguments, f"--out={self.folder / OUT}", "--json"]

    def prepare(self) -> None:
        for name, text in self.files.items():
            write_atomically(self.folder / name, text)


class _NavigatorJob(NavigatorConfig):
    """With the command's flags that its settings file lacks."""

    model: str | None = None
    prm: str | None = None
    exclude: str | None = None
    concurrency: int | None = Field(None, ge=1, le=1024)
    question_column: str | None = Field(None, pattern=r"^[^\x00-\x1f]+$")
    answer_column: str | None = Field(None, pattern=r"^[^\x00-\x1f]+$")
    choices_column: str | None = Field(None, pattern=r"^[^\x00-\x1f]+$")


class Launcher:
    def __init__(self, artifacts: ArtifactFolder, settings: Settings) -> None:
        self._artifacts = artifacts
        self._settings = settings

    def launch_of(self, job: Record) -> Launch:
        kinds = {"navigator": self._navigator, "planner": self._planner} | dict.fromkeys(CONFIGS, self._thor)
        if job.trains not in kinds:
            raise InvalidRequestError(f"unknown kind of job {job.trains[:40]!r}; choose from {', '.join(kinds)}")
        return kinds[job.trains](job, self._artifacts.find(job.data), self._artifacts.root / "jobs" / job.id)

    def _navigator(self, job: Record, data: Path, folder: Path) -> Launch:
        config = load_config(_NavigatorJob, None, job.config)
        exclude = str(self._artifacts.find(config.exclude)) if config.exclude else None
        flags = config.model_dump(exclude=set(NavigatorConfig.model_fields))
        flags |= {name: self._model(flags[name]) for name in ("model", "prm") if flags[name]}
        flags |= {"exclude": exclude, "config": folder / _CONFIG}
        text = tomlkit.dumps({key: value for key, value in job.config.items() if key not in flags})

        def check() -> object:
            if data.is_dir():
                return navigator.logged_strategy(RunDirectory(data), job.config.get("strategy"), exclude, None)
            columns = Columns(config.question_column, config.answer_column, config.choices_column)
            return navigator.training_examples(str(data), exclude, columns)

        arguments = [str(data), *_flags(flags)]
        return Launch(job.trains, folder, arguments, {_CONFIG: text}, check, calls=("generation", "sandbox", "prm"))

    def _planner(self, job: Record, data: Path, folder: Path) -> Launch:
        config = load_config(planner.Config, None, job.config)
        named = config.task if TASK_NAME.fullmatch(config.task) else self._artifacts.find(config.task)
        task, file = planner.find_task(named, self._settings.task_folder)
        copy = f"{OUT}/{TASK_FILE}"  # where a promotion finds it
        arguments = [str(folder / copy) if file else task.name, *_flags(config.model_dump(exclude={"task"}))]

        def check() -> object:
            return read_table(read_text(data), str(data), task, "paper" if config.paper else "default")

        files = {copy: read_text(file)} if file else {}
        return Launch(job.trains, folder, [*arguments, f"--table={data}"], files, check)

    def _thor(self, job: Record, data: Path, folder: Path) -> Launch:
        config = load_config(CONFIGS[job.trains], None, job.config)
        values = dict(job.config)
        if job.trains == "sft" and data.is_dir():
            data = self._artifacts.find(f"{job.data.removesuffix('/')}/data.jsonl")
        for name in set(PATH_FIELDS) & values.keys():
            values[name] = str(self._artifacts.find(values[name])) if name == "start" else self._model(values[name])
        model = values.get("model")
        if "start" in values and not model:  # the job loads the model that the adapter names
            model = self._model(self._artifacts.shorten(thor.starting_adapter(Path(values["start"]))[1]))
        devices, nodes = (config.devices, config.nodes) if isinstance(config, LearningConfig) else (0, 1)
        return Launch(
            job.trains,
            folder,
            [str(data), f"--config={folder / _CONFIG}"],
            {_CONFIG: tomlkit.dumps(values)},
            lambda: thor.check(job.trains, data, values),
            model,
            devices,
            nodes,
            # An RL job changes its model's weights, so it never gets the generation service that serves users.
            {"tirgen": ("generation", "sandbox"), "rl": ("sandbox",)}.get(job.trains, ()),
        )

    def _model(self, name: str) -> str:
        """An artifact, a name on the hub or on the model server, or one that the operator has set."""
        if any(name in (own, str(Path(own).resolve())) for own in (self._settings.model, self._settings.prm) if own):
            return name
        try:
            return str(self._artifacts.find(name))
        except NotFoundError:
            if _MODEL_NAME.fullmatch(name) and not Path(name).exists():
                return name
            raise


def _flags(values: dict[str, Any]) -> list[str]:
    """A value is joined to its flag, so that none can pass for another flag."""
    given = {name.replace("_", "-"): value for name, value in values.items() if value is not None}
    return [f"--{name}={value}" for name, value in given.items()]
