import json
import re
import shutil

import pytest
from tests.support.waiting import until

from reckon_methods.navigation import prompts

QUICK = "updates = 300\nbatch = 32\n"


def needs_a_debate(call):
    """Prose is right on the first two questions. On the others, only a debate or a program is."""
    number = int(re.search(r"#(\d+)#", call.prompt)[1])
    request = call.prompt.rpartition("<|im_start|>user\n")[2]
    if "Python program" in request:
        return f"```python\nprint({number})\n```\n"
    if "boxed" in request:
        wrong = 1000 + (call.body["seed"] or 0) % 1000 + len(call.prompt)
        return f"\\boxed{{{number if number < 2 or 'Follow this plan' in call.prompt else wrong}}}"
    if prompts.RATE in request:
        return "3333333" if "Planned." in call.prompt else "1111111"
    return " Planned." if "Follow this plan" in request else " Something."


@pytest.fixture
async def model(scripted, tmp_path):
    rows = "".join(f"Echo #{number}#,{number}\n" for number in range(12))
    (tmp_path / "data.csv").write_text("question,answer\n" + rows)
    (tmp_path / "quick.toml").write_text(QUICK)
    return await scripted(needs_a_debate)


@pytest.fixture
def arguments(model):
    return "train", "navigator", "data.csv", "--out", "run", "--config", "quick.toml", "--base-url", model.url


def asked(calls):
    return {int(re.search(r"#(\d+)#", call.prompt)[1]) for call in calls}


async def test_train_serve_and_train_again_from_the_log(reckon, arguments, model, tmp_path):
    (tmp_path / "test.jsonl").write_text(json.dumps({"question": " echo  #11#", "answer": "11"}))
    result = (await reckon(*arguments, "--episodes", "40", "--name", "mine", "--exclude", "test.jsonl", "--json")).json
    assert (result["state"], result["published"], result["metrics"]["episodes"]) == ("succeeded", "mine@1", 40)
    assert asked(model.calls) == set(range(11))
    assert asked(call for call in model.calls if prompts.RATE in call.prompt) <= set(range(2, 11))
    assert result["metrics"]["curve"][-1]["episode"] == 40
    assert "<svg" in (tmp_path / "run" / "curve.svg").read_text()
    policy = json.loads((tmp_path / "run" / "policy.json").read_text())
    assert (policy["model"], policy["data"]["name"], policy["settings"]["updates"]) == ("scripted", "data.csv", 300)

    labels = "navigate:mine,navigate:reason,navigate:random"
    summary = (await reckon("eval", "data.csv", "--strategy", labels, "--out", "e", *arguments[-2:], "--json")).json
    learned, fixed, _ = summary["strategies"].values()
    assert (learned["correct"], fixed["correct"]) == (12, 2)
    assert learned["patterns"] == [{"blocks": ["debate", "terminate"], "total": 12, "correct": 12}]

    calls = len(model.calls)
    assert (await reckon("train", "navigator", "run", "--out", "again", "--config", "quick.toml")).code == 0
    assert json.loads((tmp_path / "again" / "policy.json").read_text())["layers"] == policy["layers"]
    await reckon("train", "navigator", "run", "--out", "less", "--config", "quick.toml", "--without", "Debate")
    assert "debate" not in json.loads((tmp_path / "less" / "policy.json").read_text())["blocks"]
    assert len(model.calls) == calls


async def test_a_killed_job_and_a_fault_lose_no_episode_and_earn_no_reward(reckon, launch, arguments, model, tmp_path):
    def episodes():
        return {file.name: file.read_text() for file in (tmp_path / "run").glob("traces/episodes/*.json")}

    def stall_after_three_episodes(call):
        model.delay = 3600 if len(episodes()) >= 3 else 0
        return needs_a_debate(call)

    model.script = stall_after_three_episodes
    process = await launch(*arguments, "--episodes", "500", "--concurrency", "2")
    await until(lambda: len(episodes()) >= 3)
    process.kill()
    await process.communicate()
    kept, model.delay, model.script = episodes(), 0, needs_a_debate
    shutil.rmtree(tmp_path / "run" / "cache")
    model.faults += [(404, "no such route")] * 1000
    failed = await reckon(*arguments, "--episodes", len(kept) + 4)
    assert failed.code
    assert episodes() == kept
    assert not (tmp_path / "run" / "policy.json").exists()
    model.faults.clear()
    assert (await reckon(*arguments, "--episodes", len(kept) + 4)).code == 0
    assert kept.items() < episodes().items()


async def test_auto_learns_which_block_to_trust(reckon, arguments, model, tmp_path):
    more = "--strategy", "auto", "--episodes", "1000", "--without", "decompose,debate,refine", "--json"
    compared = (await reckon(*arguments, *more)).json["metrics"]["compared"]
    assert compared["medium"]["accuracy"] == 1 > compared["prose"]["accuracy"]
    solution = (await reckon("solve", "Echo #77#", "--policy", "run", *arguments[-2:], "--json")).json
    assert solution["answer"] == "77"
    assert "program" in [step["text"] for step in solution["steps"] if step["kind"] == "choice"]


@pytest.mark.parametrize(
    ("more", "config", "cause"),
    [
        (("--without", "terminate"), "", "not a block that navigate can go without"),
        (("--name", "random"), "", "cannot be named"),
        (("--strategy", "vote"), "", "bad setting strategy"),
        (("--exclude", "data.csv"), "", "every question"),
        ((), "episode = 3", "did you mean episodes"),
        ((), "rate = -1", "bad setting rate"),
    ],
)
async def test_bad_input_is_refused_before_any_call(reckon, arguments, model, tmp_path, more, config, cause):
    (tmp_path / "quick.toml").write_text(config)
    ran = await reckon(*arguments, *more)
    assert (ran.code, len(ran.stderr.splitlines())) == (2, 1)
    assert cause in ran.stderr
    assert not model.calls
