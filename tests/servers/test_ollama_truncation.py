"""Ollama truncates a prompt without an error. tests/llamacpp checks the same against a real Ollama."""

import pytest
from tests.support.chat_server import make_reply
from tests.support.generation import sample

from reckon import AsyncClient
from reckon.errors import ContextLengthError
from reckon_methods.generation import Segment

OLLAMA_MODELS = {"data": [{"id": "mock:latest", "owned_by": "library"}]}
LOADED = {"/api/ps": {"models": [{"name": "mock:latest", "context_length": 4096}]}}


def make_follow_up(word_count):
    return (Segment("reasoning " * word_count, sampled=True), Segment("Go on."))


@pytest.mark.parametrize("models", [OLLAMA_MODELS, {"data": [{"id": "behind-a-gateway"}]}])
@pytest.mark.parametrize(
    ("question", "reply", "prompt_tokens"),
    [("question " * 6000, (), 4096), ("问题" * 20_000, (), 4096), ("Why?", make_follow_up(5000), 20)],
    ids=["long_turn", "chinese", "dropped_turns"],
)
async def test_low_prompt_count_is_a_context_error(start_chat, models, question, reply, prompt_tokens):
    engine, _ = await start_chat(make_reply(prompt_tokens=prompt_tokens), models=models)
    with pytest.raises(ContextLengthError, match="OLLAMA_CONTEXT_LENGTH"):
        await sample(engine, question, reply=reply)


@pytest.mark.parametrize("question", ["question " * 3000, "=" * 30_000, " " * 30_000 + "?"], ids=range(3))
async def test_prompt_that_fits_is_answered(start_chat, question):
    completion = make_reply("8", prompt_tokens=len(question.split()) + 500)
    engine, _ = await start_chat(completion, models=OLLAMA_MODELS, routes=LOADED)
    assert (await sample(engine, question)).text == "8"


async def test_count_without_cached_tokens_is_not_truncation(start_chat):
    engine, _ = await start_chat(make_reply("8", prompt_tokens=4))
    assert (await sample(engine, "question " * 6000)).text == "8"


@pytest.mark.parametrize("is_dropped", [False, True])
async def test_short_question_is_looked_for_in_the_rendered_prompt(start_chat, is_dropped):
    def respond(body):
        if body.get("_debug_render_only"):
            return {"_debug_info": {"rendered_template": "Go on." if is_dropped else "Why? Go on."}}
        return make_reply("8", prompt_tokens=4090)

    engine, _ = await start_chat(respond, models=OLLAMA_MODELS, routes=LOADED)
    if is_dropped:
        with pytest.raises(ContextLengthError, match="4,090 tokens"):
            await sample(engine, "Why?", reply=make_follow_up(4000))
    else:
        assert (await sample(engine, "Why?", reply=make_follow_up(4000))).text == "8"


async def test_context_shift_fails_the_request(start_chat, serve):
    _, server = await start_chat(make_reply(completion_tokens=9000), models=OLLAMA_MODELS, routes=LOADED)
    async with AsyncClient(await serve("reasoner", "generation", base_url=server.url)) as client:
        with pytest.raises(ContextLengthError, match="4,096 tokens; set OLLAMA_CONTEXT_LENGTH"):
            await client.solve("Why?", strategy="cot")


@pytest.mark.parametrize(
    ("parameters", "expected"), [("temperature    0.6\ntop_p 0.95", (0.6, 0.95)), ("", (0.8, 0.9))]
)
async def test_default_sampling_sends_the_models_parameters(start_chat, parameters, expected):
    engine, server = await start_chat(models=OLLAMA_MODELS, routes={"/api/show": {"parameters": parameters}})
    await sample(engine, model="mock", default_sampling=True)
    await sample(engine, temperature=0.2)
    assert [(body["temperature"], body.get("top_p")) for body in server.bodies] == [expected, (0.2, None)]
