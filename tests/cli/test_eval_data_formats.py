"""Data formats through the commands: what the model is asked, and what the user is told."""

import json

import openpyxl


async def test_eval_asks_whole_question_and_names_unused_text(reckon, scripted, tmp_path):
    model = await scripted(lambda call: r"\boxed{7}")
    prompt = [{"role": "system", "content": "Ann walks 3 km and 4 km."}, {"role": "user", "content": "How far?"}]
    row = {"prompt": prompt, "reward_model": {"ground_truth": "7"}, "remark": "She wore new boots."}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    result = await reckon("eval", "rows.jsonl", "--strategy", "cot", "--out", "run", "--base-url", model.url)
    assert result.code == 0 and "100" in result.stdout
    assert "the model is not shown the text in 'remark'" in result.stderr
    assert any("Ann walks 3 km and 4 km.\n\nHow far?" in call.prompt for call in model.calls)


async def test_grade_reads_workbook_with_indices_from_one(reckon, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["response", "choices", "key"], ["The answer is A.", '["red", "blue", "tan"]', 1]):
        workbook.active.append(row)
    workbook.save(tmp_path / "rows.xlsx")
    assert (await reckon("grade", "rows.xlsx", "--answer-column", "key:from-1", "--json")).json["correct"] == 1
