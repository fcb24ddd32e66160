import json
from dataclasses import asdict

import pytest
from playwright.async_api import expect
from tests.support.planner import SUMS, Worker, numbers_in, question_of

from reckon_methods.evaluation.traces import StoredSolution, Trace
from reckon_methods.run_directory import RunDirectory

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)

MARKUP = '</script></pre><img src="missing.png" id="planted"> {{ 1 + 1 }}'


async def traced(client, question="6 * 7?", **options):
    return Trace(question=question, solution=StoredSolution(**asdict(await client.solve(question, **options))))


async def test_a_solution(deploy, opened, tmp_path):
    programs = ["```python\noops\n```\n", f"```python\nprint({MARKUP!r})\n```\n", "\\boxed{0.5}"]
    script = [f"{MARKUP} $\\text{{<b id=planted>}}$ so 1 = \\boxed{{\\frac{{1}}{{2}}}}", *programs]
    client, _ = await deploy(script, names=("reasoner", "generation", "navigator", "sandbox"))
    (tmp_path / "fixed.json").write_text((await traced(client, MARKUP, policy="prose+program")).model_dump_json())
    page = await opened(tmp_path / "fixed.json")
    await expect(page.locator("h1")).to_have_text(MARKUP)
    await expect(page.locator("#planted")).to_have_count(0)
    await expect(page.locator(".path button")).to_contain_text(["prose", "program", "terminate"])
    await expect(page.locator(".discarded[data-kind=output]")).to_contain_text("NameError")
    await expect(page.locator(".output.right")).to_have_text(MARKUP)
    await expect(page.locator(".votes .picked td").last).to_have_text("2")
    await expect(page.locator("#section-1 mfrac")).to_be_visible()
    await expect(page.locator("[data-kind=thought] .cost").first).to_contain_text(" out · ")
    colours = []
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        colours.append(await page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
    assert colours[0] != colours[1]

    trace = await traced(client)
    (tmp_path / "learned.json").write_text(trace.model_dump_json())
    page = await opened(tmp_path / "learned.json")
    choice = next(step for step in trace.solution.steps if step.values)
    decision = page.locator(".decision").first
    await expect(decision.locator(".picked")).to_contain_text(f"{choice.values[choice.text]:.3f}")
    await expect(decision.locator("dt")).to_have_count(len(choice.state))


async def test_a_plan(deploy, opened, tmp_path):
    def unsure(call):
        numbers = numbers_in(question_of(call))
        return MARKUP if 9 in numbers or (7 in numbers and not call.body["temperature"]) else Worker()(call)

    (tmp_path / "sum").mkdir()
    (tmp_path / "sum" / "table.json").write_text(SUMS.model_dump_json())
    client, _ = await deploy(unsure, names=("planner", "generation"), settings={"tasks": tmp_path})
    plan = await client.plan("sum", [1, 1, 1, 1, 7, 1, 1, 1, 9, 1, 1, 1])
    stored = {"format_version": 1, "kind": "plan", "task": MARKUP, "input": MARKUP, "plan": asdict(plan)}
    (tmp_path / "plan.json").write_text(json.dumps(stored))
    page = await opened(tmp_path / "plan.json")
    await expect(page.locator("#planted")).to_have_count(0)
    for mark, operations in {
        ".box": [None, *plan.graph],
        ".box.failed": [each for each in plan.graph if each.fault],
        ".box.retried": [each for each in plan.graph if each.usage.calls > 1],
        ".box.dropped": [each for each in plan.graph if each.discarded],
    }.items():
        assert operations
        await expect(page.locator(mark)).to_have_count(len(operations))
    await page.locator(".box.failed").first.click()
    await expect(page.locator("tr:target")).to_contain_text("Failed: ")
    assert all(each.seconds > 0 for each in plan.graph if each.usage.calls)


async def test_a_run_is_filtered_to_its_wrong_answers_and_one_is_opened(deploy, opened, tmp_path):
    script = lambda call: "Yes" if "Yes or No" in call.prompt else f"{MARKUP} \\boxed{{42}}"  # noqa: E731
    client, _ = await deploy(script, names=("reasoner", "generation", "prm"))
    folder = RunDirectory(tmp_path / "run")
    folder.claim({"model": "scripted"})
    for strategy in ("cot", "best-of"):
        for number, gold in enumerate(("42", "43", "42")):
            trace = await traced(client, f"Question {number} {MARKUP}", strategy=strategy, samples=2)
            folder.save(f"{strategy}/{number:05}-0", trace.model_copy(update={"gold": gold, "correct": gold == "42"}))
    (folder.path / "traces" / "cot" / "00003-0.json").write_text("{")
    page = await opened(folder.path)
    await expect(page.locator("h1")).to_contain_text("Question 0")
    await expect(page.locator("form .note")).to_contain_text("damaged")
    await page.get_by_label("Verdict").select_option("wrong")
    await expect(page.locator("#questions a:visible")).to_have_text(["✗ best-of", "✗ cot"])
    await expect(page.locator("h1")).to_have_text(f"Question 1 {MARKUP}")
    await expect(page.locator("[data-kind=score]")).to_contain_text(["1.000", "1.000"])
    await page.locator("#questions a:visible").last.click()
    await expect(page.locator("main header p")).to_contain_text("cot")
    await expect(page.locator("#planted")).to_have_count(0)
    await page.get_by_label("Verdict").select_option("")
    await page.get_by_label("Strategy").select_option("cot")
    await page.get_by_label("Search").fill("question 2")
    await expect(page.locator("output")).to_have_text("1 of 6 answers")
