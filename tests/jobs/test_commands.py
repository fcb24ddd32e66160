"""Real training through the commands, from a client that shares no disk with the server."""

import json

import pytest
from tests.cli.test_train_navigator import QUICK, needs_a_debate
from tests.generation.conftest import tiny, tokenizer  # noqa: F401
from tests.support.planner import Worker

from reckon import AsyncClient
from reckon_runtime.task_library import SHIPPED

TOKENS = {"token": "user", "admin_token": "admin"}


@pytest.fixture
def deployed(folder, serve, stack, reckon):
    """Gives a user's client, and the command as an administrator runs it."""

    async def start(*names, **settings):
        address = await serve("trainer", *names, artifacts=folder.root, **TOKENS, **settings)

        def command(*arguments):
            return reckon(*arguments, env={"RECKON_SERVER": address, "RECKON_ADMIN_TOKEN": "admin"})

        return await stack.enter_async_context(AsyncClient(address, token="user")), command

    return start


async def test_an_adapter_is_trained_promoted_and_rolled_back(deployed, tiny, tmp_path):  # noqa: F811
    user, command = await deployed("reasoner", "generation", model=tiny()[1], precision="float32", kv_cache_mb=64)

    async def answer():
        return (await user.solve("What is 1 + 1?", strategy="cot", max_tokens=8)).text

    before = await answer()
    (tmp_path / "mine.csv").write_text("question,answer,solution\n" + "What is 1 + 1?,2,\\boxed{2}\n" * 4)
    (tmp_path / "fast.toml").write_text("rate = 0.02\nepochs = 4\nbatch = 4")
    result = (await command("train", "sft", "mine.csv", "--out", "run", "--config", "fast.toml", "--json")).json
    assert (result["state"], result["adapter"]) == ("succeeded", "run/adapter")
    assert {"adapter", "model", "training.json"} <= {path.name for path in (tmp_path / "run").iterdir()}
    assert not (tmp_path / "run" / "checkpoints").exists()
    assert await answer() == before
    assert (await command("artifacts", "promote", result["artifact"], "--json")).json["version"] == 1
    assert await answer() != before
    assert (await command("artifacts", "rollback", "default")).code == 0
    assert await answer() == before


async def test_a_navigator_s_job_calls_the_server_s_model_and_the_same_command_resumes_it(deployed, scripted, tmp_path):
    model = await scripted(needs_a_debate)
    user, command = await deployed("reasoner", "navigator", "prm", "generation", base_url=model.url)
    (tmp_path / "mine.csv").write_text("ask,answer\n" + "".join(f"Echo #{n}#,{n}\n" for n in range(8)))
    (tmp_path / "quick.toml").write_text(QUICK)
    train = "train", "navigator", "mine.csv", "--out", "run", "--config", "quick.toml", "--episodes", 8, "--name", "new"

    refused = await command(*train)
    assert (refused.code, "mine.csv: no question column" in refused.stderr, model.calls) == (2, True, [])
    train += "--question-column", "ask"
    model.delay = 60
    job = (await command(*train, "--detach", "--json")).json["job"]
    assert (await command("jobs", "cancel", job, "--json")).json["state"] == "cancelled"
    model.delay = 0
    result = (await command(*train, "--json")).json
    assert (result["job"], result["published"], result["policy"]) == (job, "new@1", "run/policy.json")
    assert json.loads((tmp_path / "run" / "policy.json").read_text())["settings"]["updates"] == 300
    assert (await user.solve("Echo #1#", strategy="navigate", policy="new")).answer == "1"
    [listed] = (await command("jobs", "list", "--json")).json["jobs"]
    assert (listed["attempt"], listed["step"], listed["steps"]) == (2, 8, 8)
    assert "Attempt 2" in (await command("jobs", "logs", job)).stdout
    assert "choose another folder" in (await command(*train, "--seed", 1)).stderr


async def test_a_planner_is_trained_for_a_task_that_only_the_client_has(deployed, scripted, tmp_path):
    user, command = await deployed("planner", "generation", base_url=(await scripted(Worker())).url)
    for name in ("task.toml", "table.json"):
        (tmp_path / name).write_text((SHIPPED / "deadlines" / name).read_text().replace('"deadlines"', '"dates"'))
    table = (await command("artifacts", "put", "table.json", "tables/dates.json")).stdout.strip()
    flags = "--table", table, "--out", "run", "--steps", 1024, "--episodes", 1
    printed = (await command("train", "planner", "task.toml", *flags)).stdout
    assert "Solved, in the simulator" in printed
    await command(*printed.partition("Serve it with: reckon ")[2].split())
    assert (await user.plan("dates", "Nothing is due.", policy="ppo")).policy == "ppo"
    assert (await command("artifacts", "get", "tasks/dates@1/ppo.json")).code == 0
    assert (tmp_path / "ppo.json").read_bytes() == (tmp_path / "run" / "ppo.json").read_bytes()
    assert "dates@1" in (await command("artifacts", "list")).stdout
