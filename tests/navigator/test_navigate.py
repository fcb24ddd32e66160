import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.policies import policy_preferring

from reckon.errors import ContextLengthError
from reckon_methods.navigation import prompts
from reckon_methods.navigation.blocks import list_items
from reckon_methods.navigation.ratings import read_ratings


def last_request(call):
    return call.prompt.rpartition("<|im_start|>user\n")[2]


def model_that(**replies):
    """Replies by the prompt that the last turn holds. vLLM is given the start of a list, and a chat server is not."""
    replies = {
        "RATE": "3231132",
        "FINISH": "So \\boxed{7}.",
        "LIST_SUBTASKS": "1. How many?\n2. How much?",
        "LIST_PLANS": "1. Add.\n2. Count.\n3. Draw.",
        "PICK_PLAN": "2",
        "SUMMARISE": "There are some.",
    } | replies

    def script(call):
        for name, reply in replies.items():
            if getattr(prompts, name).partition("{most}")[0] in last_request(call):
                return reply.removeprefix("1.") if call.prompt.endswith("1.") else reply
        return "Work."

    return script


def choices(solution):
    return [step.text + "!" * (step.outcome == "forced") for step in solution.steps if step.kind == "choice"]


async def test_three_steps_and_an_answer_take_eight_calls(deployed, store, flavour):
    policy = policy_preferring("reason", "terminate")
    biases = policy.layers["shared"][1]
    # The rating "near" feeds the first unit of each layer, and through them the value of terminating.
    policy.layers["shared"] = [[9.0 * (row == 5)] + [0.0] * 31 for row in range(7)], biases
    policy.layers["advantage_hidden"] = [[float(row == 0)] + [0.0] * 31 for row in range(32)], biases
    policy.layers["advantage"] = [[0, 0, 0, 0, float(row == 0)] for row in range(32)], policy.layers["advantage"][1]
    store.publish("mine", policy)

    def script(call):
        return (
            "1111131" if prompts.RATE in call.prompt and "Step 3:" in call.prompt else model_that(RATE="1111111")(call)
        )

    client, model = await deployed(script, flavour=flavour)
    solution = await client.solve("How many?", strategy="navigate", policy="mine")
    assert (solution.answer, solution.usage.calls) == ("7", 8)
    assert choices(solution) == ["reason", "reason", "reason", "terminate"]
    assert solution.text == "Work.\n\nWork.\n\nWork.\n\nSo \\boxed{7}."
    assert solution.usage.output_tokens == sum(call.tokens_sent for call in model.calls)
    first, *_, last = (step for step in solution.steps if step.kind == "choice")
    assert (first.state["near"], last.state["near"], len(last.state)) == (1, 3, 7)
    assert "refine" not in first.values
    assert max(last.values, key=last.values.get) == "terminate"


async def test_prompts_only_grow_and_a_rating_is_held_to_seven_digits(deployed, store):
    store.publish("mine", policy_preferring("reason"))
    client, model = await deployed(model_that())
    solution = await client.solve("How many?", strategy="navigate", policy="mine")
    assert choices(solution) == ["reason"] * 5 + ["terminate!"]
    ratings = [call for call in model.calls if prompts.RATE in call.prompt]
    assert {(call.body["max_tokens"], call.body["structured_outputs"]["regex"]) for call in ratings} == {
        (7, "(1|2|3){7}")
    }
    for earlier, later in pairwise(ratings):
        assert later.prompt.startswith(earlier.prompt.partition(prompts.RATE)[0])
    for earlier, later in pairwise(call for call in model.calls if call not in ratings):
        assert later.prompt.startswith(earlier.prompt)


async def test_a_step_that_states_the_answer_ends_the_path_with_no_further_call(deployed):
    client, _ = await deployed(model_that(REFINE="No: the answer is 9."))
    solution = await client.solve("How many?", strategy="navigate", policy="reason+refine+reason")
    assert (solution.answer, solution.usage.calls) == ("9", 2)
    assert choices(solution) == ["reason", "refine", "terminate!"]


