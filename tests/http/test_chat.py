"""The endpoint, through OpenAI's own client."""

import json

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from tests.support.waiting import until

from reckon.errors import InvalidRequestError
from reckon_methods.errors import InputError
from reckon_methods.options import Options
from reckon_methods.strategies import STRATEGIES
from reckon_reasoner.http.chat import ChatRequest, read_chat

REPLY = "It is \\boxed{42}."
QUESTION = [{"role": "user", "content": "?"}]


def joined(chunks, field):
    return "".join(getattr(chunk.choices[0].delta, field, None) or "" for chunk in chunks if chunk.choices)


async def test_every_listed_model_answers_alike_streamed_or_not(endpoint, flavour):
    api = await endpoint(lambda call: "Yes" if "Yes or No" in call.prompt else REPLY, more=("prm",), flavour=flavour)
    names = [model.id async for model in api.client.models.list()]
    assert (names[0], set(names)) == ("reckon/auto", {"scripted", *(f"reckon/{name}" for name in STRATEGIES)})
    for name in names:
        whole, chunks = await api.ask(model=name), await api.chunks(model=name)
        ChatCompletion.model_validate(whole.to_dict())
        for chunk in chunks:
            ChatCompletionChunk.model_validate(chunk.to_dict())
        assert (whole.model, whole.reckon["answer"], whole.choices[0].finish_reason) == (name, "42", "stop")
        assert "42" in whole.choices[0].message.content == joined(chunks, "content")
        assert [chunk.choices[0].delta.role for chunk in chunks] == ["assistant"] + [None] * (len(chunks) - 1)
        assert [chunk.choices[0].finish_reason for chunk in chunks] == [None] * (len(chunks) - 1) + ["stop"]
        assert (len({chunk.id for chunk in chunks}), chunks[-1].usage) == (1, whole.usage)
        assert (await api.client.models.retrieve(name)).id == name


async def test_usage_covers_every_inner_call(endpoint, flavour):
    api = await endpoint(flavour=flavour)
    five = {"model": "reckon/vote", "extra_body": {"samples": 5, "confidence": 1}}
    usage = (await api.ask(**five)).usage
    read, written = (sum(getattr(call, name) for call in api.model.calls) for name in ("prompt_tokens", "tokens_sent"))
    assert len(api.model.calls) == 5
    assert (usage.prompt_tokens, usage.completion_tokens, usage.total_tokens) == (read, written, read + written)
    *others, last = await api.chunks(**five, stream_options={"include_usage": True})
    assert (last.choices, last.usage, {chunk.usage for chunk in others}) == ([], usage, {None})


@pytest.mark.parametrize("strategy", ["auto", "cot", "vote"])
async def test_text_arrives_while_the_model_writes_and_hanging_up_stops_it(endpoint, strategy):
    api = await endpoint([" ".join(f"w{number}" for number in range(1500))], delay=0.02)
    async with await api.ask(model=f"reckon/{strategy}", stream=True) as stream:
        async for chunk in stream:
            if "w3" in chunk.choices[0].delta.reasoning_content:
                break
    await until(lambda: all(call.hung_up for call in api.model.calls))
    assert all(call.tokens_sent < 1500 for call in api.model.calls)


async def test_a_programs_reply_states_its_answer(endpoint):
    script = ["6 * 7 = \\boxed{41}", "```python\noops\n```\n", "```python\nprint(6 * 7)\n```\n"]
    api = await endpoint([*script, script[-1]], more=("sandbox",))
    chunks = await api.chunks(model="reckon/auto:prose+program+program")
    assert joined(chunks, "content") == "```python\nprint(6 * 7)\n```\n```output\n42\n```\n\nThe answer is 42."
    reasoning = joined(chunks, "reasoning_content")
    assert reasoning == joined(chunks, "reasoning")
    assert reasoning.startswith(
        "> prose\n\n6 * 7 = \\boxed{41}\nvote: 41\n\n> program\n\n```python\noops\n```\n=> NameErr"
    )
    assert reasoning.count("print(6 * 7)") == reasoning.count("=> 42") == 2


@pytest.mark.parametrize(
    "reply", ["The sea is wide,\nthe sky is grey.", "Use:\n```python\nsorted(x)\n```", "Try 3 teas."]
)
async def test_a_reply_with_nothing_to_check_is_the_content(endpoint, reply):
    api = await endpoint([f"<think>Hm.</think>{reply}"], thinks=True)
    choice = (await api.ask(model="reckon/auto")).choices[0]
    assert (choice.message.content, choice.finish_reason, len(api.model.calls)) == (reply, "stop", 1)
    assert "Hm." in choice.message.reasoning_content


async def test_turns_parts_and_sampling_reach_the_model(endpoint, flavour):
    api = await endpoint(flavour=flavour)
    earlier = (await api.ask()).choices[0].message
    parts = [{"type": "text", "text": "And"}, {"type": "text", "text": "now?"}]
    turns = [
        {"role": "developer", "content": "Be kind."},
        *QUESTION,
        earlier,
        {"role": "user", "content": parts, "name": "Al"},
    ]
    for seed in (5, 5, 6):
        await api.ask(turns, temperature=0.3, top_p=0.9, seed=seed, n=1, frequency_penalty=0, user="u", tools=None)
    first, again, other = api.model.calls[1:]
    assert first.prompt.startswith(
        "<|im_start|>system\nBe kind.<|im_end|>\n<|im_start|>user\n?<|im_end|>\n"
        f"<|im_start|>assistant\n{REPLY}<|im_end|>\n<|im_start|>user\nAl: And\nnow?"
    )
    assert (first.body["temperature"], first.body["top_p"]) == (0.3, 0.9)
    assert first.body["seed"] == again.body["seed"] != other.body["seed"]


