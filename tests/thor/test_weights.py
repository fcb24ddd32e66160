"""Loading weights, and handing them to the engine."""

import json

import peft
import pytest
import torch
from safetensors.torch import load_file
from tests.support.tiny import save_tiny_model
from tests.thor.conftest import VARIABLES
from tests.thor.test_learner import branching, gradient, plain_gradient
from transformers import AutoModelForCausalLM, PreTrainedModel

from reckon_trainer.thor.ranks import choose_training_dtype
from reckon_trainer.thor.weights import Weights

CHOICE_ROWS = [{"question": "Pick.", "answer": answer, "solution": f"\\boxed{{{answer}}}"} for answer in "12"]


@pytest.mark.parametrize(
    ("capability", "expected"), [((7, 0), torch.float32), ((7, 5), torch.float32), ((8, 0), torch.bfloat16)]
)
def test_training_never_uses_emulated_bfloat16(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: capability)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: True)
    assert choose_training_dtype("auto", torch.device("cuda")) == expected


def randomise_adapter(learner):
    for parameter in learner.weights.trained.values():
        parameter.data.normal_(0, 0.05)
    return learner


def test_lora_gradient_matches_peft(learner, model, tmp_path):
    lora_learner, targets = randomise_adapter(learner(weights="lora")), branching()
    lora_learner.weights.export(tmp_path)
    reference = peft.PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(model), tmp_path, is_trainable=True)
    expected_gradient = plain_gradient(reference, targets)
    torch.testing.assert_close(gradient(lora_learner, targets, 4096), expected_gradient, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("is_tied", [False, True])
def test_exported_full_model_equals_source(learner, tmp_path, is_tied):
    source = save_tiny_model(tmp_path / "source", "qwen2", tie_word_embeddings=is_tied)
    learner(source, settings={"precision": "bfloat16"}).weights.export(tmp_path / "exported")
    expected = {name: weight.bfloat16() for name, weight in load_file(f"{source}/model.safetensors").items()}
    torch.testing.assert_close(load_file(tmp_path / "exported/model.safetensors"), expected, atol=0, rtol=0)
    assert AutoModelForCausalLM.from_pretrained(tmp_path / "exported").dtype == torch.bfloat16


async def test_full_weight_rl_updates_local_engine_in_memory(train, reckon, model, tmp_path, monkeypatch):
    sft_config = {"weights": "full", "rate": 0.01, "epochs": 40, "batch": 2, "checkpoint_every": 99}
    await train("sft", CHOICE_ROWS, out="sft", model=model, **sft_config)
    calls, export, from_pretrained = [], Weights.export, PreTrainedModel.from_pretrained.__func__
    monkeypatch.setattr(Weights, "export", lambda *args: calls.append("export") or export(*args))
    monkeypatch.setattr(
        PreTrainedModel,
        "from_pretrained",
        classmethod(lambda *args, **kwargs: calls.append("load") or from_pretrained(*args, **kwargs)),
    )
    config = {"model": str(tmp_path / "sft"), "weights": "full", "groups": 1, "group_size": 12, "attempt_tokens": 12}
    config |= {"rate": 0.0001, "refills": 3}
    await train("rl", CHOICE_ROWS[:1], steps=2, **config)
    assert calls == ["load", "load", "export"]  # the learner, the engine, and the result

    two_rank_config = config | {"devices": 2, "steps": 4}
    (tmp_path / "rl.toml").write_text(
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in two_rank_config.items())
    )
    command = ("train", "rl", "rows.jsonl", "--out", "out", "--config", "rl.toml", "--json")
    assert (await reckon(*command, env=VARIABLES)).json["metrics"]["steps"] == 4
    steps = [json.loads(line) for line in (tmp_path / "out/metrics.jsonl").read_text().splitlines()]
    assert max(step["logprob_gap"] for step in steps) < 1e-4
