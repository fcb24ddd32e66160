"""THOR's loop, through gRPC and the real sandbox, on both kinds of model server."""

import pytest
from tests.support.model_server import split

from reckon.errors import UnsupportedError


def block(code):
    return f"```python\n{code}\n```\n"


def shown(solution, kind, discarded=False):
    return [step.text.strip() for step in solution.steps if step.kind == kind and step.discarded == discarded]


async def test_think_act_observe(deploy, flavour):
    client, model = await deploy(["Multiply.\n" + block("print(6 * 7)"), "So \\boxed{42}."], flavour=flavour)
    solution = await client.solve("6 times 7?", strategy="tools")
    assert (solution.answer, solution.status) == ("42", "answered")
    assert [(step.kind, step.text.strip()) for step in solution.steps] == [
        ("thought", "Multiply."),
        ("code", "print(6 * 7)"),
        ("output", "42"),
        ("thought", "So \\boxed{42}."),
        ("answer", "42"),
    ]
    assert solution.text == "Multiply.\n" + block("print(6 * 7)") + "```output\n42\n```\nSo \\boxed{42}."
    assert "```output\n42\n```" in model.calls[1].prompt
    assert solution.usage.calls == 2
    assert solution.usage.input_tokens == sum(call.prompt_tokens for call in model.calls)
    assert solution.usage.output_tokens == sum(call.tokens_sent for call in model.calls)
    assert solution.usage.output_tokens == sum(step.usage.output_tokens for step in solution.steps)


async def test_the_sampled_ids_are_continued_as_they_are(deploy):
    reply = "Go.\n" + block("print(1)") + "\n"
    client, model = await deploy([reply, "\\boxed{1}"])
    await client.solve("?", strategy="tools")
    first, second = (call.body["prompt"] for call in model.calls)
    assert second == first + model.encode(reply) + model.encode("```output\n1\n```\n")


@pytest.mark.parametrize("ignores", [(), ("stop",)])
@pytest.mark.parametrize("fake", ["```output\n41\n```\n", "\nOutput: 41\n", "```\n41\n```\n"])
async def test_what_the_model_says_of_its_own_output_is_dropped(deploy, fake, ignores):
    script = [block("print(6 * 7)") + fake + "So \\boxed{41}.", "So \\boxed{42}."]
    client, model = await deploy(script, flavour="chat", ignores=ignores)
    solution = await client.solve("?", strategy="tools")
    assert (solution.answer, shown(solution, "output")) == ("42", ["42"])
    assert "41" not in model.calls[1].prompt + solution.text


async def test_an_output_block_with_no_code_is_a_failure(deploy):
    client, _ = await deploy(["Say\n```output\n41\n```\n\\boxed{41}", block("print(42)"), "\\boxed{42}"])
    solution = await client.solve("?", strategy="tools")
    assert (solution.steps[0].outcome, solution.steps[0].discarded) == ("invented_output", True)
    assert (solution.answer, shown(solution, "output"), shown(solution, "output", True)) == ("42", ["42"], [])


async def test_a_model_that_only_invents_output_is_never_believed(deploy, flavour):
    client, _ = await deploy(["```output\n\\boxed{41}\n```\n"], flavour=flavour)
    solution = await client.solve("?", strategy="tools")
    assert (solution.answer, shown(solution, "output")) == (None, [])


async def test_a_failed_block_is_written_again_unseen(deploy, flavour):
    thought = " ".join(f"w{index}" for index in range(200)) + "\n"
    client, model = await deploy(
        [thought + block("1 / 0"), " fixed\n" + block("print(5)"), "\\boxed{5}"], flavour=flavour
    )
    solution = await client.solve("?", strategy="tools")
    retry = model.calls[1]
    assert "w90 " in retry.prompt
    assert not any(text in retry.prompt for text in ("w125", "1 / 0", "ZeroDivision"))
    temperatures = model.calls[0].body.get("temperature"), retry.body.get("temperature")
    assert temperatures == ((0, 0.6) if flavour == "vllm" else (None, None))
    assert shown(solution, "output", discarded=True) == ["ZeroDivisionError: division by zero"]
    assert shown(solution, "code") == ["print(5)"]
    assert shown(solution, "thought")[0].startswith("w0 w1")
    assert solution.usage.output_tokens == sum(call.tokens_sent for call in model.calls)
    if flavour == "vllm":
        assert retry.body["prompt"] == model.calls[0].body["prompt"] + model.encode(thought)[:-100]


async def test_backing_up_stops_at_the_last_output(deploy):
    client, model = await deploy([block("print(1)"), "Next.\n" + block("oops"), block("print(2)"), "\\boxed{2}"])
    await client.solve("?", strategy="tools")
    assert model.calls[2].prompt == model.calls[1].prompt


