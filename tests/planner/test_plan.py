"""Plans, through the service, on a scripted model."""

import asyncio
from random import Random

import pytest
from tests.support.planner import COLOURS, SUMS, Worker, numbers_in, question_of, table
from tests.support.waiting import until

from reckon import AsyncClient, Backtrack, Client, Forecast, Operation, errors
from reckon_methods.graphs.tasks.built_in import BUILT_IN
from reckon_methods.graphs.truth import ANSWERS

DIGITS = Random(0).choices(range(10), k=64)


@pytest.mark.parametrize("policy", ["exact", "ppo", "paper"])
async def test_each_shipped_policy_solves_each_task(planner, policy):
    client, _ = await planner()
    for name, size in {"sum": 16, "sort": 12, "intersect": 9, "keywords": 50, "merge-docs": 3}.items():
        value = BUILT_IN[name].example(size, Random(1))
        plan = await client.plan(name, value, policy=policy)
        assert (plan.status, plan.result) == ("ok", ANSWERS[name](value)), name
        assert any(("reproduction" if policy == "paper" else "calibrating") in note for note in plan.forecast.notes)


async def test_a_model_that_adds_only_four_numbers_adds_sixty_four(planner, install):
    install("sum", "table.json", SUMS)
    client, model = await planner(Worker(most=4))
    stream = client.stream_plan("sum", DIGITS)
    forecast, *operations = [event async for event in stream]
    assert forecast == Forecast(64, "numbers", 21, 1, ())
    assert (stream.plan.result, stream.plan.status, stream.plan.graph) == (sum(DIGITS), "ok", tuple(operations))
    assert [each.name for each in operations] == ["split"] + ["sum"] * 16 + ["add"] * 5
    assert stream.plan.usage.calls == len(model.calls) == 21
    made = [0, *(thought.id for each in operations for thought in each.outputs)]
    assert sorted(used for each in operations for used in each.inputs) == sorted(made[:-1])
    assert (await client.plan("sum", DIGITS, policy="single")).result != sum(DIGITS)


async def test_a_layers_calls_run_at_once(planner, install):
    install("sum", "table.json", SUMS)
    client, model = await planner(faults=["hang"] * 16)
    running = asyncio.ensure_future(client.plan("sum", DIGITS))
    await until(lambda: not model.faults)
    assert not running.done()
    running.cancel()


async def test_the_model_does_every_comparison_of_a_long_sort(planner, install):
    install("sort", "table.json", table("sort", {"sort": {4: 1}, "merge-2": {8: 1}}))
    client, model = await planner()
    assert (await client.plan("sort", DIGITS[:27])).result == sorted(DIGITS[:27])
    assert max(len(numbers_in(question_of(call))) for call in model.calls) == 8


async def test_only_the_call_that_failed_is_tried_again_and_put_another_way(planner, install):
    install("sum", "table.json", SUMS)
    client, model = await planner(lambda call: "Sure!" if question_of(call) == "5+6+7+8=" else Worker()(call))
    plan = await client.plan("sum", [1, 2, 3, 4, 5, 6, 7, 8])
    assert (plan.result, plan.status, len(model.calls)) == (36, "ok", 4)


async def test_a_vote_outvotes_a_mistake_that_no_check_sees(planner, install):
    install("sum", "table.json", table("sum", {"sum": {3: 0.8}}))
    client, _ = await planner(["8", "6", "6"])
    plan = await client.plan("sum", [1, 2, 3])
    assert (plan.result, plan.usage.calls) == (6, 3)


async def test_a_layer_that_keeps_failing_is_dropped_for_another(planner, install):
    install("sum", "table.json", SUMS)
    client, _ = await planner(lambda call: "many" if question_of(call).count("+") > 2 else Worker()(call))
    stream = client.stream_plan("sum", [1, 2, 3, 4])
    assert [type(event) async for event in stream][:3] == [Forecast, Operation, Backtrack]
    assert (stream.plan.result, stream.plan.status) == (10, "ok")
    assert [each.discarded for each in stream.plan.graph] == [True, False, False, False, False]


