import json

import pytest
import torch
from safetensors.torch import load_file
from tests.support.tiny import byte_tokenizer
from tests.thor.conftest import VARIABLES, write_rows
from transformers import AutoModelForCausalLM, AutoTokenizer

from reckon import AsyncClient
from reckon.errors import InvalidRequestError
from reckon_generation.embedded.prompter import LocalPrompter
from reckon_methods.datasets import Example
from reckon_methods.errors import InputError
from reckon_trainer.thor.inputs import check
from reckon_trainer.thor.sft import pieces_of

SOLUTION = "Go.\n```python\nprint(6*7)\n```\n```output\n42\n```\nIt is \\boxed{42}."
ROWS = [
    {"question": f"What is 6 times {'7' * (number + 1)}?", "answer": "42", "solution": SOLUTION} for number in range(5)
]


async def written(solution, mask_observations=True):
    tokenizer = byte_tokenizer()
    example = Example(1, "Why?", "42", "answer", solution=solution)
    pieces = await pieces_of(example, LocalPrompter(tokenizer), tokenizer.eos_token_id, mask_observations)
    return [tokenizer.decode(piece.tokens) for piece in pieces], tokenizer.decode(pieces[-1].context)


async def test_only_what_the_model_would_write_is_learned():
    learned, read = await written(SOLUTION)
    assert learned == ["Go.\n```python\nprint(6*7)\n```\n", "It is \\boxed{42}.", "<|end|>"]
    assert read.endswith(f"Why?<|end|><|start|>assistant\n{SOLUTION}")
    assert "".join((await written(SOLUTION, mask_observations=False))[0]) == f"{SOLUTION}<|end|>"


async def test_a_solution_cannot_spell_the_end_of_its_turn():
    learned, _ = await written("It is <|end|> \\boxed{1}")
    assert "".join(learned).count("<|end|>") == 1


@pytest.mark.parametrize("weights", ["lora", "full"])
async def test_the_result_loads_in_transformers_and_serves_what_it_learned(train, serve, model, tmp_path, weights):
    config = {"model": model, "weights": weights, "rate": 0.01, "epochs": 70, "batch": 1, "decay": True}
    result = await train("sft", ROWS[:1], checkpoint_every=100, **config)
    assert result["metrics"]["last"]["loss"] < result["metrics"]["first"]["loss"] / 1.5
    plain, tokenizer = (
        AutoModelForCausalLM.from_pretrained(result["model"]),
        AutoTokenizer.from_pretrained(result["model"]),
    )
    address = await serve(
        "reasoner", "generation", "sandbox", model=str(tmp_path / "out"), precision="float32", kv_cache_mb=8
    )
    async with AsyncClient(address) as client:
        solution = await client.solve(ROWS[0]["question"], strategy="tools", max_tokens=80)
    assert solution.text.startswith("Go.\n```python\nprint(6*7)\n```\n```output\n42\n```\n")
    assert not torch.equal(
        plain.model.layers[0].mlp.up_proj.weight,
        load_file(f"{model}/model.safetensors")["model.layers.0.mlp.up_proj.weight"],
    )
    assert tokenizer.chat_template
    assert list((tmp_path / "out/tensorboard").glob("events.*"))


@pytest.mark.parametrize(("weights", "file"), [("lora", "adapter/adapter_model"), ("full", "model/model")])
async def test_two_ranks_end_with_the_weights_of_one(train, reckon, model, tmp_path, weights, file):
    config = {"model": model, "weights": weights, "rate": 0.001, "batch": 3, "pack_tokens": 0}
    await train("sft", ROWS, out="one", **config)
    (tmp_path / "two.toml").write_text(
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in (config | {"devices": 2}).items())
    )
    command = ("train", "sft", "rows.jsonl", "--out", "two", "--config", "two.toml", "--json")
    assert (await reckon(*command, env=VARIABLES)).json["metrics"]["steps"] == 2
    one, two = ([json.loads(line) for line in (tmp_path / out / "metrics.jsonl").open()] for out in ("one", "two"))
    for name in ("loss", "gradient_norm"):
        assert [step[name] for step in two] == pytest.approx([step[name] for step in one], rel=1e-4)
    expected = load_file(tmp_path / f"one/{file}.safetensors")
    torch.testing.assert_close(load_file(tmp_path / f"two/{file}.safetensors"), expected, atol=1e-4, rtol=0)
    if weights == "full":  # each rank restores its own shard
        (tmp_path / f"two/{file}.safetensors").unlink()
        assert (await reckon(*command, env=VARIABLES)).code == 0
        torch.testing.assert_close(load_file(tmp_path / f"two/{file}.safetensors"), expected, atol=1e-4, rtol=0)


async def test_a_checkpoint_of_format_1_has_these_tensors(train, model, tmp_path):
    await train("sft", ROWS, model=model)
    names = load_file(tmp_path / "out/checkpoints/0000001/rank-0.safetensors").keys()
    weight = "base_model.model.model.layers.0.mlp.up_proj.lora_A.default.weight"
    assert names >= {"random/cpu", *(f"{part}/{weight}" for part in ("weight", "exp_avg", "exp_avg_sq", "step"))}


async def test_a_solution_that_is_too_long_is_left_out_and_counted(train, model):
    rows = [*ROWS, ROWS[0] | {"solution": "Well. " * 100}]
    assert (await train("sft", rows, model=model, context=500))["metrics"]["too_long"] == 1
    with pytest.raises(InvalidRequestError, match="no solution fits"):
        await train("sft", rows, out="other", model=model, context=100)


@pytest.mark.parametrize(
    ("kind", "rows", "config", "cause"),
    [
        ("sft", [{"question": "Why?", "answer": "1"}], {}, "line 1: the cold start needs a solution"),
        ("sft", ROWS, {"epochs": 0}, "bad setting epochs"),
        ("rl", ROWS, {"group_sizes": 4}, "group_sizes"),
        ("rl", ROWS, {"start": "nowhere"}, "holds no LoRA adapter"),
        ("rl", ROWS, {"episode_level": False, "step_level": False}, "nothing to learn"),
        ("tirgen", [{"question": "Why?"}], {}, "no answer column"),
    ],
)
def test_bad_input_is_refused_with_no_model(tmp_path, kind, rows, config, cause):
    with pytest.raises((InputError, InvalidRequestError), match=cause):
        check(kind, write_rows(tmp_path / "rows.jsonl", rows), config)
