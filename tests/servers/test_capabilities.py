"""Rejected parameters: which are adapted, which are remembered, and which are the caller's error."""

import asyncio

import pytest
from tests.support.chat_server import DONE, make_delta, make_error, make_finish, make_reply, make_usage
from tests.support.generation import sample

from reckon.errors import InvalidRequestError
from reckon_methods.generation import ContextFullError, GenerationRequest, Message, Segment


def reject_if(condition, error):
    return lambda body: error if condition(body) else make_reply()


@pytest.mark.parametrize(
    ("name", "invalid", "valid", "message"),
    [
        ("temperature", 1.5, 0.5, "temperature must be between 0 and 1"),
        ("temperature", 1.5, 0.5, "temperature: range: 0..1"),
        ("temperature", 1.5, 0.5, "temperature 1.5 is not supported: it must be at most 1"),
        ("temperature", 1.5, 0.5, "Invalid 'temperature': decimal above maximum value."),
        ("top_p", 1.0, 0.9, "Input validation error: `top_p` must be > 0.0 and < 1.0"),
        ("seed", 2**40, 7, "seed: Input should be less than 2147483648"),
        ("stop", (" ",), ("x",), "stop: each stop sequence must contain non-whitespace"),
    ],
)
async def test_invalid_value_fails_only_its_caller(start_chat, name, invalid, valid, message):
    sent = list(invalid) if name == "stop" else invalid
    engine, server = await start_chat(reject_if(lambda body: body.get(name) == sent, make_error(400, message)))
    with pytest.raises(InvalidRequestError, match="answered 400") as raised:
        await sample(engine, skip_thinking=True, **{name: invalid})
    assert message in str(raised.value)
    await sample(engine, **{name: valid})
    assert server.bodies[-1][name] == (list(valid) if name == "stop" else valid)


