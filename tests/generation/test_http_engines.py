import json

import pytest
from tests.support.generation import sample

from reckon.errors import InvalidRequestError, NotFoundError, OverloadedError, UnavailableError, UnsupportedError
from reckon_generation.engines import open_engine
from reckon_methods.answers import split_thinking
from reckon_methods.generation import NO_TOKEN_LIMIT, Segment, Usage
from reckon_runtime import model_server
from reckon_runtime.settings import Settings


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(model_server, "_BACKOFF_SECONDS", 0)


@pytest.fixture
def engine_on(stack, scripted):
    async def start(script=("One two three four five.",), settings=None, **behaviour):
        server = await scripted(script, **behaviour)
        return await stack.enter_async_context(open_engine(Settings(base_url=server.url, **settings or {}))), server

    return start


@pytest.mark.parametrize(
    "feature", ["return_token_ids", "logprobs", "structured_outputs", "include_stop_str_in_output"]
)
async def test_a_vllm_that_ignores_a_field_is_found_out(engine_on, feature):
    engine, _ = await engine_on(ignores=(feature,))
    assert (await engine.describe("")).engine == "chat"
    with pytest.raises(UnsupportedError, match=feature):
        await engine_on(ignores=(feature,), settings={"engine": "vllm"})


async def test_429_and_5xx_are_retried_and_counted_once(engine_on, flavour):
    engine, server = await engine_on(flavour=flavour, faults=[(429, "slow down"), (503, "starting"), (500, "oops")])
    result = await sample(engine)
    assert result.text == "One two three four five."
    assert result.usage == Usage(server.calls[0].prompt_tokens, 7, calls=1)


@pytest.mark.parametrize(
    ("faults", "error", "cause"),
    [
        ([(429, "slow down")] * 5, OverloadedError, "slow down"),
        ([(500, "Context size has been exceeded.")] * 5, UnavailableError, "Context size"),
        ([(502, "bad gateway")] * 5, UnavailableError, "502"),
        ([(401, "bad key sk-secret")], UnsupportedError, "API key; set RECKON_API_KEY$"),
        ([(400, "no such role")], InvalidRequestError, "no such role"),
        (["drop"], UnavailableError, "broke off"),
        (["garbage"], UnavailableError, "malformed"),
        (["hang"], UnavailableError, "stopped answering"),
    ],
)
async def test_a_failing_server_is_an_error_and_never_a_reply(engine_on, flavour, faults, error, cause):
    timeout = {"model_timeout": 1} if "hang" in faults else {}
    engine, _ = await engine_on(flavour=flavour, faults=list(faults), settings=timeout)
    with pytest.raises(error, match=cause):
        await sample(engine)


async def test_a_dead_server_is_named(unused_tcp_port):
    with pytest.raises(UnavailableError, match=f"cannot reach the model server at .*{unused_tcp_port}"):
        async with open_engine(Settings(base_url=f"http://127.0.0.1:{unused_tcp_port}/v1")):
            pass


@pytest.mark.parametrize(
    "url", ["localhost:8000", "ftp://localhost/v1", "http://a:b@localhost/v1", "http://[", "http://a:x"]
)
async def test_a_malformed_url_is_refused(url):
    with pytest.raises(InvalidRequestError, match="looks like"):
        async with open_engine(Settings(base_url=url)):
            pass


async def test_a_server_with_several_models_needs_a_name(engine_on, flavour):
    engine, server = await engine_on(flavour=flavour, models=("small", "large"))
    with pytest.raises(InvalidRequestError, match="small, large"):
        await sample(engine)
    with pytest.raises(NotFoundError, match="unknown adapter"):
        await sample(engine, model="large", adapter="missing")
    await sample(engine, model="large")
    assert server.calls[0].body["model"] == "large"


async def test_a_token_that_runs_past_the_stop_string_keeps_its_text(engine_on):
    engine, server = await engine_on(["x\n```\n\n\nmore"])
    result = await sample(engine, stop=("```",))
    assert result.text == server.decode(result.token_ids) == "x\n```\n\n\n"


async def test_a_thinking_template_is_recognised(engine_on):
    engine, _ = await engine_on(thinks=True)
    assert (await engine.describe("")).thinks


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_reasoning_has_two_names(engine_on, field):
    engine, _ = await engine_on(["<think>hm</think>8"], flavour="chat", reasoning_field=field)
    reply = split_thinking((await sample(engine)).text)
    assert (reply.reasoning, reply.content) == ("hm", "8")


async def test_a_server_that_does_not_stream(engine_on):
    engine, _ = await engine_on(flavour="chat", ignores=("stream",))
    result = await sample(engine)
    assert (result.text, result.usage.output_tokens, result.usage.estimated) == ("One two three four five.", 7, False)


