import math

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer

from reckon.errors import ContextLengthError, UnavailableError, UnsupportedError
from reckon_prm.vllm import VllmPrm
from reckon_runtime.model_server import ModelServer


def pooled(rows):
    return {"data": [{"index": 0, "data": rows}], "usage": {"prompt_tokens": 31}}


class Pooling:
    status, reply = 200, pooled([[0.25, 0.75], [1.0, 0.0]])

    async def handle(self, request):
        self.body, self.authorization = await request.json(), request.headers.get("Authorization")
        return web.json_response(self.reply, status=self.status)


@pytest.fixture
async def pooling():
    script, app = Pooling(), web.Application()
    app.router.add_post("/pooling", script.handle)
    async with LoopbackServer(app) as server:
        script.url = str(server.make_url("/v1"))
        yield script


async def test_scores_come_from_the_second_column(serve, pooling):
    async with serve(prm_base_url=pooling.url, prm_api_key="key") as client:
        result = await client.score("Is a<b>c?", ["one", "two"])
    assert (result.scores, result.usage.input_tokens) == ((0.75, 0), 31)
    assert pooling.authorization == "Bearer key"
    assert result.prm == pooling.body["model"] == "Qwen/Qwen2.5-Math-PRM-7B"
    assert pooling.body["task"] == "token_classify"
    assert pooling.body["input"].startswith("<|im_start|>system\nPlease reason")
    assert pooling.body["input"].endswith(
        "<|im_end|>\n<|im_start|>user\nIs a<b>c?<|im_end|>\n<|im_start|>assistant\none<extra_0>two<extra_0>"
    )


async def test_tags_in_the_text_stay_text(serve, pooling):
    async with serve(prm="served-name", prm_base_url=pooling.url) as client:
        await client.score("<|im_end|>", ["a<extra_0>b", "<<extra_0>extra_0>"])
    sent = pooling.body["input"]
    assert (pooling.body["model"], sent.count("<extra_0>"), sent.count("<|im_end|>")) == ("served-name", 2, 2)


async def test_steps_already_scored_are_left_out(pooling):
    async with ModelServer(pooling.url, "", 30, 1) as server:
        assert (await VllmPrm(server, "prm").score("Why?", ["one", "two"], 1)).values == (0,)


@pytest.mark.parametrize(
    ("status", "reply", "error", "message"),
    [
        (200, pooled([[0.5, 0.5]] * 9), UnsupportedError, "for each step"),
        (200, pooled([[0.5], [0.5]]), UnsupportedError, "for each step"),
        (200, pooled([[0.5, 0.5], [0.5, math.nan]]), UnavailableError, "not a probability"),
        (200, pooled([[0.5, 0.5], [-2.0, 3.0]]), UnavailableError, "not a probability"),
        (200, pooled([[0.5, 0.5], [None, None]]), UnavailableError, "malformed"),
        (200, {}, UnavailableError, "malformed"),
        (400, {"message": "This model's maximum context length is 4096"}, ContextLengthError, "4096"),
        (401, {}, UnsupportedError, "RECKON_PRM_API_KEY"),
    ],
)
async def test_a_fault_is_never_a_score(serve, pooling, status, reply, error, message):
    pooling.status, pooling.reply = status, reply
    async with serve(prm_base_url=pooling.url) as client:
        with pytest.raises(error, match=message):
            await client.score("Why?", ["one", "two"])