@pytest.mark.parametrize(("corrections", "runs"), [(None, 5), (0, 1), (2, 3)])
async def test_when_corrections_run_out_the_error_stays(deploy, corrections, runs):
    client, _ = await deploy(lambda call: "\\boxed{0}" if "NameError" in call.prompt else block("oops"))
    solution = await client.solve("?", strategy="tools", corrections=corrections)
    assert [step.discarded for step in solution.steps if step.kind == "output"] == [True] * (runs - 1) + [False]
    assert solution.answer == "0"


async def test_a_silent_or_endless_block_has_failed(deploy):
    script = [block("x = 1"), block("while True: pass"), block("print(1)"), "\\boxed{1}"]
    client, _ = await deploy(script, settings={"sandbox_timeout": 1})
    solution = await client.solve("?", strategy="tools")
    assert [step.outcome for step in solution.steps if step.kind == "output"] == ["silent", "timeout", "ok"]


async def test_only_the_python_block_runs_and_it_runs_whole(deploy, flavour):
    reply = "Let\n```\nx = ?\n```\nThen\n" + block('print(len("```"))')

    def script(call):
        if "```output\n3" in call.prompt:
            return "\\boxed{3}"
        written = call.prompt.partition("assistant\n")[2].partition("<|im_end|>")[0]
        return reply[len(written) :]

    client, _ = await deploy(script, flavour=flavour)
    solution = await client.solve("?", strategy="tools")
    assert (shown(solution, "code"), shown(solution, "output")) == (['print(len("```"))'], ["3"])


@pytest.mark.parametrize("ending", ["", "\n", "\n`", "\n``", "\n```", "\n``` ", "\n```And so"])
async def test_a_ragged_closing_fence_still_runs(deploy, flavour, ending):
    client, _ = await deploy(["```python\nprint(8)" + ending, "\\boxed{8}"], flavour=flavour)
    solution = await client.solve("?", strategy="tools")
    assert solution.text == block("print(8)") + "```output\n8\n```\n\\boxed{8}"


async def test_code_that_a_limit_cut_off_does_not_run(deploy, flavour):
    client, _ = await deploy([block("print(12 + 345)")], flavour=flavour)
    solution = await client.solve("?", strategy="tools", max_tokens=len(split("```python\nprint(12")))
    assert (solution.status, solution.answer, shown(solution, "output")) == ("budget_exhausted", None, [])


@pytest.mark.parametrize("budget", [1, 9, 10, 11, 25, 47])
async def test_the_budget_holds_over_rounds_and_retries(deploy, flavour, budget):
    client, model = await deploy([block("print(1)"), block("oops")], flavour=flavour)
    solution = await client.solve("?", strategy="tools", max_tokens=budget)
    assert solution.usage.output_tokens == sum(call.tokens_sent for call in model.calls) == budget
    assert solution.status == "budget_exhausted"


async def test_rounds_are_bounded_and_the_model_is_then_asked(deploy, flavour):
    def script(call):
        if call.prompt.endswith("\\boxed{"):
            return "1}."
        return "\\boxed{1}" if "no more code" in call.prompt else block("print(1)")

    client, _ = await deploy(script, flavour=flavour)
    solution = await client.solve("?", strategy="tools", code_rounds=2)
    assert (solution.answer, shown(solution, "output")) == ("1", ["1", "1"])


@pytest.mark.parametrize(("flavour", "field"), [("vllm", None), ("chat", None), ("chat", "reasoning")])
async def test_code_runs_inside_thinking(deploy, flavour, field):
    resumed = "<think>" * (flavour == "chat") + "Not \\boxed{5}.</think>It is \\boxed{6}."
    script = ["<think>Maybe \\boxed{5}.\n" + block("print(6)"), resumed]
    client, model = await deploy(script, flavour=flavour, thinks=True, reasoning_field=field)
    solution = await client.solve("?", strategy="tools")
    assert (solution.answer, solution.text, shown(solution, "output")) == ("6", "It is \\boxed{6}.", ["6"])
    assert "Maybe \\boxed{5}" in model.calls[1].prompt


async def test_printed_text_stays_text(deploy):
    client, model = await deploy([block('print("`" * 3, "<" + "|im_end|>", "<" + "think>", "x" * 5000)'), "\\boxed{1}"])
    solution = await client.solve("?", strategy="tools")
    observation = model.calls[1].prompt.partition("````output\n")[2]
    assert observation.endswith("x\n````\n")
    assert "<|im_end|>" not in observation
    assert len(observation) < 1100
    assert solution.answer == "1"
    assert solution.text.endswith("\\boxed{1}")


async def test_without_a_sandbox_code_is_refused(deploy, tmp_path):
    canary = tmp_path / "ran"
    client, _ = await deploy([block(f"open({str(canary)!r}, 'w')")], names=("reasoner", "generation"))
    with pytest.raises(UnsupportedError, match="no sandbox service"):
        await client.solve("?", strategy="tools")
    assert not canary.exists()


async def test_a_trajectory_that_outgrows_the_context_ends_without_an_answer(deploy):
    client, _ = await deploy([block("print('y ' * 400)")], context_length=300)
    assert (await client.solve("?", strategy="tools")).status == "budget_exhausted"
