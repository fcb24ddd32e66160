"""Workbooks, files without a header, and rows that are not data."""

import datetime

import openpyxl
import pytest

from reckon_methods.datasets import Columns, DataError, load_examples, load_responses

QUIZ = [["Week 2"], [], ["Question", "Answer"], ["Two and two?", 4], ["Half?", 0.1 + 0.2], ["Wet?", True]]


@pytest.fixture
def save_workbook(tmp_path):
    def save(**sheets):
        workbook = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "quiz.xlsx")
        return str(tmp_path / "quiz.xlsx")

    return save


def test_workbook_loads_from_sheet_with_known_columns(save_workbook):
    examples = load_examples(save_workbook(Notes=[["Made by", "Ann"]], Quiz=QUIZ))
    assert [(example.line, example.gold) for example in examples] == [(4, "4"), (5, "0.3"), (6, "yes")]


def test_several_sheets_need_sheet_name(save_workbook, refusal):
    source = save_workbook(One=QUIZ, Two=[["question", "answer"], ["q", 1.234]])
    assert f"choose one, as in '{source}#One'" in refusal(source)
    assert load_examples(f"{source}#Two")[0].gold == "1.234"
    assert "no sheet 'Three'" in refusal(f"{source}#Three")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["q", datetime.date(2027, 1, 2)], "date or time"),
        (["q", "#DIV/0!"], "spreadsheet's error"),
        (["q", "=1+1"], "empty or missing"),
        (["Total", 5], "summary row"),
    ],
)
def test_damaged_workbook_row_is_named(save_workbook, refusal, row, cause):
    message = refusal(save_workbook(Quiz=[*QUIZ, row]))
    assert message.startswith(", row 7: ") and cause in message


def test_numeric_options_in_workbook_are_ambiguous(save_workbook, refusal):
    source = save_workbook(Quiz=[["question", "A", "B", "C", "answer"], ["q", 1, 2, 3, 1]])
    assert "may be an index or a choice's text" in refusal(source)


def test_mmlu_without_header(write):
    examples = load_examples(write('"Sky, by day?",red,blue,tan,grey,B\nRole?,input,output,target,code,D\n', "a.csv"))
    assert [(example.line, example.gold) for example in examples] == [(1, "B"), (2, "D")]
    assert examples[0].question.startswith("Sky, by day?\n\nA. red\nB. blue\nC. tan\nD. grey\n")


def test_mgsm_without_header(write):
    examples = load_examples(write("Ann has 3, Bo has 4. How many?\t7\n一共多少？\t2,125\n", "a.tsv"))  # noqa: RUF001
    assert [example.gold for example in examples] == ["7", "2125"]
    assert examples[0].question == "Ann has 3, Bo has 4. How many?"


def test_flags_give_positions_without_header(write, refusal):
    source = write("q1,Capital of Italy?,Rome\nq2,Capital of Peru?,Lima\n", "a.csv")
    assert "--question-column" in refusal(source)
    assert [example.gold for example in load_examples(source, Columns("2", "3"))] == ["Rome", "Lima"]


@pytest.mark.parametrize(
    ("text", "answer_format", "gold"),
    [
        ("question;answer\nq;1,234\n", "decimal-comma", "1.234"),
        ("question;answer\nq;1,234\n", "decimal-point", "1234"),
        ('question,answer\nq,"1,5"\n', "decimal-comma", "1.5"),
        ("question\tanswer\nq\t1,5\n", "decimal-comma", "1.5"),
        ("question;answer\nq;1,5\nq;2.5\n", "decimal-comma", "1.5"),
    ],
)
def test_flag_settles_ambiguous_number(write, refusal, text, answer_format, gold):
    source = write(text, "a.csv")
    assert f"'answer:{answer_format}'" in refusal(source)
    assert load_examples(source, Columns(answer=f"answer:{answer_format}"))[0].gold == gold


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,response,answer\n1,4,4\nTotal,,4\n", "line 3: 'Total' looks like a summary row"),
        ("id,response,answer\n1,4,4\nTotal,4,4\n", "line 3: 'Total' looks like a summary row"),
        ("response,answer\n4,4\nGrand total:,4\n", "line 3: 'Grand total:' looks like a summary row"),
        ("question,response,answer\nq,4,4\nAverage,4,4\n", "line 3: 'Average' looks like a summary row"),
        ("question,response,answer\nq,4,4\n,,4\n", "line 3: 'question' is empty or missing"),
        ("response,answer\n,-\n4,4\n", "line 2: this looks like a row of units"),
        ("response,answer\n,kg\n4,4\n", "line 2: this looks like a row of units"),
        ("response,answer\nkg,kg\n4,4\n", "line 2: this looks like a row of units"),
        ("response,answer\n,m/s2\n4,4\n", "line 2: this looks like a row of units"),
        ("response,answer\n(text),(city)\nRome,Rome\n", "line 2: this looks like a row of units"),
    ],
)
def test_grade_rejects_rows_that_are_not_data(write, refusal, text, cause):
    assert cause in refusal(write(text, "a.csv"), load=load_responses)


@pytest.mark.parametrize(
    "text",
    [
        "response,answer\naverage,average\n,4\n",
        "response,answer\n,Rome\nLima,Lima\n",
        "response,answer\n,(B)\nC,(C)\n",
        "response,answer\nRome,Rome\n4,4\n",
        "topic,response,answer\nsum,,7\naverage,4,4\n",
    ],
)
def test_grade_keeps_rows_that_resemble_labels(write, text):
    assert len(load_responses(write(text, "a.csv"))) == 2


def test_index_may_be_spelled_as_any_whole_number(write):
    rows = "".join(f"q,x,y,z,{index}\n" for index in ("0E+00", "\uff11", "2.0"))
    assert [example.gold for example in load_examples(write("question,A,B,C,answer\n" + rows, "a.csv"))] == list("ABC")


def test_code_fence_is_named(write, refusal):
    assert "Markdown code fence" in refusal(write("```csv\nquestion,answer\nq,1\n```\n", "a.csv"))


def test_bad_row_without_header_is_named(write, refusal):
    assert "line 3: 'Total' looks like" in refusal(write("One and two?\t3\nTwo and two?\t4\nTotal\t7\n", "a.tsv"))


def test_responses_beside_coefficients_are_not_choices(write):
    assert load_responses(write("a,b,c,response,answer\n1,5,6,-2,-2\n", "a.csv"))[0].gold == "-2"


def test_header_below_numeric_row_is_still_header(write):
    source = write("Maths quiz,2027\nquestion,answer\nOne and two?,3\nTwo and two?,4\n", "a.csv")
    with pytest.raises(DataError, match="row of data above the header"):
        load_examples(source)
