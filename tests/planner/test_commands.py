"""The commands, from a task file to a result."""

import json
from pathlib import Path

from gymnasium.utils.env_checker import check_env
from tests.support.planner import COLOURS, PAPER_SUMS, SUMS, Worker

from reckon_methods.graphs.tasks.built_in import BUILT_IN
from reckon_trainer.planner.environment import PlannerEnvironment
from reckon_trainer.planner.job import Job
from reckon_trainer.planner.recipes import RECIPES
from reckon_trainer.planner.world import World

FIXTURES = Path(__file__).parents[1] / "fixtures"


async def test_calibrate_resumes_after_a_fault_and_its_table_steers_a_plan(reckon, scripted, tmp_path):
    model = await scripted(Worker(most=3))
    (tmp_path / "numbers.txt").write_text("1 2 3 4 5 6 7 8 9")
    where = ("--base-url", model.url, "--json")
    calibrate = ("calibrate", "sum", "--out", "table.json", "--trials", 4, "--max-size", 16, *where)
    table = (await reckon(*calibrate)).json
    assert {size: row["success"] for size, row in table["operations"]["sum"].items()} == {"2": 1, "3": 1, "4": 0}
    assert table["operations"]["sum"]["2"]["interval"][0] < 0.6
    assert "<svg" in (tmp_path / "table.svg").read_text()

    next(tmp_path.glob("table.trials/*/traces/sum/2-0.json")).unlink()
    model.faults[:] = [(400, "no")] * 9
    failed = await reckon(*calibrate)
    assert failed.code == 1 and "1 trials are missing" in failed.stderr
    model.faults.clear()
    model.calls.clear()
    assert (await reckon(*calibrate)).json == table and len(model.calls) == 1

    plan = (await reckon("plan", "sum", "numbers.txt", "--table", "table.json", "--trace", "trace.json", *where)).json
    assert (plan["result"], plan["status"], plan["forecast"]["notes"]) == (45, "ok", [])
    trace, sample = (
        json.loads(path.read_text()) for path in (tmp_path / "trace.json", FIXTURES / "planner-trace-1.json")
    )
    assert trace["plan"] == plan and sample.keys() <= trace.keys() and sample["plan"].keys() <= plan.keys()


async def test_a_task_file_runs_before_it_is_calibrated(reckon, scripted, tmp_path):
    model = await scripted(Worker())
    (tmp_path / "my task.toml").write_text(COLOURS, encoding="utf-8-sig")
    ran = await reckon("plan", "my task.toml", "-", "--base-url", model.url, stdin="red\x1b[2J\n\nsky\nblue\nred")
    assert (ran.code, ran.stdout) == (0, "red\nblue\n")
    assert "calibrating will help" in ran.stderr and "[2] solve #1" in ran.stderr and "\x1b" not in ran.stderr


async def test_a_trained_policy_beats_one_prompt_on_unseen_sizes_and_runs(reckon, scripted, tmp_path):
    (tmp_path / "table.json").write_text(SUMS.model_dump_json())
    flags = ("--table", "table.json", "--out", "trained", "--steps", 8192, "--episodes", 2, "--json")
    report = (await reckon("train", "planner", "sum", *flags)).json
    assert list(report["solved"]) == list(report["calls"]) == [str(size) for size in range(1, 65)]
    assert report["solved"]["64"] == 1 and report["single_prompt"]["solved"]["64"] == 0
    model = await scripted(Worker(most=4))
    plan = (
        await reckon("plan", "sum", "-", "--policy", "trained", "--base-url", model.url, "--json", stdin="2 " * 40)
    ).json
    assert (plan["result"], plan["policy"]) == (80, "ppo")


def test_training_repeats_with_its_seed():
    first, again, other = (Job.of(BUILT_IN["sum"], PAPER_SUMS, seed, 256).train(lambda _: None) for seed in (1, 1, 2))
    assert first.layers == again.layers != other.layers


def test_the_environment_keeps_gymnasiums_contract_and_padding_never_pays():
    environment = PlannerEnvironment(World(BUILT_IN["sum"], PAPER_SUMS), RECIPES["paper"].reward, 0.005)
    check_env(environment, skip_render_check=True)
    for seed in range(200):
        environment.reset(seed=seed)
        environment.action_space.seed(seed)
        total, over = 0.0, False
        while not over:
            _, reward, over, _, _ = environment.step(environment.action_space.sample())
            total += reward
        assert total < 1


async def test_bad_input_is_one_line_before_any_model_loads(reckon, tmp_path):
    (tmp_path / "words.txt").write_text("1\ntwo")
    for arguments, cause in [
        (("plan", "sum", "words.txt"), "line 2: 'two' is not a number"),
        (("plan", "my.toml", "words.txt", "--server", "127.0.0.1:1"), "operator has installed"),
        (("calibrate", "sum", "--out", "words.txt"), "other than a success table"),
        (("train", "planner", "sum", "--table", "words.txt", "--out", "out"), "words.txt is not JSON"),
    ]:
        ran = await reckon(*arguments)
        assert ran.code == 2 and cause in ran.stderr and len(ran.stderr.splitlines()) == 1
