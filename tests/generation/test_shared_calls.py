import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.waiting import until

from reckon.errors import UnavailableError
from reckon_generation.chat_reply import Reply
from reckon_methods.generation import GenerationRequest

REPLIES = ["So \\boxed{1}", "It is \\boxed{2}, I think.", "\\boxed{2}", "After much thought, it is \\boxed{3}."]
VOTE = {"strategy": "vote", "samples": 4, "confidence": 1}


@pytest.fixture
def chat(deploy):
    usual = {"flavour": "chat", "names": ("reasoner", "generation"), "context_length": 10**6}
    return lambda script=REPLIES, **behaviour: deploy(script, **usual | behaviour)


def spent_at(model):
    calls = {id(call): call for call in model.calls}.values()
    return sum(call.prompt_tokens for call in calls), sum(call.tokens_sent for call in calls)


async def test_a_vote_sends_its_prompt_once_where_the_server_takes_n(chat):
    client, model = await chat(takes_n=True)
    solution = await client.solve("?", **VOTE)
    assert [step.text for step in solution.steps if step.kind == "thought"] == REPLIES
    assert (solution.answer, len(model.headers), solution.usage.calls) == ("2", 1, 4)
    assert (solution.usage.input_tokens, solution.usage.output_tokens) == spent_at(model)
    assert not solution.usage.estimated


@pytest.mark.parametrize("faults", [[], [(400, "Only one completion choice is allowed")]])
async def test_a_server_that_ignores_or_refuses_n_gives_every_sample_and_is_not_asked_again(chat, faults):
    client, model = await chat(faults=faults)
    solution = await client.solve("?", **VOTE)
    assert (solution.answer, len(model.calls), solution.usage.calls) == ("2", 4, 4)
    assert (solution.usage.input_tokens, solution.usage.output_tokens) == spent_at(model)
    await client.solve("?", **VOTE)
    assert ["n" in call.body for call in model.calls[4:]] == [False] * 4


async def test_samples_that_a_server_mixes_up_are_an_error_once(chat):
    client, _ = await chat(takes_n="unnumbered")
    with pytest.raises(UnavailableError, match="malformed"):
        await client.solve("?", **VOTE)
    assert (await client.solve("?", **VOTE)).answer == "3"


async def test_seeded_samples_are_drawn_apart(chat):
    client, model = await chat(takes_n=True)
    await client.solve("?", seed=1, **VOTE)
    assert len({call.body["seed"] for call in model.calls}) == 4


async def test_a_sample_that_loops_does_not_keep_the_call_open(chat):
    client, model = await chat(["again and " * 5000, *REPLIES[1:]], takes_n=True)
    solution = await client.solve("?", **VOTE)
    await until(lambda: model.calls[0].hung_up)
    assert solution.answer == "2"
    assert solution.usage.estimated
    assert model.calls[0].tokens_sent < 2000


async def test_a_sample_that_loops_on_beside_the_others_keeps_to_the_budget(chat):
    long = "".join(f" w{number}" for number in range(2000))
    client, model = await chat(["again and " * 5000, long], takes_n=True, delay=0.0001)
    solution = await client.solve("?", max_tokens=2000, attempt_tokens=1000, **VOTE)
    assert 1900 < solution.usage.output_tokens == spent_at(model)[1] <= 2000  # the rest is reserved for a forced answer


@given(st.lists(st.integers(0, 30), min_size=1, max_size=6), st.integers(1, 999), st.integers(0, 999))
def test_the_shares_add_up_to_what_the_server_counted(lengths, read, written):
    reply = Reply(GenerationRequest(max_tokens=99), 40, len(lengths), {})
    for index, length in enumerate(lengths):
        reply.read([{"choices": [{"index": index, "delta": {"content": "a"}}]}] * length)
        reply.read([{"choices": [{"index": index, "finish_reason": "stop"}]}])
    reply.read([{"usage": {"prompt_tokens": read, "completion_tokens": written}}])
    shares = [chunk.usage for _, chunk in reply.endings()]
    assert (sum(each.input_tokens for each in shares), sum(each.output_tokens for each in shares)) == (read, written)
    assert min(each.output_tokens for each in shares) >= 0
