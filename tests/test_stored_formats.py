"""Files as Reckon wrote them. Add one for each new format version, and never change these."""

import json
from pathlib import Path

import pytest

from reckon_generation.cache import _ENTRY
from reckon_methods.evaluation.traces import ScoredSolution, Trace
from reckon_methods.navigation.policy_file import PolicyFile
from reckon_methods.run_manifest import Manifest
from reckon_trainer.navigator.log import Episode, Recording
from reckon_trainer.thor.config import SftConfig
from reckon_trainer.thor.folder import State
from reckon_trainer.thor.inputs import read_examples
from reckon_trainer.thor.writing import Outcome

FIXTURES = Path(__file__).parent / "fixtures"


KINDS = {
    "run": Manifest,
    "trace": Trace,
    "scores": ScoredSolution,
    "navigator-trace": Trace,
    "navigator-attempt": Recording,
    "navigator-episode": Episode,
    "navigator-policy": PolicyFile,
    "checkpoint-state": State,
    "tirgen-question": Outcome,
}


def only_keys_of(stored, opened):
    """A format may gain fields."""
    if isinstance(stored, dict):
        return {key: only_keys_of(value, opened[key]) for key, value in stored.items()}
    if isinstance(stored, list):
        return [only_keys_of(*pair) for pair in zip(stored, opened, strict=True)]
    return opened


@pytest.mark.parametrize(("name", "kind"), KINDS.items())
def test_a_stored_result_opens_whole(name, kind):
    text = (FIXTURES / f"{name}-1.json").read_text()
    stored = json.loads(text)
    assert only_keys_of(stored, kind.model_validate_json(text).model_dump(mode="json")) == stored


def test_a_cached_sample_opens_whole():
    text = (FIXTURES / "cached-sample-1.json").read_text()
    assert _ENTRY.dump_python(_ENTRY.validate_json(text), mode="json", exclude_defaults=True) == json.loads(text)


def test_tirgens_data_opens_whole():
    file = FIXTURES / "tirgen-data-1.jsonl"
    stored, (example,) = json.loads(file.read_text()), read_examples(str(file), SftConfig())
    assert (example.question, example.gold, example.solution) == (
        stored["question"],
        stored["answer"],
        stored["solution"],
    )
