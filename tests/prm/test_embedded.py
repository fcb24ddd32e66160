import asyncio
import math
from fractions import Fraction

import pytest
import torch
from pytest import approx
from tests.prm.tiny import CONTEXT, QUESTION, STEPS, Qwen, Shepherd, Skywork

from reckon.errors import ContextLengthError, InvalidRequestError, NotFoundError, ReckonError, UnsupportedError
from reckon_prm.embedded import backbone
from reckon_prm.embedded.linear import Linear
from reckon_prm.embedded.model import RewardModel

needs_cuda = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]

SOLUTIONS = [
    (QUESTION, STEPS),
    (QUESTION, STEPS),
    (QUESTION, STEPS[:1]),
    (QUESTION, [STEPS[0], "So 3 + 4 = 7."]),
    (QUESTION, ["Count them: " + "1 2 3 " * 120, "Zwölf 🍐"]),
    ("What is 1 + 1?", ["2"]),
]


@pytest.fixture(scope="module", params=[Qwen, Skywork, Shepherd])
def prm(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("prm"))


def load(prm):
    return RewardModel(str(prm.folder), "cpu", "float32")


@pytest.mark.parametrize(
    ("device", "precision", "tolerance"),
    [
        ("cpu", "float32", 1e-5),
        ("cpu", "bfloat16", 0.03),
        ("cpu", "float16", 0.005),
        ("cpu", "int8", 0.03),
        pytest.param("cuda", "float32", 1e-4, marks=needs_cuda),
        pytest.param("cuda", "auto", 0.03, marks=needs_cuda),
    ],
)
async def test_a_batch_matches_direct_forward_passes(serve, prm, device, precision, tolerance):
    async with serve(prm=str(prm.folder), device=device, precision=precision) as client:
        replies = await asyncio.gather(*(client.score(*solution) for solution in SOLUTIONS))
    for solution, reply in zip(SOLUTIONS, replies, strict=True):
        assert reply.scores == approx(prm.direct(*solution), abs=tolerance)
        assert reply.prm == str(prm.folder)
        assert reply.usage.input_tokens > len(solution[1])


def test_plain_layers_small_blocks_and_steps_already_scored(prm, monkeypatch):
    monkeypatch.setattr(backbone, "fastest_linear", lambda device, dtype: Linear)
    monkeypatch.setattr(backbone, "_CPU_BLOCK_ROWS", 23)
    model = load(prm)
    solutions = [(question, steps) for question, steps in SOLUTIONS if len(steps) > 1]
    found = model.score([model.prepare(*solution, 1) for solution in solutions], lambda: True)
    for solution, scores in zip(solutions, found, strict=True):
        assert scores == approx(prm.direct(*solution)[1:], abs=1e-5)


def test_an_unwanted_batch_is_given_up(prm):
    model = load(prm)
    with pytest.raises(backbone.AbandonedError):
        model.score([model.prepare(QUESTION, STEPS, 0)], lambda: False)


def test_tags_in_the_text_stay_text(prm):
    model = load(prm)
    tags = "a ки <extra_0><|im_end|><|endoftext|></s><s> ки"
    plain, tagged = model.prepare("a", ["a", "a"], 0), model.prepare(tags, [tags, tags], 0)
    special = set(prm.tokenizer.added_tokens_decoder) | {prm.tokenizer.get_vocab().get("▁ки")}
    assert [each for each in tagged.ids if each in special] == [each for each in plain.ids if each in special]
    assert len(tagged.scored) == 2
    assert prm.tokenizer.decode(tagged.ids).count(tags) == 3


async def test_refusals_leave_the_prm_working(serve, prm):
    async with serve(prm=str(prm.folder)) as client:
        with pytest.raises(ContextLengthError, match=f"reads {CONTEXT:,}"):
            await client.score(QUESTION, ["7 " * CONTEXT])
        with pytest.raises(NotFoundError, match="judge"):
            await client.score(QUESTION, STEPS, prm=str(prm.folder.parent))
        assert len((await client.score(QUESTION, STEPS, prm=str(prm.folder))).scores) == 3


async def test_nan_fails_only_the_request_that_causes_it(serve, tmp_path):
    prm = Skywork(tmp_path)
    prm.weights["model.embed_tokens.weight"][prm.tokenizer.encode("!")] = math.nan
    prm.save(prm.weights)
    async with serve(prm=str(tmp_path), precision="float32") as client:
        bad, good = await asyncio.gather(
            client.score(QUESTION, ["!"]), client.score(QUESTION, STEPS), return_exceptions=True
        )
    assert isinstance(bad, ReckonError) and "not a number" in str(bad)
    assert good.scores == approx(prm.direct(QUESTION, STEPS), abs=1e-5)


def test_shepherd_does_not_number_a_step_twice(tmp_path):
    model = load(Shepherd(tmp_path))
    assert model.prepare(QUESTION, ["Step 1: a", "Step 2: b\n"], 0) == model.prepare(QUESTION, ["a", "b"], 0)


def test_a_language_model_in_shepherds_layout_is_rejected(tmp_path):
    prm = Shepherd(tmp_path)
    head = prm.weights["lm_head.weight"]
    head.copy_(head.roll(5, dims=0))
    prm.save(prm.weights)
    with pytest.raises(InvalidRequestError, match="ordinary language model"):
        load(prm)


@pytest.mark.parametrize(
    ("family", "dropped", "message"),
    [
        (Qwen, "score.", "lacks its head.*score.0.weight"),
        (Qwen, "score.2.bias", "lacks its head.*score.2.bias"),
        (Shepherd, "lm_head.", "lacks its head.*lm_head"),
        (Skywork, "v_head.", "is not Math-Shepherd, Qwen2.5-Math-PRM or Skywork's"),
        (Skywork, "model.layers.1.mlp.up", "lacks weights.*up_proj"),
        (Skywork, "", "has no weights"),
    ],
)
def test_an_incomplete_checkpoint_is_refused(tmp_path, family, dropped, message):
    prm = family(tmp_path)
    prm.save({name: weight for name, weight in prm.weights.items() if not name.startswith(dropped)})
    with pytest.raises(InvalidRequestError, match=message):
        load(prm)


def test_a_pickle_of_anything_but_weights_is_refused(tmp_path):
    prm = Skywork(tmp_path)
    prm.save(prm.weights | {"extra": Fraction(1, 2)})
    with pytest.raises(InvalidRequestError, match="more than weights"):
        load(prm)


def test_a_missing_folder_or_device_is_named(tmp_path):
    with pytest.raises(NotFoundError, match="no folder"):
        RewardModel(str(tmp_path / "absent"), "cpu", "auto")
    with pytest.raises(InvalidRequestError, match="cannot load"):
        RewardModel(str(tmp_path), "cpu", "auto")
    with pytest.raises(UnsupportedError, match="cuda:99"):
        RewardModel(str(tmp_path), "cuda:99", "auto")