async def test_a_step_stops_where_the_next_would_begin(deployed, flavour):
    client, _ = await deployed(model_that(REASON="Step 1: Add.\n\nStep 2: So \\boxed{1}."), flavour=flavour)
    solution = await client.solve("How many?", strategy="navigate", policy="refine")
    assert (choices(solution), solution.answer) == (["reason", "terminate"], "7")
    assert "Step 2" not in solution.text


async def test_subtasks_are_bounded_and_only_their_summary_is_kept(deployed, flavour):
    listing = "".join(f"{number}. Part {number}?\n" for number in range(1, 40))
    client, model = await deployed(model_that(LIST_SUBTASKS=listing), flavour=flavour)
    solution = await client.solve("How many?", strategy="navigate", policy="decompose")
    assert solution.usage.calls == 1 + 5 + 1 + 1
    assert "Part 5?" in last_request(model.calls[5])
    assert "There are some." in model.calls[-1].prompt
    assert "Part" not in model.calls[-1].prompt


@pytest.mark.parametrize(("picked", "plan"), [("2", "Count."), ("Plan 3 is best.", "Draw."), ("None.", "Add.")])
async def test_a_debate_follows_the_plan_that_was_picked(deployed, picked, plan):
    plans = "Here are three good plans for you:\n\n**1.** Add.\n2) Count.\n3. Draw."
    client, model = await deployed(model_that(LIST_PLANS=plans, PICK_PLAN=picked), flavour="chat")
    await client.solve("How many?", strategy="navigate", policy="debate")
    assert re.findall("Add.|Count.|Draw.", model.calls[-1].prompt) == [plan]


async def test_a_chat_server_that_gives_no_ratings_is_marked_and_goes_on(deployed, store):
    store.publish("mine", policy_preferring("terminate"))
    client, _ = await deployed(model_that(RATE="I would rather not."), flavour="chat")
    solution = await client.solve("How many?", strategy="navigate", policy="mine")
    rating, choice, *_ = solution.steps
    assert (rating.outcome, set(choice.state.values()), solution.answer) == ("unreadable", {0}, "7")


@pytest.mark.parametrize("budget", [1, 5, 20, 40])
async def test_the_budget_holds_and_keeps_room_for_the_answer(deployed, store, budget):
    store.publish("mine", policy_preferring("decompose"))
    client, _ = await deployed(model_that())
    solution = await client.solve("How many?", strategy="navigate", policy="mine", max_tokens=budget)
    assert solution.usage.output_tokens <= budget
    assert solution.status == ("answered" if budget >= 20 else "budget_exhausted")


async def test_a_full_context_ends_the_path_unless_the_question_itself_fills_it(deployed):
    client, _ = await deployed(model_that(REASON="word " * 60), context_length=200)
    solution = await client.solve("How many?", strategy="navigate", policy="reason+reason+reason+reason")
    assert solution.status == "budget_exhausted"
    assert solution.text.startswith("word")
    with pytest.raises(ContextLengthError):
        await client.solve("word " * 300, strategy="navigate", policy="reason")


async def test_a_random_policy_repeats_with_its_seed(deployed):
    client, _ = await deployed(model_that())
    paths = [
        choices(await client.solve("?", strategy="navigate", policy="random", seed=seed)) for seed in (1, 1, 2, 3, 4)
    ]
    assert paths[0] == paths[1]
    assert len(set(map(tuple, paths))) > 2


@given(st.lists(st.sampled_from("123"), min_size=7, max_size=7), st.sampled_from(["", " ", ", ", "\n", "-"]))
def test_ratings_are_read_however_they_are_set_out(digits, separator):
    listed = "\n".join(f"{number}. It is so: {digit}" for number, digit in enumerate(digits, 1))
    for reply in (separator.join(digits), f"<think>4 or 5?</think>**{separator.join(digits)}**", listed):
        assert read_ratings(reply) == "".join(digits)
    assert read_ratings(separator.join(digits[1:])) is None


@given(st.text("0123456789.)*# \nab", max_size=60))
def test_no_text_breaks_the_readers(text):
    assert read_ratings(text) is None or re.fullmatch("[0-3]{7}", read_ratings(text))
    items = list_items(text, 3)
    assert len(items) <= 3
    assert all(item and item in text and "\n" not in item for item in items)