async def test_invalid_value_does_not_disable_n(start_chat):
    error = make_error(400, "temperature must be between 0 and 1")
    engine, server = await start_chat(reject_if(lambda body: body["temperature"] > 1, error))
    results = await asyncio.gather(*(sample(engine, temperature=1.5) for _ in range(2)), return_exceptions=True)
    assert [type(result) for result in results] == [InvalidRequestError] * 2
    server.bodies.clear()
    await asyncio.gather(*(sample(engine, temperature=0.5) for _ in range(2)))
    assert server.bodies[0]["n"] == 2


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("logprobs", make_error(403, "You are not allowed to request logprobs from this model")),
        ("logprobs", make_error(400, "Logprobs is not enabled for this model")),
        ("logprobs", make_error(400, "Not supported with this model.", param="logprobs")),
        ("temperature", make_error(400, "Unsupported value: 'temperature' is 0.5. Only the default (1) is supported")),
        ("temperature", make_error(400, "invalid temperature: only 1 is allowed for this model")),
        ("top_p", make_error(400, "Unsupported parameter: 'top_p' is not supported with this model.")),
        ("stream_options", make_error(400, "Unrecognized request argument supplied: stream_options")),
        ("seed", (422, {"message": {"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]}})),
    ],
)
async def test_unsupported_parameter_is_dropped_and_remembered(start_chat, name, error):
    engine, server = await start_chat(reject_if(lambda body: name in body, error))
    for temperature in (0.5, 0.7):
        await sample(engine, temperature=temperature, top_p=0.9, seed=1, logprobs=True, alternatives=3)
    assert [name in body for body in server.bodies] == [True, False, False]
    dropped = {"logprobs", "top_logprobs"} if name == "logprobs" else {name}
    assert server.bodies[0].keys() - server.bodies[2].keys() == dropped


async def test_unsupported_value_leaves_other_values_alone(start_chat):
    error = make_error(400, "Unsupported value: 'temperature' does not support 0")
    engine, server = await start_chat(reject_if(lambda body: body.get("temperature") == 0, error))
    for temperature in (0.0, 0.7, 0.0):
        await sample(engine, temperature=temperature, seed=1)
    assert [body.get("temperature") for body in server.bodies] == [0, None, 0.7, None]


async def test_error_that_quotes_the_prompt_teaches_nothing(start_chat):
    def echo_prompt(body):
        content = body["messages"][0]["content"]
        return make_error(400, f"Flagged: {content}") if "unsupported" in content else make_reply()

    engine, server = await start_chat(echo_prompt)
    with pytest.raises(InvalidRequestError, match="Flagged"):
        await sample(engine, "temperature is unsupported")
    await sample(engine)
    assert server.bodies[-1]["temperature"] == 0


@pytest.mark.parametrize(
    ("message", "expected_effort"),
    [
        ("Harmony does not support reasoning_effort='none'", "low"),
        ("Unsupported value: 'reasoning_effort' does not support 'none'. Supported values are: 'low', 'high'.", "low"),
        ("reasoning_effort: Input should be 'low', 'medium' or 'high'", "low"),
        ("Unrecognized request argument supplied: reasoning_effort", None),
    ],
)
async def test_model_that_must_think_gets_the_lowest_effort(start_chat, message, expected_effort):
    is_rejected = lambda body: body.get("reasoning_effort") not in (None, expected_effort)  # noqa: E731
    engine, server = await start_chat(reject_if(is_rejected, make_error(400, message)))
    for _ in range(2):
        await sample(engine, skip_thinking=True)
    assert [body.get("reasoning_effort") for body in server.bodies] == ["none", expected_effort, expected_effort]


@pytest.mark.parametrize(
    "message", ["Invalid value for 'top_logprobs': must be less than or equal to 5.", "`top_n_tokens` must be <= 5"]
)
async def test_top_logprobs_falls_back_to_five(start_chat, message):
    error = make_error(400, message)
    engine, server = await start_chat(reject_if(lambda body: body["top_logprobs"] > 5, error))
    await sample(engine, alternatives=20)
    assert [body["top_logprobs"] for body in server.bodies] == [20, 5]


def imitate_openai_reasoning_model(body):
    if "chat_template_kwargs" in body:
        return make_error(400, "Unknown parameter: 'chat_template_kwargs'.", param="chat_template_kwargs")
    if "max_tokens" in body:
        return make_error(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
    for name in ("temperature", "stop"):
        if name in body:
            return make_error(400, f"Unsupported parameter: '{name}' is not supported with this model.", param=name)
    if body.get("reasoning_effort") == "none":
        return make_error(400, "Unsupported value: 'reasoning_effort' does not support 'none'.")
    if body.get("max_completion_tokens", 5000) < 1000:
        return make_error(400, "Could not finish the message because max_tokens or model output limit was reached.")
    return make_reply(completion_tokens=900, completion_tokens_details={"reasoning_tokens": 890})


async def test_limit_holds_when_hidden_reasoning_uses_it_up(start_chat):
    engine, server = await start_chat(imitate_openai_reasoning_model)
    result = await sample(engine, max_tokens=500, stop=("x",), skip_thinking=True)
    assert (result.text, result.stop_reason, result.usage.output_tokens) == ("", "length", 500)
    assert {body.get("max_tokens") or body["max_completion_tokens"] for body in server.bodies} == {500}
    assert (await engine.describe("")).thinks
    server.bodies.clear()
    assert (await sample(engine, max_tokens=2000, skip_thinking=True)).usage.output_tokens == 900
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    "message",
    [
        "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got 12 instead.",
        "max_tokens must be at least 1024 for a model that reasons",
        "max_tokens is invalid",
    ],
)
async def test_limit_is_never_dropped_unless_the_servers_is_lower(start_chat, message):
    engine, server = await start_chat(make_error(400, message))
    with pytest.raises(InvalidRequestError):
        await sample(engine, max_tokens=12)
    assert [body["max_tokens"] for body in server.bodies] == [12]


@pytest.mark.parametrize(
    "response",
    [
        make_error(400, "max_completion_tokens is too large: 9000.This model supports at most 4096 completion tokens."),
        (400, {"object": "error", "message": "Requested token count exceeds the model's maximum context length"}),
        [{"error": {"message": "`inputs` tokens + `max_new_tokens` must be <= 4096.", "http_status_code": 422}}],
    ],
)
async def test_limit_above_the_servers_own_is_dropped(start_chat, response):
    engine, server = await start_chat(reject_if(lambda body: "max_tokens" in body, response))
    assert (await sample(engine, max_tokens=9000)).stop_reason == "end"
    server.completion = make_error(400, "The input (5000 tokens) is longer than the model's context length")
    with pytest.raises(ContextFullError):
        await sample(engine, max_tokens=9000)


async def send_messages(engine, *turns):
    request = GenerationRequest(9, tuple(Message(*turn) for turn in turns))
    return [chunk async for chunk in engine.generate(request)]


async def test_system_turns_are_merged_into_the_first(start_chat):
    engine, server = await start_chat()
    await send_messages(engine, ("system", "A"), ("user", "B"), ("system", "C"), ("user", "D"))
    assert server.bodies[0]["messages"] == [
        {"role": "system", "content": "A\n\nC"},
        {"role": "user", "content": "B\n\nD"},
    ]


@pytest.mark.parametrize(
    "response",
    [
        make_error(400, "System role not supported"),
        make_error(500, "Error: Jinja Exception: System role not supported"),
        make_error(400, "Conversation roles must alternate user/assistant/user/assistant/..."),
        make_error(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        (400, [{"error": {"code": 400, "message": "Developer instruction is not enabled for models/gemma"}}]),
        (422, {"error": "Template error: System role not supported", "error_type": "template_error"}),
    ],
)
async def test_rejected_system_turn_joins_the_first_user_turn(start_chat, response):
    engine, server = await start_chat(reject_if(lambda body: body["messages"][0]["role"] == "system", response))
    for _ in range(2):
        await send_messages(engine, ("system", "A"), ("user", "B"))
    assert [body["messages"] for body in server.bodies[1:]] == [[{"role": "user", "content": "A\n\nB"}]] * 2


@pytest.mark.parametrize("opening", ["<think>\n", "[THINK]", "<|channel>", "<|channel|>analysis<|message|>"])
async def test_follow_up_has_no_marker_that_a_template_would_act_on(start_chat, opening):
    engine, server = await start_chat([make_delta("\\boxed{7}"), make_finish(), make_usage(), DONE])
    reply = (Segment(f"{opening}So far 7", sampled=True), Segment("Answer now."))
    await sample(engine, "?", reply=reply, skip_thinking=True)
    assert [turn["content"].strip() for turn in server.bodies[0]["messages"]] == ["?", "So far 7", "Answer now."]