@pytest.mark.parametrize("strategy", ["cot", "vote", "auto", "tools"])
async def test_nothing_past_a_stop_string_counts(endpoint, flavour, strategy):
    api = await endpoint(["So \\boxed{1}. Question: and then? \\boxed{2}"], flavour=flavour)
    for stop in ("Question:", ["then", "Question:"]):
        reply = await api.ask(model=f"reckon/{strategy}", stop=stop)
        assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("So \\boxed{1}.", "stop")
        assert reply.reckon["answer"] == "1"
    assert strategy == "tools" or flavour == "chat" or all("Question:" in call.body["stop"] for call in api.model.calls)


async def test_a_stop_string_does_not_cut_thinking(endpoint):
    api = await endpoint(["<think>One.\n\nTwo.</think>\\boxed{2}\n\nMore."], thinks=True)
    assert (await api.ask(stop="\n\n")).choices[0].message.content == "\\boxed{2}"


@pytest.mark.parametrize("limit", ["max_tokens", "max_completion_tokens"])
async def test_a_token_limit_covers_the_request_and_is_the_finish_reason(endpoint, limit):
    api = await endpoint(context_length=50_000)
    reply = await api.ask(model="reckon/vote", **{limit: 2})
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("It is", "length")
    assert (reply.usage.completion_tokens, reply.reckon["status"]) == (2, "budget_exhausted")
    assert (await api.chunks(**{limit: 2}))[-1].choices[0].finish_reason == "length"
    await api.ask(**{limit: 30_000})
    assert api.model.calls[-1].body["max_tokens"] == 30_000


async def test_a_name_picks_among_the_servers_models(endpoint):
    api = await endpoint(models=("a/one", "a/two"))
    assert (await api.ask(model="a/two")).reckon["model"] == "a/two"
    assert (await api.ask(model="reckon/vote/a/one")).reckon["model"] == "a/one"
    assert len((await api.client.models.list()).data) == len(STRATEGIES)
    for name in ("a/three", "reckon/guess", "reckon/cot:high", "reckon/auto:lost/a/one"):
        with pytest.raises(openai.NotFoundError) as refusal:
            await api.ask(model=name, stream=True)
        assert refusal.value.code == "model_not_found"


def job(**fields):
    return read_chat(json.dumps({"messages": QUESTION} | fields).encode()).job()


def test_reasoning_effort():
    assert [job(reasoning_effort=name).options.effort for name in ("minimal", "high", "max")] == ["low", "high", "high"]
    assert job(model="reckon/vote", reasoning_effort="low").options.samples == 4
    assert job(model="reckon/direct", reasoning_effort="none").strategy == "direct"


async def test_what_cannot_be_honoured_is_refused_by_name(endpoint):
    api = await endpoint()
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}
    refusals = [
        ({"n": 2}, "n"),
        ({"logprobs": True}, "logprobs"),
        ({"presence_penalty": 0.5}, "presence_penalty"),
        ({"tools": [{"type": "function", "function": {"name": "f"}}]}, "tools"),
        ({"response_format": {"type": "json_object"}}, "response_format"),
        ({"store": True}, "store"),
        ({"extra_body": {"sampels": 3}}, "sampels"),
        ({"reasoning_effort": "high"}, "reasoning_effort"),
        ({"reasoning_effort": "none", "model": "reckon/auto"}, "reasoning_effort"),
        ({"reasoning_effort": "low", "model": "reckon/auto:high"}, "reasoning_effort"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"temperature": 3}, "temperature"),
        ({"stop": list("abcde")}, "stop"),
        ({"question": [picture]}, "messages[0].content[0].type"),
        ({"question": [{"role": "tool", "content": "1"}, *QUESTION]}, "messages[0].role"),
        ({"question": [{"role": "assistant", "tool_calls": [{}]}, *QUESTION]}, "messages"),
        ({"question": [*QUESTION, {"role": "assistant", "content": "It"}]}, None),
        ({"question": " "}, None),
        ({"question": "x" * 1_000_001}, None),
    ]
    for fields, field in refusals:
        with pytest.raises(openai.BadRequestError) as refusal:
            await api.ask(stream=True, **fields)
        assert (refusal.value.type, refusal.value.param) == ("invalid_request_error", field)
    assert not api.model.calls


async def test_a_fault_is_a_status_before_the_stream_and_an_error_within_it(endpoint):
    api = await endpoint(faults=["drop"] * 9, flavour="chat")
    with pytest.raises(openai.BadRequestError) as refusal:
        await api.ask("word " * 3000, model="reckon/auto", stream=True)
    assert refusal.value.code == "context_length_exceeded"
    with pytest.raises(openai.InternalServerError, match="broke off"):
        await api.ask()
    stream = await api.ask(stream=True)
    with pytest.raises(openai.APIError, match="broke off"):
        async for chunk in stream:
            assert (chunk.choices[0].finish_reason, chunk.choices[0].delta.content) == (None, None)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2)
)


@given(st.dictionaries(st.sampled_from([*ChatRequest.model_fields, *Options.model_fields, "n"]), VALUES, max_size=2))
def test_any_request_is_read_or_refused(fields):
    try:
        assert job(**fields).strategy in STRATEGIES
    except (InvalidRequestError, InputError) as refusal:
        assert "\n" not in str(refusal)
