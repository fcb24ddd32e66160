import asyncio

import pytest
from tests.support.waiting import until

from reckon.errors import ContextLengthError, InvalidRequestError, NotFoundError, UnavailableError

NO_SANDBOX = ("reasoner", "navigator", "generation")


@pytest.mark.parametrize(
    ("reply", "limit", "answer", "status"),
    [
        ("So \\boxed{1,200}.", None, "1200", "answered"),
        ("try \\boxed{5}</think>It is \\boxed{6}", None, "6", "answered"),
        ("<think>Maybe \\boxed{5}. Restating the problem at length", 10, None, "budget_exhausted"),
        ("Maybe \\boxed{5}. Restating the problem at length", 9, None, "budget_exhausted"),
        ("", None, None, "no_answer"),
    ],
)
async def test_cot(deploy, flavour, reply, limit, answer, status):
    client, _ = await deploy([reply], flavour=flavour, reasoning_field="reasoning", names=NO_SANDBOX)
    solution = await client.solve("?", strategy="cot", max_tokens=limit)
    assert (solution.answer, solution.status, solution.model) == (answer, status, "scripted")


async def test_direct_begins_the_answer_where_it_can(deploy, flavour):
    def script(call):
        return "42}.\nBecause..." if call.prompt.endswith("</think>\n\nThe answer is \\boxed{") else "\\boxed{42}"

    client, _ = await deploy(script, flavour=flavour, thinks=True, names=NO_SANDBOX)
    solution = await client.solve("?", strategy="direct")
    assert (solution.answer, solution.usage.output_tokens) == ("42", 4 if flavour == "vllm" else 6)


async def test_a_model_that_loops_is_stopped(deploy):
    client, model = await deploy(
        ["Then we add it again. " * 2000], context_length=20_000, delay=0.0001, names=NO_SANDBOX
    )
    solution = await client.solve("?", strategy="cot")
    assert solution.status == "budget_exhausted"
    assert solution.usage.output_tokens < 600
    await until(lambda: model.calls[0].hung_up)


async def test_a_conversation_a_system_prompt_and_examples(deploy):
    client, model = await deploy(flavour="chat", names=NO_SANDBOX)
    turns = [
        {"role": "user", "content": "x is 2"},
        {"role": "assistant", "content": "OK"},
        {"role": "user", "content": "{x}?"},
    ]
    await client.solve(
        turns, strategy="cot", system="Be brief.", shots=1, examples=[{"question": "1 + 1?", "solution": "Two."}]
    )
    sent = model.calls[0].body["messages"]
    assert [turn["role"] for turn in sent] == ["system", *["user", "assistant"] * 3, "user"]
    assert [sent[index]["content"] for index in (0, 4, 5, 6)] == ["Be brief.", "Two.", "x is 2", "OK"]
    assert sent[-1]["content"].startswith("{x}?")


async def test_drafts_arrive_while_the_model_writes_and_leaving_stops_it(deploy, flavour):
    client, model = await deploy([" ".join(map(str, range(900)))], flavour=flavour, delay=0.02, names=NO_SANDBOX)
    async for step in client.stream("?", strategy="cot", drafts=True):
        assert (step.kind, step.text) == ("draft", "0")
        break
    await until(lambda: model.calls[0].hung_up)


async def test_cancelling_stops_the_model(deploy):
    client, model = await deploy(faults=["hang"], names=NO_SANDBOX)
    solving = asyncio.ensure_future(client.solve("?", strategy="cot"))
    await until(lambda: model.calls)
    solving.cancel()
    await until(lambda: model.calls[0].hung_up)


async def test_a_broken_stream_is_an_error(deploy, flavour):
    client, _ = await deploy(["7 is it, or 8"], flavour=flavour, faults=["drop"], names=NO_SANDBOX)
    with pytest.raises(UnavailableError, match="broke off"):
        await client.solve("?", strategy="cot")


@pytest.mark.parametrize(
    ("question", "options", "error", "cause"),
    [
        (" \n", {}, InvalidRequestError, "empty"),
        ([], {}, InvalidRequestError, "empty"),
        (7, {}, InvalidRequestError, "must be a string"),
        ("\ud800", {}, InvalidRequestError, "bad value"),
        ([{"role": "assistant", "content": "Hi"}], {}, InvalidRequestError, "end with a user"),
        ([{"role": "tool", "content": "Hi"}], {}, InvalidRequestError, "role"),
        pytest.param("x" * 1_000_001, {}, InvalidRequestError, "limit is 1,000,000", id="oversized"),
        pytest.param("x" * 2**25, {}, InvalidRequestError, "32 MiB", id="huge"),
        pytest.param("word " * 3000, {}, ContextLengthError, "context", id="past the context"),
        ("?", {"strategy": "guess"}, InvalidRequestError, "unknown strategy 'guess'; choose from direct"),
        ("?", {"model": "other"}, NotFoundError, "unknown model 'other'"),
        ("?", {"max_tokens": 0}, InvalidRequestError, "max_tokens"),
        ("?", {"max_tokens": "many"}, InvalidRequestError, "max_tokens"),
        ("?", {"temperature": float("nan")}, InvalidRequestError, "temperature"),
        ("?", {"max_token": 5}, InvalidRequestError, "unknown option 'max_token'"),
    ],
)
async def test_bad_input_gets_one_line(deploy, flavour, question, options, error, cause):
    client, model = await deploy(flavour=flavour, names=NO_SANDBOX)
    with pytest.raises(error, match=cause) as refusal:
        await client.solve(question, **options)
    assert "\n" not in str(refusal.value)
    assert not model.calls


@pytest.mark.parametrize("strategy", ["direct", "cot", "tools", "tree", "best-of"])
async def test_a_template_that_opens_the_thinking(deploy, strategy):
    def script(call):
        if "structured_outputs" in call.body:
            return "Yes" if "</think>" in call.prompt else "No"
        if call.prompt.endswith("\\boxed{"):
            return "6}" if "</think>" in call.prompt else "5}"
        if "</think>" in call.prompt:
            return "It is \\boxed{6}."
        return "Maybe \\boxed{5}.\n\nNo." + "</think>It is \\boxed{6}." * (strategy != "tools")

    client, _ = await deploy(script, thinks="always")
    solution = await client.solve("?", strategy=strategy)
    assert solution.answer == (None if strategy == "tools" else "6")  # it never left its thinking
    assert "5" not in solution.text
    assert all(step.score == 1 for step in solution.steps if step.kind == "score")
