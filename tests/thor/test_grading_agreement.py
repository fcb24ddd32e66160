"""`grade`, `eval`, votes, TIRGen, RL and navigator training give one reply the same verdict."""

import json
import math
import re
from collections import Counter
from itertools import repeat
from random import Random

import pytest
from tests.methods.answers import test_grade
from tests.thor.conftest import SETTINGS, write_rows

from reckon_cli import output
from reckon_cli.commands.grade import grade
from reckon_cli.job_services import deployment_for
from reckon_methods.answers import Grader, extract_answer
from reckon_methods.answers.worker import Worker
from reckon_methods.datasets import load_examples
from reckon_methods.navigation.baselines import FixedPolicy
from reckon_methods.navigation.draws import PROGRAM, PROSE
from reckon_methods.navigation.pool import BLOCKS, Limits
from reckon_methods.navigation.verifier import MAJORITY
from reckon_methods.options import Options
from reckon_methods.run_directory import RunDirectory
from reckon_runtime.settings import Settings
from reckon_trainer.navigator.collector import Collector
from reckon_trainer.navigator.comparison import measure
from reckon_trainer.navigator.replay import by_question
from reckon_trainer.thor.collection import Collection
from reckon_trainer.thor.config import RlConfig
from reckon_trainer.thor.rollouts import Sampler

SYMBOLIC_ROW = {"question": "Item #0#", "answer": "x+1"}


def sample_cases(seed, count):
    """Draw (reply, gold, is_correct) from the grader's tables, with optional thinking and working in front."""
    random = Random(seed)
    cases = [
        (*row.values, name.endswith("CORRECT"))
        for name, table in vars(test_grade).items()
        if name.endswith(("_CORRECT", "_WRONG"))
        for row in test_grade.parse_rows(table)
    ]
    # The loader rejects a gold with an ambiguous decimal comma, which no grader then sees.
    cases = [case for case in random.sample(cases, count) if not re.fullmatch(r"\d+,\d+", case[1])]
    prefixes = ["", "<think>Maybe \\boxed{77}.</think>\n\n"]
    return [
        (("" if "<think>" in reply else random.choice(prefixes)) + reply, gold, is_correct)
        for reply, gold, is_correct in cases
    ]


def get_item_index(call):
    return int(re.search(r"#(\d+)#", call.prompt)[1])


@pytest.fixture
def start_deployment(scripted, stack):
    async def start(script, **server_options):
        server = await scripted(script, **server_options)
        settings = Settings(base_url=server.url, **SETTINGS)
        deployment = await stack.enter_async_context(deployment_for(("generation", "sandbox"), settings))
        return server, deployment, await deployment.generator.describe("")

    return start


@pytest.fixture
def create_collector(stack, tmp_path):
    def create(deployment, model, **options):
        directory = stack.enter_context(RunDirectory(tmp_path / "navigator", "navigator").lock())
        directory.claim({})
        return Collector(deployment, model, Options(seed=0, **options), directory, 4, output.progress)

    return create


@pytest.fixture
def time_out_on_777(monkeypatch):
    monkeypatch.setattr(Worker, "compare", lambda _, a, b: None if "777" in a + b else "1+x" in (a, b))


@pytest.mark.parametrize("seed", [0, 1])
async def test_every_caller_gives_the_same_verdict(start_deployment, create_collector, reckon, tmp_path, capsys, seed):
    cases = sample_cases(seed, 60)
    expected = [is_correct for _, _, is_correct in cases]
    rows = [
        {"question": f"Item #{index}#", "response": reply, "answer": gold}
        for index, (reply, gold, _) in enumerate(cases)
    ]
    data = str(write_rows(tmp_path / "data.jsonl", rows))
    examples = load_examples(data)
    server, deployment, model = await start_deployment(lambda call: cases[get_item_index(call)][0])

    grade(data, as_json=True)
    assert [row["correct"] for row in json.loads(capsys.readouterr().out)["rows"]] == expected

    await reckon("eval", data, "--out", "eval", "--base-url", server.url, "--strategy", "cot,vote", "--samples", "2")
    for strategy in ("cot", "vote"):
        traces = sorted((tmp_path / "eval" / "traces" / strategy).glob("*.json"))
        assert [json.loads(trace.read_text())["correct"] for trace in traces] == expected

    sampler = Sampler(deployment, model, 0, RlConfig())
    runs_code = ["```" in reply for reply, _, _ in cases]
    for example, is_correct, has_block in zip(examples, expected, runs_code, strict=True):
        assert has_block or (await sampler.episode(example, "seed")).rollout.reward == is_correct, example

    recordings = await create_collector(deployment, model).recordings(examples, {PROSE: 1}, scored=False)
    assert [recording.correct for recording in recordings] == expected


