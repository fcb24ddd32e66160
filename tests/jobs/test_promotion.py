"""Two serving replicas and a trainer share an artifact folder, and nothing else."""

import json

import pytest
from tests.support.policies import policy_preferring
from tests.support.weights import name_the_weights, stub_adapter, stub_checkpoint

from reckon import AsyncClient
from reckon.errors import InvalidRequestError, NotFoundError
from reckon_methods.navigation.store import PolicyStore
from reckon_runtime.task_library import SHIPPED, Library


@pytest.fixture
async def models(scripted):
    return [await scripted(name_the_weights) for _ in range(2)]


@pytest.fixture
async def replicas(folder, models, serve, stack):
    names = "reasoner", "navigator", "generation"
    addresses = [await serve(*names, base_url=model.url, artifacts=folder.root) for model in models]
    return [await stack.enter_async_context(AsyncClient(address)) for address in addresses]


@pytest.fixture
async def admin(folder, replicas, stack):
    return await stack.enter_async_context(folder.trainer(generation_address=replicas[0]._address))


@pytest.fixture
def answering(replicas):
    async def ask(**options):
        [answer] = {(await each.solve("?", strategy="cot", **options)).answer for each in replicas}
        return answer

    return ask


async def test_answers_change_on_every_replica_with_a_promotion_and_only_then(admin, answering, tmp_path):
    first, second = [await admin.put_artifact(stub_adapter(tmp_path / name, weights=name.encode())) for name in "ab"]
    assert await answering() == "base"
    await admin.promote(second, "trial")
    assert [await answering(), await answering(adapter="trial")] == ["base", "trial@1"]
    assert [(await admin.promote(source)).version for source in (first, second, second)] == [1, 2, 2]
    assert [await answering(adapter=name) for name in (None, "default@1", "none")] == ["default@2", "default@1", "base"]
    assert [(each.name, each.source) for each in await admin.list_promotions()] == [
        ("default", second),
        ("trial", second),
    ]
    for version, answer in ((1, "default@1"), (0, "base")):
        assert ((await admin.roll_back("default")).version, await answering()) == (version, answer)
    with pytest.raises(NotFoundError):
        await admin.roll_back("default")
    assert ((await admin.promote("adapters/default@2")).version, await answering()) == (2, "default@2")


async def test_a_request_under_way_keeps_its_version(admin, replicas, models, folder):
    await admin.promote(stub_adapter(folder.root / "a").name)
    models[1].delay, promoted = 0.01, None
    models[1].script = lambda call: f"\\boxed{{{len(models[1].calls)}}}"
    async for _ in replicas[1].stream("?", strategy="vote", samples=12, drafts=True):
        if not promoted:
            promoted = await admin.promote(stub_adapter(folder.root / "b", weights=b"other").name)
            models[1].delay = 0
    assert {call.adapter.name for call in models[1].calls} == {"default@1"}


async def test_what_does_not_fit_is_refused_and_changes_nothing(admin, answering, folder):
    stub_adapter(folder.root / "other", base="scripted-large")
    stub_adapter(folder.root / "wide", rank=64)
    stub_checkpoint(folder.root / "full")
    (folder.root / "auto.json").write_text(policy_preferring(strategy="auto").model_dump_json())
    (folder.root / "mood.json").write_text(policy_preferring(features={"mood": (0, 1)}).model_dump_json())
    changed = json.loads((SHIPPED / "sum" / "ppo.json").read_text())
    (folder.root / "sum.json").write_text(json.dumps(changed | {"actions": changed["actions"][::-1]}))
    for source, name, cause in [
        ("other", None, "trained on scripted-large"),
        ("wide", None, "cannot serve wide.*max_lora_rank"),
        ("full", None, "serve full weights with --model"),
        ("data.csv", None, "no policy and no LoRA adapter"),
        ("auto.json", "navigate", "trained for auto"),
        ("auto.json", "random", "cannot be named"),
        ("auto.json", "../x", "a name has"),
        ("mood.json", None, "does not measure: mood"),
        ("sum.json", None, "has changed"),
    ]:
        with pytest.raises(InvalidRequestError, match=cause):
            await admin.promote(source, name)
    assert (await admin.list_promotions(), await admin.list_artifacts("adapters"), await answering()) == (
        [],
        [],
        "base",
    )
    await admin.promote("other", force=True)
    assert await answering() == "default@1"


async def test_a_navigator_s_policy_rolls_back_to_the_one_that_ships(admin, replicas, folder):
    async def served():
        [policy] = {(await each.describe(strategy="navigate")).policy for each in replicas}
        return policy

    store = PolicyStore.under(folder.root)
    store.publish("navigate", policy_preferring("reason"))
    (folder.root / "policy.json").write_text(policy_preferring("debate").model_dump_json())
    assert ((await admin.promote("policy.json")).name, await served()) == ("navigate", "navigate@2")
    await admin.promote(stub_adapter(folder.root / "a").name, "navigate")
    with pytest.raises(InvalidRequestError, match="--kind"):
        await admin.roll_back("navigate")
    for version in (1, 0):
        await admin.roll_back("navigate", kind="navigator")
        assert await served() == f"navigate@{version}"
    assert store.publish("navigate", policy_preferring("refine")) == await served() == "navigate@3"


async def test_a_planner_s_policy_brings_its_task_and_keeps_the_other_mode(client, folder):
    def retrained(task, file):
        policy = json.loads((SHIPPED / task / file).read_text()) | {"model": "retrained"}
        (folder.root / task).mkdir(exist_ok=True)
        (folder.root / task / file).write_text(json.dumps(policy))
        return f"{task}/{file}"

    def served(task, mode):
        library = Library(folder.root / "tasks")
        return library.policy(library.task(task), mode).model == "retrained"

    for file in ("ppo.json", "paper.json"):
        await client.promote(retrained("sum", file))
    assert served("sum", "default") and served("sum", "paper")
    await client.roll_back("sum")
    assert served("sum", "default") and not served("sum", "paper")
    await client.promote(retrained("deadlines", "ppo.json"))
    assert served("deadlines", "default")