async def test_missing_usage_is_estimated_and_says_so(engine_on):
    engine, _ = await engine_on(flavour="chat", ignores=("stream_options",))
    usage = (await sample(engine)).usage
    assert (usage.output_tokens, usage.estimated) == (6, True)


async def test_the_limit_holds_on_a_server_that_ignores_it(engine_on):
    engine, _ = await engine_on(flavour="chat", ignores=("max_tokens",))
    result = await sample(engine, max_tokens=2)
    assert (result.text, result.stop_reason, result.usage.output_tokens) == ("One two", "length", 2)


async def test_fields_that_a_chat_server_refuses_give_way(engine_on):
    refusals = [(400, "Unknown field: stream_options"), (400, "Use 'max_completion_tokens' instead of 'max_tokens'")]
    engine, server = await engine_on(flavour="chat", faults=refusals)
    assert (await sample(engine, max_tokens=3)).text == "One two three"
    assert server.calls[0].body.keys() & {"stream_options", "max_tokens", "max_completion_tokens"} == {
        "max_completion_tokens"
    }


async def test_a_partial_reply_becomes_alternating_turns(engine_on):
    engine, server = await engine_on(flavour="chat")
    await sample(engine, reply=(Segment("<think>code", sampled=True), Segment("output"), Segment("So", sampled=True)))
    turns = server.calls[0].body["messages"]
    assert [turn["role"] for turn in turns] == ["user", "assistant", "user", "assistant", "user"]
    assert [turn["content"] for turn in turns[1:4]] == ["code", "output", "So"]


async def test_a_choice_on_a_chat_server_is_checked(engine_on):
    engine, _ = await engine_on(["**no**, it is not.", "Nobody knows."], flavour="chat")
    assert (await sample(engine, choices=("Yes", "No"))).text == "No"
    with pytest.raises(UnsupportedError, match="none of the choices"):
        await sample(engine, choices=("Yes", "No"))


async def test_a_chat_server_has_no_token_ids(engine_on):
    engine, _ = await engine_on(flavour="chat")
    with pytest.raises(UnsupportedError, match="no token ids"):
        await sample(engine, prompt_token_ids=(1, 2))


async def test_the_model_server_gets_its_own_key_only(engine_on):
    engine, server = await engine_on(flavour="chat", settings={"api_key": "for-the-model", "token": "for-reckon"})
    await sample(engine)
    assert server.headers[0]["Authorization"] == "Bearer for-the-model"
    assert "for-reckon" not in json.dumps(dict(server.headers[0]))


@pytest.mark.parametrize(
    ("refusal", "field", "remembered"),
    [
        ("Unsupported value: 'temperature' does not support 0", "temperature", True),
        ("Unsupported parameter: 'stop'", "stop", True),
        ("the valid range of max_tokens is [1, 8]", "max_tokens", False),
        ("`max_new_tokens` must be <= 8", "max_tokens", False),
        ("Bad request", "reasoning_effort", False),
    ],
)
async def test_a_refused_field_is_left_out(engine_on, refusal, field, remembered):
    engine, server = await engine_on(flavour="chat", faults=[(400, refusal)])
    for _ in range(2):
        await sample(engine, stop=("x",), skip_thinking=True)
    assert [field in call.body for call in server.calls] == [False, not remembered]


@pytest.mark.parametrize("top_p", [0.0, 0.9])
async def test_default_sampling_sends_only_an_explicit_top_p(engine_on, flavour, top_p):
    engine, server = await engine_on(flavour=flavour)
    await sample(engine, default_sampling=True, temperature=0.6, top_k=20, top_p=top_p)
    body = server.calls[0].body
    assert not [name for name in body if name in ("temperature", "top_k", "min_p") or name.endswith("_penalty")]
    assert body.get("top_p", 0.0) == top_p


async def test_explicit_sampling_disables_the_penalties_of_the_generation_config(engine_on):
    engine, server = await engine_on()
    await sample(engine, temperature=1.0)
    body = server.calls[0].body
    assert (body["presence_penalty"], body["frequency_penalty"], body["repetition_penalty"]) == (0, 0, 1)


async def test_no_token_limit_leaves_the_limit_to_the_server(engine_on, flavour):
    engine, server = await engine_on(flavour=flavour)
    assert (await sample(engine, max_tokens=NO_TOKEN_LIMIT)).stop_reason == "end"
    [call] = server.calls
    assert call.body.get("max_tokens") == (2048 - call.prompt_tokens if flavour == "vllm" else None)
