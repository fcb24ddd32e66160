"""A model server that restarts with other weights under the same name."""

import json
from itertools import count

import pytest
from tests.cli.test_eval import right_when_even, write_questions
from tests.cli.test_train_navigator import needs_a_debate
from tests.support.planner import Worker
from tests.support.waiting import until
from tests.thor.test_tirgen import ROWS, writer

EVAL = "eval", "data.jsonl", "--strategy", "cot", "--json", "--out"


def get_correct_count(ran):
    return ran.json["strategies"]["cot"]["correct"]


@pytest.fixture
async def model(scripted, tmp_path):
    write_questions(tmp_path, 4)
    return await scripted(right_when_even)


@pytest.mark.parametrize(
    ("arguments", "script"),
    [
        ("eval data.jsonl --out run --strategy cot", right_when_even),
        ("calibrate sum --out table.json --trials 1 --max-size 2", Worker()),
        ("train tirgen tirgen.jsonl --out run", writer),
        ("train navigator data.jsonl --out run --config quick.toml", needs_a_debate),
    ],
    ids=["eval", "calibrate", "tirgen", "navigator"],
)
async def test_resume_on_other_weights_is_rejected(reckon, model, tmp_path, arguments, script):
    (tmp_path / "tirgen.jsonl").write_text(json.dumps(ROWS[0]))
    (tmp_path / "quick.toml").write_text("updates = 2\nepisodes = 1\nhard_only = false")
    model.script, command = script, (*arguments.split(), "--base-url", model.url)
    first = await reckon(*command)
    assert first.code == 0, first.stderr
    model.weights = "retrained"
    model.calls.clear()
    rejected = await reckon(*command)
    assert (rejected.code, "weights have changed" in rejected.stderr, model.calls) == (2, True, [])


async def test_non_deterministic_server_resumes_until_its_metadata_changes(reckon, model):
    call_numbers = count()
    model.weights, model.root = lambda call: f"Reply {next(call_numbers) ** 3}", "/models/step-100"
    command = *EVAL, "run", "--base-url", model.url
    assert get_correct_count(await reckon(*command, "--limit", 2)) == 1
    resumed = await reckon(*command)
    assert get_correct_count(resumed) == 2
    assert resumed.json["strategies"]["cot"]["usage"]["output_tokens"] == sum(call.tokens_sent for call in model.calls)
    model.root = "/models/step-200"
    assert "step-200" in (await reckon(*command)).stderr


async def test_long_running_server_does_not_replay_old_weights(reckon, model, serve, tmp_path):
    address = await serve("reasoner", "generation", base_url=model.url, generation_cache=tmp_path / "cache")
    assert get_correct_count(await reckon(*EVAL, "old", "--server", address)) == 2
    model.weights, model.script = "retrained", ["\\boxed{-1}"]
    assert (await reckon(*EVAL, "old", "--server", address)).code == 2
    assert get_correct_count(await reckon(*EVAL, "new", "--server", address)) == 0


async def test_weights_that_change_during_a_run_invalidate_it(reckon, model, tmp_path):
    def restart_halfway(call):
        if len(model.calls) == 3:
            model.weights = "retrained"
        return right_when_even(call)

    model.script = restart_halfway
    ran = await reckon(*EVAL, "run", "--base-url", model.url)
    assert (ran.code, "changed during the run" in ran.stderr) == (2, True)
    assert not (tmp_path / "run/summary.json").exists()
    model.weights = "original"
    assert (await reckon(*EVAL, "run", "--base-url", model.url)).code == 2


async def test_second_eval_is_rejected_before_the_first_answer(reckon, launch, model, scripted):
    model.faults.append("hang")
    await launch(*EVAL, "run", "--base-url", model.url, "--concurrency", 1)
    await until(lambda: model.calls)
    other = await scripted(["\\boxed{-1}"], models=("other",))
    ran = await reckon(*EVAL, "run", "--base-url", other.url)
    assert (ran.code, "another job is working" in ran.stderr, other.calls) == (2, True, [])
