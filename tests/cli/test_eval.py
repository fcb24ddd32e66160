import json
import re
import shutil

import pytest
from tests.support.policies import policy_preferring
from tests.support.waiting import until

from reckon_methods.navigation.store import PolicyStore


def write_questions(folder, count=6):
    rows = [{"question": f"Echo #{number}# <script>", "answer": f"So.\n#### {number}"} for number in range(count)]
    (folder / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def right_when_even(call):
    """Prose is right on even numbers, and a program always."""
    number = int(re.search(r"#(\d+)#", call.prompt)[1])
    if "use Python" not in call.prompt:
        return f"\\boxed{{{number + number % 2}}}"
    return f"\\boxed{{{number}}}" if "```output" in call.prompt else f"```python\nprint({number})\n```\n"


@pytest.fixture
async def model(scripted, tmp_path):
    write_questions(tmp_path)
    return await scripted(right_when_even)


@pytest.fixture
def evaluate(reckon, model):
    def run(*more, data="data.jsonl", strategy="cot"):
        return reckon("eval", data, "--out", "run", "--base-url", model.url, "--strategy", strategy, *more)

    return run


async def test_accuracy_cost_and_a_report(evaluate, model, tmp_path):
    summary = (await evaluate("--json", strategy="cot,tools")).json
    cot, tools = summary["strategies"].values()
    assert (cot["total"], cot["correct"], cot["accuracy"], tools["accuracy"]) == (6, 3, 0.5, 1)
    assert cot["interval"] == pytest.approx([0.1876, 0.8124], abs=1e-4)
    assert cot["usage"]["output_tokens"] + tools["usage"]["output_tokens"] == sum(c.tokens_sent for c in model.calls)
    assert summary["differences"][0]["difference"] == 0.5
    assert tools["code"]["answers"]["ran"] == {"total": 6, "correct": 6}
    assert len(list((tmp_path / "run").glob("traces/*/*.json"))) == 12
    page = (tmp_path / "run" / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "data:image/svg+xml" in page
    assert not re.search(r"<script|https?://", page)


async def test_a_killed_run_resumes_without_repeating_a_question(evaluate, launch, model, tmp_path):
    model.faults += [None, None, "hang"]
    process = await launch(
        "eval", "data.jsonl", "--out", "run", "--base-url", model.url, "--strategy=cot", "--concurrency=1"
    )
    await until(lambda: len(model.calls) == 3)
    process.kill()
    await process.communicate()
    shutil.rmtree(tmp_path / "run" / "cache")
    assert (await evaluate("--json")).json["strategies"]["cot"]["total"] == 6
    assert sorted(re.search(r"#(\d+)#", call.prompt)[1] for call in model.calls) == list("0122345")


async def test_efforts_and_policies_compare_in_one_run_until_a_policy_changes(evaluate, tmp_path):
    store = PolicyStore.under(tmp_path / "artifacts")
    store.publish("mine", policy_preferring("terminate", strategy="auto"))
    labels = "auto:high,auto:mine:low,auto:prose+brief"
    high, mine, fixed = (await evaluate("--json", strategy=labels)).json["strategies"].values()
    assert high["usage"]["calls"] >= fixed["usage"]["calls"] == 12 > mine["usage"]["calls"] == 6
    store.publish("mine", policy_preferring("brief", strategy="auto"))
    refused = await evaluate(strategy=labels)
    assert refused.code == 2
    assert "auto:mine:low changed" in refused.stderr
    assert "only auto and navigate" in (await evaluate(strategy="vote:high")).stderr


async def test_a_run_can_grow_but_not_change_its_settings(evaluate, model, tmp_path):
    await evaluate("--limit", "2")
    assert (await evaluate("--limit", "3", "--repeats", "1", "--json")).json["strategies"]["cot"]["total"] == 3
    assert len(model.calls) == 3
    changed = await evaluate("--max-tokens", "50")
    assert (changed.code, "max_tokens was None, and is now 50" in changed.stderr) == (2, True)
    (tmp_path / "moved.toml").write_text(f'prm_base_url = "{model.url}"')
    assert "prm_base_url" in (await evaluate("--settings", "moved.toml")).stderr
    write_questions(tmp_path, 7)
    assert "data_fingerprint" in (await evaluate()).stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [("sandbox", "sandbox's limits changed"), ("prm", "PRM changed")],
)
async def test_a_run_is_not_resumed_on_a_server_that_has_changed(reckon, model, serve, change, cause):
    async def evaluate(**settings):
        address = await serve("reasoner", "generation", "navigator", "sandbox", "prm", base_url=model.url, **settings)
        return await reckon("eval", "data.jsonl", "--out", "run", "--server", address, "--strategy", "auto:prose")

    assert [(await evaluate()).code for _ in range(2)] == [0, 0]
    refused = await evaluate(**{"sandbox_disk_mb": 1} if change == "sandbox" else {"prm_base_url": model.url})
    assert (refused.code, cause in refused.stderr) == (2, True)


async def test_a_fault_is_not_a_wrong_answer_and_is_tried_again(evaluate, model):
    model.faults += ["drop"] * 3
    ran = await evaluate("--concurrency", "1", "--json")
    cot = json.loads(ran.stdout)["strategies"]["cot"]
    assert (ran.code, cot["total"], cot["correct"], cot["faults"]) == (1, 5, 2, 1)
    cot = (await evaluate("--json")).json["strategies"]["cot"]
    assert (cot["total"], cot["correct"], cot["faults"]) == (6, 3, 0)


async def test_repeats_sample_apart_against_a_server(reckon, model, serve):
    address = await serve("reasoner", "generation", base_url=model.url)
    repeated = "--strategy", "cot", "--repeats", "3", "--limit", "2"
    ran = await reckon("eval", "data.jsonl", "--out", "run", "--server", address, *repeated)
    assert "avg@3" in ran.stdout
    assert len({(call.body["seed"], call.body["temperature"] > 0) for call in model.calls}) == 6


async def test_code_is_graded_by_its_tests(evaluate, model, tmp_path):
    rows = [{"text": "Double it.", "code": "", "test_list": [f"assert double(2) == {value}"]} for value in (4, 5)]
    (tmp_path / "code.json").write_text(json.dumps(rows))
    model.script = ["```python\ndef double(x):\n    return 2 * x\n```"]
    assert (await evaluate("--json", data="code.json")).json["strategies"]["cot"]["correct"] == 1


async def test_a_prm_is_scored_on_step_labels(evaluate, model, tmp_path):
    solutions = [(["a", "b"], -1), (["a", "blunder", "c"], 1), (["missed", "b"], 0)]
    rows = [{"problem": "?", "steps": steps, "label": label} for steps, label in solutions]
    (tmp_path / "steps.json").write_text(json.dumps(rows))
    model.script = lambda call: "No" if "blunder" in call.prompt else "Yes"
    summary = (await evaluate("--json", data="steps.json")).json
    assert (summary["f1"], summary["auroc"]) == (pytest.approx(2 / 3), 0.75)


async def test_a_long_row_of_faults_ends_the_run(evaluate, model, tmp_path):
    write_questions(tmp_path, 40)
    model.faults += [(401, "bad key")] * 40
    ran = await evaluate("--concurrency", "1")
    assert (ran.code, len(model.faults)) == (1, 20)
