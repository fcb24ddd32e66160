"""Truncations, forced answers, grader timeouts and ungradable golds, in every report of `eval` and `grade`."""

import json
import re

import pytest

from reckon_cli.commands.grade import grade
from reckon_methods.answers.worker import Worker

FILLER = " ".join(f"word{index}" for index in range(400))
REPLIES = [r"\boxed{1}", rf"\boxed{{1}} {FILLER}", f"<think>{FILLER}"]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def reply_by_index(call):
    return "1}" if call.prompt.endswith("\\boxed{") else REPLIES[int(re.search(r"#(\d)#", call.prompt)[1])]


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (("--attempt-tokens", "100"), "raise --attempt-tokens (now 100)"),
        (("--max-tokens", "100"), "raise --max-tokens (now 100)"),
        ((), "context length"),
    ],
)
async def test_eval_counts_truncations_and_names_the_limit(reckon, scripted, tmp_path, flags, advice):
    def reply(call):
        is_continuation = "word" in call.prompt and "<think>" not in call.prompt
        return FILLER if is_continuation else reply_by_index(call)

    server = await scripted(reply, thinks=True, context_length=300)
    data = write_rows(tmp_path / "data.jsonl", [{"question": f"#{index}#", "answer": "1"} for index in range(3)])
    printed = await reckon("eval", data, "--out", "run", "--base-url", server.url, "--strategy", "cot", *flags)
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    cot = summary["strategies"]["cot"]
    assert (cot["truncated"] + cot["forced"], cot["truncated_calls"], cot["correct"]) == (2, 2, 1 + cot["forced"])
    assert cot["forced"] == 1 or not flags
    await reckon("view", "run")
    pages = [(tmp_path / "run" / name).read_text() for name in ("report.html", "traces.html")]
    for report in (printed.stdout, *pages):
        assert "Truncated" in report and advice in report
    assert advice in summary["notes"][0]


async def test_eval_counts_a_timeout_apart_and_regrades_without_the_model(reckon, scripted, tmp_path):
    server = await scripted(lambda call: r"\boxed{9^{9^{9^{9}}}}" if "#1#" in call.prompt else r"\boxed{1}")
    data = write_rows(tmp_path / "data.jsonl", [{"question": f"#{index}#", "answer": "1"} for index in range(2)])
    command = "eval", data, "--out", "run", "--base-url", server.url, "--strategy", "cot", "--json"
    cot = (await reckon(*command)).json["strategies"]["cot"]
    assert (cot["total"], cot["accuracy"], cot["grader_timeouts"], cot["usage"]["calls"]) == (1, 1, 1, 2)
    await reckon("view", "run")
    assert "grader timeout" in (tmp_path / "run" / "report.html").read_text()
    assert "Grader timeouts: 1" in (tmp_path / "run" / "traces.html").read_text()

    path = tmp_path / "run" / "traces" / "cot" / "00001-0.json"
    trace = json.loads(path.read_text())
    assert trace["correct"] is None
    trace["solution"]["text"] = r"\boxed{9^0}"
    path.write_text(json.dumps(trace))
    cot = (await reckon(*command)).json["strategies"]["cot"]
    assert (cot["total"], cot["correct"], cot["grader_timeouts"], len(server.calls)) == (2, 2, 0, 2)


def test_grade_reports_timeouts_units_and_ungradable_golds(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(Worker, "compare", lambda *_: None)
    sentence = "Le chat dort sur le canapé depuis ce matin."
    pairs = [(r"\boxed{x+1}", "1+x"), (sentence, sentence), ("18 cents", "$18"), ("NYC", ["New York City", "NYC"])]
    grade(write_rows(tmp_path / "data.jsonl", [{"response": reply, "answer": gold} for reply, gold in pairs]))
    timeout, units, note, total = capsys.readouterr().out.splitlines()
    assert timeout == "line 1: found 'x+1', expected '1+x'; the grader timed out"
    assert units == "line 3: found '18 cents', expected '18 dollars'"
    assert "cannot be graded by meaning: 1 (line 2)" in note
    assert total == "2 of 3 correct; grader timeouts: 1"
