"""Output directories as the first release wrote them, less their weights and plots. Never change the fixture."""

import json
from pathlib import Path

import pytest
from tests.cli.test_eval import right_when_even
from tests.cli.test_train_navigator import needs_a_debate
from tests.support.planner import Worker
from tests.thor.test_tirgen import writer

from reckon_methods.errors import InputError
from reckon_methods.run_directory import RunDirectory
from reckon_methods.storage import fingerprint, write_atomically

STORED = json.loads((Path(__file__).parents[1] / "fixtures" / "run-directories-1.json").read_text())
COMMANDS = {
    "eval": "eval",
    "tirgen": "tirgen",
    "navigator": "navigator",
    "navigator-from-log": "navigator",
    "planner": "planner",
    "sft": "sft",
    "sft-killed": "sft",
    "rl": "rl",
}


def restore_runs(root, base_url=STORED["base_url"], model_path=""):
    """A model's fingerprint includes its server's URL, so each one is recomputed for `base_url`."""

    def compute_fingerprints(url):
        model = fingerprint("vllm", url, "scripted")
        trials = {"task": "sum", "mode": "default", "prompts": "697bfe97eda06d4c1e4bbc081325895f", "model": model}
        return model, fingerprint(model, model), fingerprint(trials)[:12]

    replacements = dict(zip(compute_fingerprints(STORED["base_url"]), compute_fingerprints(base_url), strict=True))
    for name, text in STORED["files"].items():
        for old, new in (replacements | {"MODEL_PATH": model_path}).items():
            name, text = name.replace(old, new), text.replace(old, new)
        write_atomically(root / name, text)


def read_traces(root):
    return {file: file.read_text() for file in root.glob("**/traces/*/*.json")}


@pytest.mark.parametrize(("name", "command"), COMMANDS.items())
def test_directory_is_recognised_by_its_command_only(tmp_path, name, command):
    restore_runs(tmp_path)
    with RunDirectory(tmp_path / name, command).lock():
        pass
    with pytest.raises(InputError), RunDirectory(tmp_path / name, "calibrate").lock():
        pass


@pytest.mark.parametrize(
    ("arguments", "script", "new_trace_count"),
    [
        ("eval questions.csv --out eval --strategy cot --limit 3", right_when_even, 1),
        ("calibrate sum --out table.json --trials 2 --max-size 2", Worker(most=3), 6),
        ("train tirgen tirgen.jsonl --out tirgen", writer, 1),
        ("train navigator questions.csv --out navigator --config navigator.toml --episodes 3", needs_a_debate, 1),
    ],
    ids=["eval", "calibrate", "tirgen", "navigator"],
)
async def test_run_resumes_and_keeps_its_results(reckon, scripted, tmp_path, arguments, script, new_trace_count):
    model = await scripted(script)
    restore_runs(tmp_path, model.url)
    before = read_traces(tmp_path)
    ran = await reckon(*arguments.split(), "--base-url", model.url)
    assert ran.code == 0, ran.stderr
    after = read_traces(tmp_path)
    assert len(after) == len(before) + new_trace_count
    assert before.items() <= after.items()
