"""Strategies on models that think, through gRPC, on both kinds of model server."""

import pytest
from tests.support.model_server import split

SERVICES = ("reasoner", "generation", "navigator", "sandbox", "prm")


def write_thinking(token_count):
    return "Maybe \\boxed{5}." + "".join(f" w{index}" for index in range(token_count))


def is_forced_request(call):
    return call.prompt.endswith("The final answer is \\boxed{") or "Stop reasoning now" in call.prompt


def create_script(thinking_tokens, opening="<think>", closing="</think>"):
    """The model's own answer is 6, and its forced answer is 7."""

    def write_reply(call):
        if is_forced_request(call):
            return "7}.\n" if call.prompt.endswith("{") else "\\boxed{7}"
        if "Yes or No" in call.prompt or "Yes | No" in call.prompt:
            return "Yes"
        return f"{opening}{write_thinking(thinking_tokens)}{closing}It is \\boxed{{6}}."

    return write_reply


@pytest.fixture
def deploy_thinking_model(deploy, flavour):
    async def start(script, **behaviour):
        defaults = {"thinks": True, "context_length": 2**16, "reasoning_field": "reasoning", "names": SERVICES}
        return await deploy(script, flavour=flavour, **defaults | behaviour)

    return start


@pytest.mark.parametrize("max_tokens", [None, 100_000])
async def test_no_default_limit_truncates_long_thinking(deploy_thinking_model, max_tokens):
    client, _ = await deploy_thinking_model(create_script(17_000), context_length=2**17)
    solution = await client.solve("?", strategy="cot", max_tokens=max_tokens)
    assert (solution.answer, solution.forced, solution.usage.calls) == ("6", False, 1)


async def test_thinking_that_the_template_does_not_announce_is_not_truncated(deploy_thinking_model):
    client, _ = await deploy_thinking_model(create_script(5000), thinks=False)
    assert (await client.solve("?", strategy="cot")).answer == "6"


@pytest.mark.parametrize("strategy", ["cot", "tools", "vote", "auto"])
async def test_the_server_chooses_the_sampling_parameters(deploy_thinking_model, strategy):
    client, model = await deploy_thinking_model(create_script(5))
    await client.solve("?", strategy=strategy)
    assert not any({"temperature", "top_k", "top_p"} & call.body.keys() for call in model.calls)
    await client.solve("?", strategy=strategy, temperature=0)
    assert model.calls[-1].body["temperature"] in (0, 0.6)


@pytest.mark.parametrize("strategy", ["cot", "tools", "vote", "best-of", "auto"])
async def test_a_budget_that_ends_during_thinking_forces_an_answer(deploy_thinking_model, strategy):
    client, model = await deploy_thinking_model(create_script(2000))
    solution = await client.solve("?", strategy=strategy, max_tokens=500)
    assert (solution.answer, solution.status, solution.forced) == ("7", "answered", True)
    assert "w10" not in solution.text
    assert any(step.outcome == "cut_off" for step in solution.steps)
    assert solution.usage.output_tokens <= sum(call.tokens_sent for call in model.calls) <= 500
    assert "w300" in next(call.prompt for call in model.calls if is_forced_request(call))


async def test_a_forced_answer_fits_in_the_attempt_limit(deploy_thinking_model):
    client, _ = await deploy_thinking_model(create_script(2000))
    solution = await client.solve("?", strategy="cot", attempt_tokens=300)
    assert (solution.answer, solution.forced) == ("7", True)
    assert solution.usage.output_tokens <= 300


@pytest.mark.parametrize(("opening", "closing"), [("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")])
async def test_thinking_is_closed_with_its_own_marker(deploy, opening, closing):
    client, model = await deploy(create_script(2000, opening, closing), thinks=True, names=SERVICES)
    solution = await client.solve("?", strategy="cot", max_tokens=500)
    assert (solution.answer, solution.text) == ("7", "The final answer is \\boxed{7}.")
    assert f"\n{closing}\n" in model.calls[-1].prompt


async def test_thinking_that_fills_the_context_forces_an_answer(deploy):
    client, _ = await deploy(create_script(5000), thinks=True, context_length=2048, names=SERVICES)
    solution = await client.solve("?", strategy="cot")
    assert (solution.answer, solution.forced) == ("7", True)


async def test_a_loop_in_the_thinking_forces_an_answer(deploy_thinking_model):
    def write_reply(call):
        return create_script(0)(call) if is_forced_request(call) else "<think>" + "Wait, let me check. " * 300

    client, _ = await deploy_thinking_model(write_reply)
    assert (await client.solve("?", strategy="cot")).forced


async def test_content_may_use_the_tokens_reserved_for_an_answer(deploy):
    reply = f"<think>{write_thinking(300)}</think>{write_thinking(150)} No, it is \\boxed{{6}}."
    assert 436 < len(split(reply)) < 500
    client, _ = await deploy(
        lambda call: reply.removeprefix(call.prompt.partition("assistant\n")[2]), thinks=True, names=SERVICES
    )
    solution = await client.solve("?", strategy="cot", max_tokens=500)
    assert (solution.answer, solution.forced) == ("6", False)


@pytest.mark.parametrize("strategy", ["vote", "best-of", "auto"])
async def test_a_complete_attempt_outranks_a_forced_one(deploy_thinking_model, strategy):
    thinking_lengths = iter([2000])

    def write_reply(call):
        return create_script(0 if is_forced_request(call) else next(thinking_lengths, 5))(call)

    client, _ = await deploy_thinking_model(write_reply)
    solution = await client.solve("?", strategy=strategy, attempt_tokens=300, samples=2)
    assert (solution.answer, solution.forced) == ("6", False)


async def test_a_truncated_first_attempt_does_not_end_auto(deploy, flavour):
    client, _ = await deploy([write_thinking(500), "It is \\boxed{6}."], flavour=flavour, names=SERVICES)
    assert (await client.solve("?", attempt_tokens=30)).answer == "6"


@pytest.mark.parametrize("thinks", [True, False])
async def test_stop_strings_apply_to_the_content_only(deploy_thinking_model, thinks):
    reply = "<think>One. END Two.</think>It is \\boxed{6}. END \\boxed{7}"
    client, _ = await deploy_thinking_model([reply], thinks=thinks)
    solution = await client.solve("?", strategy="cot", stop=["END"])
    assert (solution.answer, solution.text) == ("6", "It is \\boxed{6}.")


async def test_a_reply_that_quotes_the_markers_is_returned_whole(deploy, flavour):
    reply = "Models write <think> first and `</think>` last. That makes \\boxed{2} tags."
    client, _ = await deploy([reply], flavour=flavour, names=SERVICES)
    solution = await client.solve("?", strategy="cot")
    assert (solution.answer, solution.text) == ("2", reply)


async def test_a_reply_that_opens_with_a_bare_fence_is_run(deploy, flavour):
    reply = "```\nprint(6 * 7)\n```\n"

    def write_reply(call):
        return "\\boxed{42}" if "42" in call.prompt else reply.removeprefix(call.prompt.rpartition("assistant\n")[2])

    client, _ = await deploy(write_reply, flavour=flavour, names=SERVICES)
    solution = await client.solve("?", strategy="tools")
    assert (solution.answer, [step.text for step in solution.steps if step.kind == "output"]) == ("42", ["42"])


async def test_a_zero_matrix_is_not_truncated(deploy):
    reply = "\n".join([" ".join("0" * 30)] * 30)
    client, _ = await deploy([reply], names=SERVICES)
    solution = await client.solve("?", strategy="cot")
    assert solution.text == reply
    assert solution.status != "budget_exhausted"
