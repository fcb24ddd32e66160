"""Inputs in any wording or script, and the record of what a check drops."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.planner import COLOURS, question_of

from reckon_methods.errors import InputError
from reckon_methods.graphs.tasks import texts
from reckon_methods.graphs.tasks.built_in import BUILT_IN
from reckon_methods.graphs.tasks.custom import CustomTask
from reckon_methods.graphs.tasks.numbers import read_numbers

DEADLINES = {
    "within 45 minutes": "Calls are answered within 45 minutes.",
    "end of Q2 2028": "Work is done by the end of Q2 2028.",
    "no later than the last business day of the following quarter": (
        "Pay no later than the last business day of the following quarter."
    ),
    "upon delivery": "The rest is due upon delivery.",
    "innerhalb von 10 Tagen": "Die Zahlung erfolgt innerhalb von 10 Tagen.",
    "bis 15. März 2027": "Der Bericht ist bis 15. März 2027 fällig.",
    "в течение трёх дней": "Ответ даётся в течение трёх дней.",
    "三十日内": "买方应在三十日内付款。",
    "10일 이내": "대금은 10일 이내에 지급한다.",
    "ภายใน 7 วัน": "ต้องชำระเงินภายใน 7 วันหลังส่งมอบ",
}
CHINESE = "他们从中国出发，途经哈萨克斯坦和土耳其。最后大家平安到达了法国！" * 116  # noqa: RUF001


async def test_deadlines_in_any_wording_are_kept(planner):
    client, _ = await planner(lambda call: "\n".join(item for item in DEADLINES if item in question_of(call)) or "none")
    plan = await client.plan("deadlines", "\n\n".join(DEADLINES.values()))
    assert (plan.result, plan.status, plan.dropped_count) == (list(DEADLINES), "ok", 0)


@pytest.mark.parametrize(
    ("reply", "result", "status"),
    [("1. by 5 May\n6 May\n$40", ["by 5 May"], "ok"), ("6 May\n$40", [], "check_failed")],
)
async def test_dropped_items_are_in_graph_and_counted(planner, reply, result, status):
    client, _ = await planner(lambda call: reply)
    plan = await client.plan("deadlines", "Pay $40 by 5 May.")
    assert (plan.result, plan.status, plan.dropped_count) == (result, status, 2)
    dropped = [(entry.item, entry.reason) for operation in plan.graph for entry in operation.dropped]
    assert dropped == [("6 May", "check.quoted"), ("$40", "check.pattern")]


async def test_command_reports_dropped_items(reckon, scripted, tmp_path):
    model = await scripted(lambda call: "5 May\n6 May")
    (tmp_path / "terms.txt").write_text("Pay by 5 May.")
    result = await reckon("plan", "deadlines", "terms.txt", "--base-url", model.url, "--trace", "trace.json")
    assert result.stdout == "5 May\n"
    assert "dropped '6 May': it fails check.quoted" in result.stderr and "The checks dropped 1 item" in result.stderr
    assert "Every check passed" not in result.stderr
    assert json.loads((tmp_path / "trace.json").read_text())["plan"]["dropped_count"] == 1


@pytest.mark.parametrize(("text", "phrase"), [("by 15 May", "5 May"), ("Nigeria", "Niger"), ("三十日内", "二十日内")])
def test_near_miss_is_not_quoted(text, phrase):
    assert not texts.mentions(text, phrase)


@pytest.mark.parametrize("task", [BUILT_IN["keywords"], CustomTask(COLOURS.replace('"line"', '"word"'), "")])
@pytest.mark.parametrize("text", [CHINESE, "きのう日本からペルーへ行った" * 200, "เราเดินทางจากประเทศไทยไปลาว" * 200])
def test_unspaced_text_splits_into_many_parts(task, text):
    value = task.read(text)
    parts = [task.solve.show([part]) for part in task.split(value, 20)]
    assert task.size(value) > 1000 and len(parts) > 50
    assert "".join(parts) == text


def test_chinese_is_cut_at_punctuation():
    assert sum(part.count("哈萨克斯坦") for part in BUILT_IN["keywords"].split(CHINESE, 10)) == 116
    assert len(texts.sentences(CHINESE)) == 2 * 116


@given(st.text("ab1.中国。\uff0cกั่ \n", max_size=40), st.integers(1, 12))
def test_words_join_and_chunk_without_loss(text, max_words):
    units = texts.split_words(text)
    assert texts.join_words(units) == " ".join(text.split())
    chunks = list(texts.chunk_words(units, max_words))
    assert [unit for chunk in chunks for unit in chunk] == units
    assert all(0 < len(chunk) <= max_words for chunk in chunks)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,234", "two ways"),
        ("Amount\n-12,345,678.9\n", "two ways"),
        ("2,5", "two ways"),
        ("1 50\n2 70", "2 columns"),
        ("1\t50\n2\t70\n3\t10\n", "2 columns"),
        ("17;50;\n4;70;\n9\n", "2 columns"),
        ("1) 50\n2) 70", "2 columns"),
        ("7, 5, 3, 1, 9\n2, 8, 4, 6, 1", "5 columns"),
        ("1 5 3 1 9\n2 8 4 6 1\n3 0 0 2 7", "5 columns"),
    ],
)
def test_ambiguous_numbers_are_rejected(text, cause):
    with pytest.raises(InputError, match=cause):
        read_numbers(text)


@pytest.mark.parametrize("text", ["[1,234]", "1, 234", "1 2 3\n229", "1, 2,\n3, 229", "9 5 3 1 9\n2 8 4 6 188"])
def test_wrapped_list_is_not_a_table(text):
    assert sum(read_numbers(text)) == 235
