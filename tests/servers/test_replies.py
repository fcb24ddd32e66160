"""Finish reasons, separate reasoning, and what replies show about a model's thinking."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.chat_server import DONE, make_delta, make_finish, make_reply, make_usage
from tests.support.generation import sample

from reckon.errors import UnavailableError, UnsupportedError
from reckon_generation.compat.deltas import ReasoningInliner
from reckon_methods.answers.thinking import Reply, is_thinking, split_thinking


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "aborted", "abort", "error", "network_error"])
async def test_failure_finish_reason_is_an_error(start_chat, reason):
    engine, _ = await start_chat(make_reply("So it is 4", reason))
    with pytest.raises(UnavailableError, match=f"finish_reason '{reason}'"):
        await sample(engine)


async def test_filtered_reply_is_an_error(start_chat):
    engine, _ = await start_chat(make_reply("So", "content_filter"))
    with pytest.raises(UnsupportedError, match="content filter"):
        await sample(engine)


@pytest.mark.parametrize(
    ("reason", "completion_tokens", "expected"),
    [
        ("model_length", 3, "length"),
        ("MAX_TOKENS", 3, "length"),
        ("stop", 12, "length"),
        ("stop", 11, "end"),
        ("eos_token", 3, "end"),
        (None, 3, "end"),
        (None, 12, "length"),
    ],
)
async def test_finish_reason_and_count_give_the_stop_reason(start_chat, reason, completion_tokens, expected):
    engine, _ = await start_chat(make_reply("So", reason, completion_tokens=completion_tokens))
    result = await sample(engine, max_tokens=12)
    assert (result.text, result.stop_reason, result.usage.output_tokens) == ("So", expected, completion_tokens)


@pytest.mark.parametrize("ending", [[make_usage()], [DONE], []])
async def test_stream_without_finish_reason_needs_usage_and_done(start_chat, ending):
    engine, _ = await start_chat([make_delta("So"), *ending])
    with pytest.raises(UnavailableError, match="broke off"):
        await sample(engine)


async def test_stop_string_that_tgi_includes_is_not_repeated(start_chat):
    engine, _ = await start_chat(make_reply("x = 1 END", "stop_sequence"))
    result = await sample(engine, stop=("END",))
    assert (result.text, result.stop_reason) == ("x = 1 END", "stop_string")


async def test_azure_filter_annotations_are_ignored(start_chat):
    annotation = {"choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]}
    events = [{"choices": [], "prompt_filter_results": []}, make_delta("8"), make_finish(), annotation, DONE]
    engine, _ = await start_chat(events)
    assert (await sample(engine)).text == "8"


async def test_reasoning_tokens_outside_completion_tokens_are_counted(start_chat):
    engine, _ = await start_chat(make_reply(prompt_tokens=20, completion_tokens=3, total_tokens=123))
    assert (await sample(engine, max_tokens=500)).usage.output_tokens == 103


THINKING_PART = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
TEXT_PART = {"type": "text", "text": "8"}


@pytest.mark.parametrize(
    "response",
    [
        [make_delta([THINKING_PART]), make_delta([TEXT_PART]), make_finish()],
        [make_delta(""), make_delta([THINKING_PART]), make_delta("8"), make_finish()],
        [make_delta("\n"), make_delta(reasoning="hm"), make_delta("8"), make_delta(reasoning="late"), make_finish()],
        {"choices": [{"message": {"content": [THINKING_PART, TEXT_PART]}, "finish_reason": "stop"}]},
        {"choices": [{"message": {"content": "8", "reasoning_content": "hm"}, "finish_reason": "stop"}]},
    ],
)
async def test_separate_reasoning_becomes_one_leading_section(start_chat, response):
    engine, _ = await start_chat(response)
    assert (await sample(engine)).text == "<think>\nhm\n</think>\n\n8"


FRAGMENTS = st.sampled_from(["</think>", "<think>", "</", "think", ">", "<", "\n", " so ", "`", "**", "5", "[THINK]"])


@given(st.lists(FRAGMENTS, min_size=1, max_size=12), st.sampled_from(["**6**", "it is 6", "`6`", ". 6"]))
def test_reasoning_that_quotes_markers_never_reaches_the_content(deltas, content):
    inliner = ReasoningInliner()
    thinking = "".join(inliner.add_delta(delta, "") for delta in deltas)
    assert is_thinking(thinking)
    assert thinking.replace("\u200b", "") == "<think>\n" + "".join(deltas)
    assert split_thinking(thinking + inliner.add_delta("", content)).content == content


async def get_thinking_state(engine):
    info = await engine.describe("")
    return "unknown" if info.thinking_unknown else info.thinks


@pytest.mark.parametrize(
    ("response", "fields", "expected"),
    [
        ([make_delta(reasoning="hm"), make_finish("length")], {}, True),
        (make_reply("[THINK]hm[/THINK]8"), {}, True),
        (make_reply("Hm.\n</think>\n8"), {}, True),
        (make_reply(completion_tokens_details={"reasoning_tokens": 2}), {}, True),
        (make_reply("Use `<think>` tags."), {}, False),
        (make_reply("8"), {"skip_thinking": True}, "unknown"),
        (make_reply("Hm", "length"), {}, "unknown"),
    ],
)
async def test_reply_shows_whether_the_model_thinks(start_chat, response, fields, expected):
    engine, server = await start_chat(response)
    assert await get_thinking_state(engine) == "unknown"
    await sample(engine, **fields)
    assert await get_thinking_state(engine) == expected
    server.completion = make_reply("8")
    await sample(engine)
    assert await get_thinking_state(engine) == (expected is True)


@pytest.mark.parametrize(
    ("entry", "routes"),
    [
        ({"owned_by": "library"}, {"/api/show": {"capabilities": ["completion", "thinking"]}}),
        ({"owned_by": "llamacpp"}, {"/props": {"chat_template": "assistant\n<think>"}}),
        ({"supported_parameters": ["reasoning"]}, {}),
        ({"capabilities": {"reasoning": True}}, {}),
    ],
)
async def test_metadata_shows_that_the_model_thinks(start_chat, entry, routes):
    engine, _ = await start_chat(models={"data": [{"id": "mock:latest", **entry}]}, routes=routes)
    assert await get_thinking_state(engine) is True


async def test_truncated_reply_is_thinking_where_the_template_opens_it(start_chat):
    engine, server = await start_chat(make_reply("Hm.\n</think>\n8"))
    await sample(engine)
    server.completion = make_reply("Perhaps \\boxed{5}, or:", "length")
    assert is_thinking((await sample(engine)).text)
    server.completion = make_reply("It is 8")
    assert split_thinking((await sample(engine)).text) == Reply("", "It is 8")
