"""A run directory's run.json, and its equivalent for directories that were written without one."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from reckon_methods.model_identity import ModelIdentity

MANIFEST_FILE = "run.json"
CHECKPOINT_GLOB = "checkpoints/" + "[0-9]" * 7
_MAX_JSON_BYTES = 2**24
# The files of each directory that a training job wrote before manifests listed them.
_WEIGHT_FILES = (
    *("adapter_config.json", "adapter_model.safetensors", "model.safetensors", "model.safetensors.index.json"),
    *("model-?????-of-?????.safetensors", "config.json", "generation_config.json", "chat_template.jinja"),
    *("tokenizer.json", "tokenizer.model", "tokenizer_config.json", "special_tokens_map.json"),
)
_UNLISTED_FILES = {
    CHECKPOINT_GLOB: ("state.json", "rank-*.safetensors"),
    "adapter": _WEIGHT_FILES,
    "model": _WEIGHT_FILES,
}


class Manifest(BaseModel):
    """All that a run's results depend on."""

    format_version: Literal[1] = 1
    kind: Literal["run"] = "run"
    command: str = ""
    """The command that owns the directory: eval, calibrate, or a kind of training."""
    settings: dict[str, Any]
    parts: dict[str, str] = {}
    """A fingerprint of each thing that only some results depend on, such as one strategy's policy."""
    models: dict[str, ModelIdentity] = {}
    """The identity of each model that runs on a model server, by its role in the run."""
    invalid_reason: str = ""
    """Why the results must not be resumed or reported, if so."""
    files: dict[str, list[str]] = {}
    """The names that Reckon wrote in each subdirectory that it replaces or removes."""


def infer_command(settings: dict[str, Any]) -> str:
    """Name the command that wrote a manifest without the `command` field."""
    keys = {"trains": "navigator", "writes": "tirgen", "task": "calibrate"}
    return next((command for key, command in keys.items() if key in settings), "eval")


def infer_manifest(path: Path, command: str) -> Manifest | None:
    """Recognise, by its files' contents, a directory of a training job that wrote no run.json."""
    for state_file in sorted(path.glob(f"{CHECKPOINT_GLOB}/state.json"), reverse=True):
        state = _read_object(state_file)
        if state.keys() >= {"format_version", "position"} and "kind" in state.get("settings", ()):
            return Manifest(command=state["settings"]["kind"], settings=state["settings"], files=_list_files(path))
    for report in map(_read_object, (path / "ppo-report.json", path / "paper-report.json")):
        if report.get("kind") == "planner_report":
            return Manifest(command="planner", settings={"task": report.get("task")})
    if _read_object(path / "policy.json").get("kind") == "navigator_policy" and (path / "training.json").is_file():
        return Manifest(command="navigator", settings={})
    return Manifest(command=command, settings={}) if _was_interrupted(path, command) else None


def _was_interrupted(path: Path, command: str) -> bool:
    """Tell whether the directory holds only the progress of a job that stopped before its first result."""
    metrics_file = path / "metrics.jsonl"
    if not metrics_file.is_file():
        return False
    with metrics_file.open("rb") as file:
        first_line = file.readline(_MAX_JSON_BYTES)
    keys, names = _parse_object(first_line).keys(), {entry.name for entry in path.glob("[!.]*")}
    if command in ("navigator", "planner"):
        return keys == {"stage", "step", "steps"} and names <= {"metrics.jsonl", "task.toml", "table.json"}
    return (
        command in ("sft", "rl")
        and (keys >= {"step", "steps", "seconds_waiting"} if first_line else (path / ".lock").exists())
        and names <= {"metrics.jsonl", "tensorboard", "work", "checkpoints"}
    )


def _list_files(path: Path) -> dict[str, list[str]]:
    return {
        directory.relative_to(path).as_posix(): [file.name for glob in file_globs for file in directory.glob(glob)]
        for directory_glob, file_globs in _UNLISTED_FILES.items()
        for directory in path.glob(directory_glob)
    }


def _read_object(path: Path) -> dict[str, Any]:
    return _parse_object(path.read_bytes()) if path.is_file() and path.stat().st_size <= _MAX_JSON_BYTES else {}


def _parse_object(document: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(document)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}
