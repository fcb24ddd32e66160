import json
import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tests.cli.test_legacy_runs import restore_runs
from tests.support.tiny import save_tiny_model
from tests.thor.conftest import VARIABLES, write_rows

from reckon.errors import InvalidRequestError
from reckon_methods.errors import InputError
from reckon_methods.run_directory import RunDirectory
from reckon_methods.storage import write_atomically

ROWS = [
    {"question": f"What is {n} + 1?", "answer": str(n + 1), "solution": f"It is \\boxed{{{n + 1}}}."} for n in range(4)
]
RL_CONFIG = {"groups": 1, "group_size": 2, "attempt_tokens": 4, "refills": 0, "lora_rank": 1}
FOREIGN_FILES = (
    "checkpoints/checkpoint-500/model.safetensors",
    "checkpoints/0000001/notes.txt",
    "checkpoints/0000001-best/state.json",
    "work/notes.txt",
    "work/adapters/mine/adapter_config.json",
    "tensorboard/events.out.tfevents.1.theirs",
    "adapter/README.md",
    "model/model.gguf",
)


async def test_sft_rejects_other_settings_a_second_job_and_foreign_directory(train, model, tmp_path):
    await train("sft", ROWS, model=model)
    with pytest.raises(InputError, match="batch was 16, and is now 2"):
        await train("sft", ROWS, model=model, batch=2)
    with pytest.raises(InputError, match="data was"):
        await train("sft", ROWS[1:], model=model)
    with RunDirectory(tmp_path / "out", "sft").lock(), pytest.raises(InputError, match="another job is working"):
        await train("sft", ROWS, model=model)
    write_atomically(tmp_path / "theirs" / FOREIGN_FILES[0], "theirs")
    with pytest.raises(InputError, match="holds checkpoints from other work"):
        await train("sft", ROWS, out="theirs", model=model)
    shutil.rmtree(tmp_path / "out/checkpoints")
    with pytest.raises(InvalidRequestError, match="finished job with no checkpoint"):
        await train("sft", ROWS, model=model)


async def test_multi_rank_job_rejects_foreign_directory_before_it_starts_ranks(reckon, model, tmp_path):
    write_rows(tmp_path / "rows.jsonl", ROWS)
    (tmp_path / "two.toml").write_text("devices = 2")
    write_atomically(tmp_path / "out/metrics.jsonl", '{"loss": 1}\n')
    ran = await reckon("train", "sft", "rows.jsonl", "--out=out", "--config=two.toml", "--model", model, env=VARIABLES)
    assert (ran.code, len(ran.stderr.splitlines())) == (2, 1)
    assert (tmp_path / "out/metrics.jsonl").read_text() == '{"loss": 1}\n'


async def test_sft_rejects_other_weights_at_the_same_path(train, tmp_path):
    model = save_tiny_model(tmp_path / "base")
    await train("sft", ROWS, model=model)
    await train("sft", ROWS, model=save_tiny_model(tmp_path / "base"))
    with pytest.raises(InputError, match="the model's weights changed"):
        await train("sft", ROWS, model=save_tiny_model(tmp_path / "base", initializer_range=0.2))


@pytest.mark.parametrize("is_legacy", [False, True])
async def test_resumed_rl_deletes_only_its_own_files(train, model, tmp_path, is_legacy):
    out, options = tmp_path / "out", {"model": model, "settings": {"kv_cache_mb": 16}} | RL_CONFIG
    await train("rl", ROWS, steps=1, **options)
    if is_legacy:
        restore_runs(tmp_path / "legacy", model_path=model)
        (out / "run.json").unlink()
        shutil.copytree(tmp_path / "legacy/rl", out, dirs_exist_ok=True)
    for name in (*FOREIGN_FILES, "work/adapters/rollout-0123abcd@1/adapter_config.json"):
        write_atomically(out / name, "theirs")
    await train("rl", ROWS, steps=2, **options)
    assert {(out / name).read_text() for name in FOREIGN_FILES} == {"theirs"}
    assert [file.name for file in (out / "checkpoints/0000001").iterdir()] == ["notes.txt"]
    assert not [*out.glob("work/adapters/rollout-*"), *out.glob("model/*.1"), *out.glob("adapter/*.1")]
    assert [json.loads(line)["step"] for line in (out / "metrics.jsonl").read_text().splitlines()] == [1, 2]


async def test_tensorboard_shows_a_repeated_step_once(train, model, tmp_path):
    await train("sft", ROWS, model=model, batch=2)
    shutil.rmtree(tmp_path / "out/checkpoints")
    (tmp_path / "out/training.json").unlink()
    await train("sft", ROWS, model=model, batch=2)
    events = EventAccumulator(str(tmp_path / "out/tensorboard")).Reload()
    assert [event.step for event in events.Scalars("loss")] == [1, 2]


async def test_rl_rejects_a_model_server_with_other_weights(train, scripted, model):
    server = await scripted(models=(model,))
    options = {"model": model, "settings": {"base_url": server.url}} | RL_CONFIG
    await train("rl", ROWS, steps=1, **options)
    server.weights = "retrained"
    with pytest.raises(InputError, match="weights have changed"):
        await train("rl", ROWS, steps=2, **options)
