"""Resuming a job with another number of steps, or of ranks."""

import json
from itertools import pairwise

import pytest
import torch
from safetensors.torch import load_file, save_file
from tests.thor.conftest import SETTINGS, VARIABLES
from tests.thor.test_rl import ROWS, policy

from reckon.errors import InvalidRequestError
from reckon_runtime.settings import Settings
from reckon_trainer.thor import checkpoints
from reckon_trainer.thor.config import RlConfig
from reckon_trainer.thor.ranks import Ranks
from reckon_trainer.thor.schedule import compute_learning_rate
from reckon_trainer.thor.targets import Piece, Target


def read_metric(output_directory, name):
    return [json.loads(line)[name] for line in (output_directory / "metrics.jsonl").read_text().splitlines()]


def compute_rates(config, total_steps_by_step):
    rates = []
    for step, total_steps in enumerate(total_steps_by_step):
        rates.append(compute_learning_rate(config, step, total_steps, rates[-1] if rates else None))
    return rates


@pytest.mark.parametrize("warmup_steps", [0, 3])
def test_uninterrupted_decay_is_linear(warmup_steps):
    expected = [0.1 * min((step + 1) / (warmup_steps + 1), 1) * (1 - step / 10) for step in range(10)]
    assert compute_rates(RlConfig(rate=0.1, decay=True, warmup_steps=warmup_steps), [10] * 10) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    "total_steps_by_step", [[10] * 10 + [100] * 90, [10] * 4 + [20] * 3 + [50] * 43, [100] * 5 + [10] * 5]
)
def test_decay_never_rises_when_total_steps_change(total_steps_by_step):
    rates = compute_rates(RlConfig(rate=0.1, decay=True), total_steps_by_step)
    assert all(0 < later < earlier for earlier, later in pairwise(rates))
    assert rates[-2] - rates[-1] == pytest.approx(rates[-1])  # one more step would reach zero


async def test_raising_steps_continues_decay_from_last_rate(train, scripted, model, tmp_path):
    settings = {"base_url": (await scripted(policy, models=(model,))).url}
    for steps in (2, 5):
        await train(
            "rl", ROWS, settings=settings, model=model, steps=steps, groups=1, group_size=2, rate=0.008, decay=True
        )
    assert read_metric(tmp_path / "out", "rate") == pytest.approx([0.008, 0.004, 0.003, 0.002, 0.001])


@pytest.mark.parametrize(("weights", "file"), [("lora", "adapter/adapter_model"), ("full", "model/model")])
async def test_checkpoint_resumes_on_another_number_of_ranks(train, reckon, scripted, model, tmp_path, weights, file):
    server = await scripted(policy, models=(model,))
    settings = {"base_url": server.url, "swap_weights": True}
    # A rank of 3 splits unevenly over two processes.
    config = {"model": model, "weights": weights, "lora_rank": 3, "groups": 2, "group_size": 4, "rate": 0.001}
    await train("rl", ROWS, out="expected", settings=settings, steps=3, **config)
    await train("rl", ROWS, settings=settings, steps=1, **config)
    two_rank_config = config | {"devices": 2, "steps": 2, "pack_tokens": 0, "recompute": True}
    (tmp_path / "rl.toml").write_text(
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in two_rank_config.items())
    )
    command = ("train", "rl", "rows.jsonl", "--out", "out", "--config", "rl.toml", "--base-url", server.url, "--json")
    assert (await reckon(*command, env=VARIABLES | {"RECKON_SWAP_WEIGHTS": "true"})).json["metrics"]["steps"] == 2
    assert len(list((tmp_path / "out/checkpoints/0000002").glob("rank-*"))) == 2
    await train("rl", ROWS, settings=settings, steps=3, **config)
    assert all(read_metric(tmp_path / "out", "tokens"))
    actual, expected = (load_file(tmp_path / name / f"{file}.safetensors") for name in ("out", "expected"))
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


def write_format_1_checkpoint(learner, checkpoint, world_size):
    """Write the files as the first release did: FSDP's torch.chunk rows, with empty tensors on the last ranks."""
    checkpoint.mkdir()
    for rank in range(world_size):
        tensors = {"random/cpu": torch.get_rng_state()}
        for name, parameter in learner.weights.trained.items():
            state = learner.optimiser.state[parameter]
            tensors[f"step/{name}"] = state["step"]
            for prefix in ("weight", "exp_avg", "exp_avg_sq"):
                chunks = state.get(prefix, parameter).detach().chunk(world_size)
                tensors[f"{prefix}/{name}"] = (chunks[rank] if rank < len(chunks) else chunks[0][:0]).clone()
        save_file(tensors, checkpoint / f"rank-{rank}.safetensors")


@pytest.fixture
def trained_learner(learner):
    trained = learner(weights="lora", lora_rank=5)
    trained.train_step([[Target(Piece((1, 2), (3, 4)), 1)]] * 2, 0.01)
    return trained


@pytest.mark.parametrize("world_size", [1, 3, 12])
def test_format_1_checkpoint_of_any_world_size_restores_exactly(learner, trained_learner, tmp_path, world_size):
    write_format_1_checkpoint(trained_learner, tmp_path / "checkpoint", world_size)
    restored = learner(weights="lora", lora_rank=5, seed=1)
    checkpoints.restore(restored, tmp_path / "checkpoint", Ranks(Settings(**SETTINGS)))
    torch.testing.assert_close(restored.weights.trained, trained_learner.weights.trained, atol=0, rtol=0)
    actual_state, expected_state = (source.optimiser.state_dict()["state"] for source in (restored, trained_learner))
    torch.testing.assert_close(actual_state, expected_state, atol=0, rtol=0)


@pytest.mark.parametrize("missing_rank", [0, 1, 2])
def test_checkpoint_with_missing_rank_is_rejected(trained_learner, tmp_path, missing_rank):
    write_format_1_checkpoint(trained_learner, tmp_path / "checkpoint", 3)
    (tmp_path / f"checkpoint/rank-{missing_rank}.safetensors").unlink()
    with pytest.raises(InvalidRequestError, match="is damaged"):
        checkpoints.restore(trained_learner, tmp_path / "checkpoint", Ranks(Settings(**SETTINGS)))