async def test_tirgen_keeps_the_solutions_that_grade_accepts(train, scripted, tmp_path):
    cases = [case for case in sample_cases(2, 120) if extract_answer(case[0], marked_only=True)]
    cases = [case for case in cases if "<think>" not in case[0] and "```" not in case[0]]

    def write(call):
        if "one step of a longer solution" in call.prompt:
            is_first_step = "6 * 7" in call.prompt.rpartition("user\n")[2]
            return "```python\nimport math\nprint('done')\n```\n" if is_first_step else "KEEP"
        return cases[get_item_index(call)][0] if "```output" in call.prompt else "First, 6 * 7 = 42.\n"

    rows = [{"question": f"Item #{index}#", "answer": gold} for index, (_, gold, _) in enumerate(cases)]
    server = await scripted(write)
    await train("tirgen", rows, settings={"base_url": server.url}, prose_attempts=0)
    kept = [json.loads(line)["question"].partition("\n")[0] for line in (tmp_path / "out/data.jsonl").open()]
    assert kept == [row["question"] for row, (_, _, is_correct) in zip(rows, cases, strict=True) if is_correct]
    assert 5 < len(kept) < len(rows)


async def test_rl_drops_and_counts_timeouts_and_truncations(start_deployment, tmp_path, time_out_on_777):
    replies = (r"\boxed{1+x}", r"\boxed{x+2}", r"\boxed{x+777}", r"\boxed{1+x} " + "and so on " * 20)
    server, deployment, model = await start_deployment(lambda call: replies[call.body["seed"] % 4])
    (example,) = load_examples(str(write_rows(tmp_path / "data.jsonl", [SYMBOLIC_ROW])))
    collection = Collection(Sampler(deployment, model, 0, RlConfig(groups=1, group_size=24, attempt_tokens=24)), 0)
    await collection.collect(repeat(example))
    counts = Counter(call.body["seed"] % 4 for call in server.calls)
    assert len(counts) == 4
    (group,) = collection.levels["episode"]
    assert Counter(rollout.reward for rollout in group) == {1.0: counts[0], 0.0: counts[1]}
    assert (collection.figures["grader_timeouts"], collection.figures["truncated"]) == (counts[2], counts[3])
    assert math.isclose(collection.figures["episode/reward"], counts[0] / (24 - counts[2]))


async def test_tirgen_counts_a_timeout_and_stores_no_verdict(train, scripted, tmp_path, time_out_on_777):
    server = await scripted([r"\boxed{x+777}"])
    metrics = (await train("tirgen", [SYMBOLIC_ROW], settings={"base_url": server.url}))["metrics"]
    assert (metrics["grader_timeouts"], metrics["kept"], sum(metrics["dropped"].values())) == (1, 0, 0)
    assert not list(tmp_path.glob("out/traces/*/*.json"))


async def test_navigator_leaves_out_timeouts(start_deployment, create_collector, tmp_path, time_out_on_777):
    _, deployment, model = await start_deployment(lambda call: rf"\boxed{{x+{777 * get_item_index(call)}}}")
    rows = [SYMBOLIC_ROW, SYMBOLIC_ROW | {"question": "Item #1#"}]
    collector = create_collector(deployment, model)
    examples = load_examples(str(write_rows(tmp_path / "data.jsonl", rows)))
    recordings = await collector.recordings(examples, {PROSE: 1}, scored=False)
    assert ([recording.question for recording in recordings], len(collector.ungraded_keys)) == (["Item #0#"], 1)


async def test_replay_reports_the_true_rate_on_code(start_deployment, create_collector, tmp_path):
    def write(call):
        is_correct = (get_item_index(call) % 2 == 0) != ("Python program" in call.prompt)
        return f"```python\ndef identity(x):\n    return {'x' if is_correct else 'None'}\n```"

    rows = [{"text": f"Item #{index}#", "test_list": ["assert identity(1) == 1"]} for index in range(4)]
    examples = load_examples(str(write_rows(tmp_path / "data.jsonl", rows)))
    _, deployment, model = await start_deployment(write)
    counts = {PROSE: 1, PROGRAM: 1}
    collector = create_collector(deployment, model, corrections=0, code_rounds=1)
    questions = by_question(await collector.recordings(examples, counts, scored=False), counts)
    with Grader() as grader:
        assert (await measure(FixedPolicy(BLOCKS, [PROSE]), MAJORITY, questions, grader))["accuracy"] == 0.5
        replayed = await questions[0].replay(
            FixedPolicy(BLOCKS, [PROSE]), MAJORITY, Limits(tokens=1), grader, Random(0), blind=False
        )
    assert not replayed.correct  # truncated by the budget