@pytest.mark.parametrize(("reply", "status", "result"), [("[1, 2]", "check_failed", [1, 2]), ("", "failed", None)])
async def test_a_result_that_failed_its_check_says_so(planner, install, reply, status, result):
    install("sort", "table.json", table("sort", {"sort": {4: 1}}))
    client, _ = await planner([reply])
    plan = await client.plan("sort", [3, 1, 2])
    assert (plan.status, plan.result, plan.chance) == (status, result, 0) and plan.graph[0].fault


async def test_one_unreadable_part_does_not_lose_the_others(planner, install):
    install("colours", "task.toml", COLOURS.replace("size = 2", "size = 1"))
    client, _ = await planner(lambda call: "" if "green" in question_of(call) else Worker()(call))
    plan = await client.plan("colours", "red sky\ngreen sea\nblue ice\nred ink")
    assert (plan.status, plan.result, plan.chance) == ("check_failed", ["red", "blue"], None)


async def test_retries_stop_at_the_limit_on_calls(planner, install):
    install("sum", "table.json", SUMS)
    client, model = await planner(["?"])
    assert (await client.plan("sum", DIGITS[:16], max_calls=7)).status == "failed"
    assert len(model.calls) == 7


async def test_a_models_fault_is_an_error_and_never_a_result(planner):
    client, _ = await planner(faults=[(401, "no")] * 50)
    for call in (client.plan("sum", [1, 2]), client.run_trial("sum", "sum", 2, 0)):
        with pytest.raises(errors.ReckonError) as raised:
            await call
        assert not isinstance(raised.value, errors.InvalidRequestError)


async def test_empty_input_needs_no_call(planner):
    client, model = await planner()
    cases = [
        ("sum", "", 0),
        ("sort", [], []),
        ("intersect", [[], [1]], []),
        ("keywords", " ", {}),
        ("deadlines", "", []),
    ]
    for task, given, result in cases:
        plan = await client.plan(task, given)
        assert (plan.status, plan.result) == ("ok", result)
    assert not model.calls


async def test_bad_requests_are_refused_before_any_call(planner):
    client, model = await planner()
    for task, given, options, cause in [
        ("sum", [1] * 10_000, {}, "calibrate a stronger model"),
        ("sum", DIGITS, {"max_calls": 3}, "3 calls"),
        ("sum", DIGITS, {"min_chance": 1}, "of the time"),
        ("sum", [1] * 100_001, {}, "limit is 100,000"),
        ("sum", [1] * 65, {"policy": "paper"}, "limit is 64"),
        ("sum", [1], {"policy": "../ppo"}, "unknown policy"),
        ("sum", [1], {"price": float("nan")}, "price must be"),
        ("sum", [1], {"samples": 3}, "unknown option"),
        ("sum", object(), {}, "must be text"),
        ("keywords", "\ud800", {}, "input"),
        ("intersect", [list(range(10_000))] * 2, {}, "no plan"),
        ("merge-docs", [], {}, "no documents"),
        ("deadlines", "By May.", {"policy": "paper"}, "only the paper's tasks"),
        ("../shipped_tasks/deadlines", "", {}, "no task is named"),
    ]:
        with pytest.raises(errors.InvalidRequestError, match=cause):
            await client.plan(task, given, **options)
    assert not model.calls


async def test_a_damaged_installed_file_is_the_deployments_fault(planner, install):
    install("sum", "table.json", "{")
    client, _ = await planner()
    with pytest.raises(errors.UnsupportedError, match=r"sum/table\.json is not JSON"):
        await client.plan("sum", [1, 2])


async def test_a_table_can_be_installed_for_the_task_file_that_ships(planner, install):
    install("deadlines", "table.json", table("deadlines", {"solve": {4: 0.5}}))
    client, _ = await planner()
    assert (await client.plan("deadlines", "Pay in May.", min_chance=0)).forecast.chance == pytest.approx(0.5, abs=0.2)


async def test_the_reasoner_forwards_plans_to_both_clients(scripted, serve):
    model = await scripted(Worker(), flavour="chat")
    inner = await serve("planner", "generation", base_url=model.url)
    address = await serve("reasoner", planner_address=inner)

    def blocking():
        with Client(address) as client:
            return client.plan("sort", [3, 1, 2]).result, client.run_trial("sum", "sum", 2, 0).right

    assert await asyncio.to_thread(blocking) == ([1, 2, 3], True)
    async with AsyncClient(address) as client:
        with pytest.raises(errors.NotFoundError, match="no task is named"):
            await client.plan("missing", "")
