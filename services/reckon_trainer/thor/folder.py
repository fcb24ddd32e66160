"""The layout of a weight-training job's run directory: its checkpoints and its scratch space."""

import re
import shutil
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from reckon.errors import InvalidRequestError
from reckon_methods.formats import parse_stored
from reckon_methods.run_directory import RunDirectory
from reckon_methods.run_manifest import CHECKPOINT_GLOB

STATE = "state.json"
_ROLLOUT_WEIGHTS = re.compile(r"\.?rollout-[0-9a-f]{8}@\d+(\.draft)?")
_CHECKPOINT_DRAFT = re.compile(r"\.\d{7}\.draft")


class State(BaseModel):
    """Where a job stands. Rollouts take their seeds from `step`, and `position` counts the questions used."""

    format_version: Literal[1] = 1
    settings: dict[str, Any]
    step: int = 0
    position: int = 0


def get_checkpoint_path(directory: RunDirectory, step: int) -> Path:
    """Return the directory of the checkpoint after `step` steps."""
    return directory.path / "checkpoints" / f"{step:07}"


def load_state(directory: RunDirectory, settings: dict[str, Any]) -> State:
    """Return the state of the latest checkpoint, or that of a new job."""
    if file := max(directory.path.glob(f"{CHECKPOINT_GLOB}/{STATE}"), default=None):
        state = parse_stored(State, file.read_bytes(), file, "a checkpoint's state")
        return state.model_copy(update={"settings": settings})
    if (directory.path / "training.json").exists():
        raise InvalidRequestError(f"{directory.path} holds a finished job with no checkpoint; choose another folder")
    return State(settings=settings)


def remove_earlier_checkpoints(directory: RunDirectory, step: int) -> None:
    """Delete the job's own files in each checkpoint before `step`, and the drafts of interrupted saves."""
    latest = get_checkpoint_path(directory, step)
    for checkpoint in list(directory.path.glob(CHECKPOINT_GLOB)):
        if checkpoint < latest:
            directory.remove_directory(checkpoint)
    _remove_matching(latest.parent, _CHECKPOINT_DRAFT)


def prepare_scratch(directory: RunDirectory) -> Path:
    """Return the artifact directory for RL's own generation service, without the weights that a killed job left."""
    _remove_matching(directory.path / "work" / "adapters", _ROLLOUT_WEIGHTS)
    return directory.path / "work"


def _remove_matching(parent: Path, pattern: re.Pattern[str]) -> None:
    for entry in list(parent.glob("*")):
        if pattern.fullmatch(entry.name):
            shutil.rmtree(entry, ignore_errors=True)
