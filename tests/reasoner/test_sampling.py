import pytest
from tests.support.waiting import until

from reckon.errors import UnavailableError


def boxed(*answers):
    return [f"So \\boxed{{{answer}}}." if answer else "" for answer in answers]


@pytest.mark.parametrize(
    ("answers", "options", "winner", "calls"),
    [
        (["7"], {}, "7", 2),
        (["7"], {"confidence": 0.95}, "7", 4),
        (["7"], {"confidence": 1}, "7", 8),
        (["7", "8"], {}, "8", 5),
        (["3", "0.5", "\\frac{1}{2}"], {"samples": 3}, "0.5", 3),
        (["3", "2\\sqrt{2}", "\\sqrt{8}"], {"samples": 3}, "2\\sqrt{2}", 3),
        (["", "", "", "7"], {}, "7", 5),
        (list("12345678"), {}, "1", 8),
        ([""], {}, None, 8),
    ],
)
async def test_vote(deploy, answers, options, winner, calls):
    client, model = await deploy(boxed(*answers), flavour="chat")
    solution = await client.solve("?", strategy="vote", **options)
    assert (solution.answer, solution.usage.calls) == (winner, calls)
    assert solution.usage.output_tokens == sum(call.tokens_sent for call in model.calls)
    assert solution.usage.input_tokens == sum(call.prompt_tokens for call in model.calls)
    assert len({step.branch for step in solution.steps if step.kind == "vote"}) == (
        calls - answers.count("") if winner else 0
    )


async def test_cut_off_thinking_casts_no_vote(deploy):
    script = ["<think>Maybe \\boxed{5}. Restating the" + " problem" * 50] * 2 + boxed("6")
    client, _ = await deploy(script, flavour="chat", reasoning_field="reasoning")
    solution = await client.solve("?", strategy="vote", samples=3, attempt_tokens=20)
    assert [step.text for step in solution.steps if step.kind == "vote"] == [solution.answer] == ["6"]


async def test_samples_have_their_own_repeatable_seeds(deploy):
    client, model = await deploy()
    for _ in range(2):
        await client.solve("?", strategy="vote", seed=1, confidence=1)
    seeds = [call.body["seed"] for call in model.calls]
    assert len(set(seeds)) == 8
    assert set(seeds[:8]) == set(seeds[8:])


async def test_a_fault_fails_the_vote_and_cancels_the_rest(deploy):
    client, model = await deploy(faults=["hang", "drop"])
    with pytest.raises(UnavailableError):
        await client.solve("?", strategy="vote")
    await until(lambda: model.calls[0].hung_up)


@pytest.mark.parametrize("strategy", ["vote", "best-of", "tree"])
@pytest.mark.parametrize("budget", [3, 20, 45])
async def test_the_budget_holds_over_concurrent_calls(deploy, strategy, budget):
    client, model = await deploy(boxed(*"12345678"))
    solution = await client.solve("?", strategy=strategy, max_tokens=budget)
    assert solution.usage.output_tokens == sum(call.tokens_sent for call in model.calls) <= budget
    assert solution.status == ("budget_exhausted" if budget == 3 else "answered")


def judged(replies):
    """Gives the replies in turn, and as judge approves of a solution unless it has a slip in it."""
    replies = iter(replies)

    def script(call):
        if "structured_outputs" in call.body or "Yes | No" in call.prompt:
            return "No" if "blunder" in call.prompt else "Yes"
        return next(replies)

    return script


async def test_best_of_takes_the_score_over_the_majority(deploy, flavour):
    replies = ["A blunder.\n\nSo \\boxed{1}.", "Careful.\n\nSo \\boxed{2}.", "Fine.\n\nA blunder: \\boxed{1}."]
    client, model = await deploy(judged(replies), flavour=flavour)
    solution = await client.solve("?", strategy="best-of", samples=3)
    assert solution.answer == "2"
    assert sorted((step.text, step.score) for step in solution.steps if step.kind == "score") == [
        ("1", 0),
        ("1", 0),
        ("2", 1),
    ]
    assert solution.usage.calls == len(model.calls) == 3 + 6


async def test_best_of_ranks_tool_attempts_by_passing_blocks(deploy):
    openings = iter(["```python\noops\n```\n", "\\boxed{1}", "```python\nprint(2)\n```\n"])

    def script(call):
        if "```output" in call.prompt:
            return "\\boxed{1}" if "NameError" in call.prompt else "\\boxed{2}"
        return next(openings)

    client, _ = await deploy(script)
    assert (await client.solve("?", strategy="best-of", sample_with="tools", samples=3)).answer == "2"


async def test_tree_grows_the_best_path_and_prunes_the_rest(deploy, flavour):
    replies = ["A blunder.\n\nmore", "Good start.\n\nmore", "A blunder, so \\boxed{1}.", "So \\boxed{2}."]
    client, _ = await deploy(judged(replies), flavour=flavour)
    solution = await client.solve("?", strategy="tree", samples=2, beam=1)
    assert (solution.answer, solution.text) == ("2", "Good start.\n\nSo \\boxed{2}.")
    thoughts = [step for step in solution.steps if step.kind == "thought"]
    assert [step.discarded for step in thoughts] == ["blunder" in step.text for step in thoughts]


async def test_best_of_keeps_budget_for_its_judge(deploy):
    client, _ = await deploy(judged(["Well" + " then" * 30 + ", \\boxed{1}."] * 8))
    solution = await client.solve("?", strategy="best-of", max_tokens=120)
    assert [step.score for step in solution.steps if step.kind == "score"] == [1, 1]


async def test_an_attempt_too_long_to_score_ranks_last(deploy):
    client, _ = await deploy(judged(["word " * 130 + "\\boxed{1}", "\\boxed{2}"]), context_length=200)
    solution = await client.solve("?", strategy="best-of", samples=2)
    assert solution.answer == "2"
    assert {step.outcome for step in solution.steps if step.kind == "score"} == {"", "too_long"}
